// Moving an instance through its lifecycle, and asking where it is.
#include "sema/body.h"

namespace lockstep::sema {
namespace {

// A test of more states than this is written once, as a function.
constexpr size_t most_inlined = 6;

using Definer = std::function<Value(Body&, const Values&)>;

Value leaf_name(const Region& region, uint32_t leaf) { return text(region.leaves[leaf]->name); }

Value equals_any(const Region& region, const std::vector<uint32_t>& leaves, const Value& state) {
  Values tests;
  for (const uint32_t leaf : leaves) tests.push_back(equal(state, leaf_name(region, leaf)));
  return any_of(tests);
}

// Calls a function of states' names that belongs to a region. `key` tells it from the others.
Value call_helper(Body& body, Region& region, const void* key, std::string_view word, TypeId result,
                  const Values& arguments, const Definer& define) {
  Routine*& helper = region.helpers[key];
  if (helper == nullptr) {
    helper = &body.analyser.add_routine(
        {.role = Routine::Role::handler,
         .name = fmt::format("_{}_{}_{}", region.name, word, region.helpers.size()),
         .span = body.analyser.program.lifecycles[region.id].span,
         .cell = region.cell,
         .define =
             [define, count = arguments.size()](Body& inner) {
               Values parameters = {inner.parameter(TypeId::text, "state")};
               if (count == 2) parameters.push_back(inner.parameter(TypeId::text, "name"));
               inner.emit(Act::finish, {define(inner, parameters)});
             },
         .result = {result}});
  }
  Value answer = body.local(result);
  body.emit(Act::call, *helper->id, arguments, answer);
  return answer;
}

void finish_if(Body& body, const Value& condition, const Producer& result) {
  body.when(condition, [&] { body.emit(Act::finish, {result()}); });
}

Value targets_from(Body& body, Region& region, const Value& state) {
  const TypeId type = body.types.list(TypeId::text);
  return call_helper(
      body, region, &region.edges, "targets", type, {state},
      [&region, type](Body& inner, const Values& given) {
        Values names;
        for (const uint32_t leaf : region.all) names.push_back(leaf_name(region, leaf));
        std::vector<Values> targets(names.size());
        for (const ir::Edge& edge : inner.analyser.program.lifecycles[region.id].edges)
          targets[edge.from].push_back(names[edge.to]);
        for (const uint32_t leaf : region.all) {
          if (!targets[leaf].empty())
            finish_if(inner, equal(given[0], names[leaf]),
                      [&] { return term(Form::make, type, targets[leaf]); });
        }
        return inner.zero(type);
      });
}

// The state that a move to a computed name enters.
Value entry_of(Body& body, Region& region, const Value& name) {
  if (region.parents.empty()) return name;
  Value entry = call_helper(body, region, &region.parents, "entry", TypeId::text, {name},
                            [&region](Body& inner, const Values& given) {
                              for (const Stage* parent : region.parents) {
                                if (!parent->leaves.empty())
                                  finish_if(inner, equal(given[0], text(parent->name)),
                                            [&] { return leaf_name(region, parent->entry); });
                              }
                              return given[0];
                            });
  body.analyser.program.lifecycles[region.id].entering = region.helpers[&region.parents]->id;
  return entry;
}

// Whether `state` is, or lies inside, the state with a computed name.
Value is_within(Body& body, Region& region, const Value& state, const Value& name) {
  if (region.parents.empty()) return equal(state, name);
  return call_helper(body, region, &region.leaves, "within", TypeId::boolean, {state, name},
                     [&region](Body& inner, const Values& given) {
                       for (const Stage* parent : region.parents) {
                         finish_if(inner, equal(given[1], text(parent->name)),
                                   [&] { return equals_any(region, parent->leaves, given[0]); });
                       }
                       return equal(given[0], given[1]);
                     });
}

// A test may name a state that does not exist, to see the refusal.
Stage* stage_named(Body& body, Cell& cell, std::string_view name, Span span) {
  if (body.expects_failure) return find_in(cell.stages, name);
  return body.analyser.find_stage(cell, name, span, body.routine.role == Routine::Role::test);
}

Value state_name(Body& body, const Cell& cell, const Node& node) {
  const bool is_case = node.is(Kind::name) && body.find_variable(node.text) == nullptr &&
                       cell.stages.contains(node.text) &&
                       body.analyser.sums_with_case.contains(node.text);
  return is_case ? text(node.text)
                 : body.coerce(body.lower(node, {TypeId::text}), TypeId::text, node.span);
}

Value guard_holds(Body& body, Cell& cell, Guard& guard, const Values& names,
                  std::vector<const Node*>& unbound) {
  guard.is_checked = true;
  Context inner = body.pure_context("a guard");
  inner.cell = &cell;
  inner.wide = false;
  inner.purity.may_ask = true;
  inner.unbound = &unbound;
  const Setting in(body.context, inner);
  const Setting apart(body.flow, {});
  return body.scoped([&] {
    for (size_t at = 0; at < names.size(); ++at)
      body.bind({std::array{"_id", "_from", "_to"}[at], names[at]});
    return body.condition(*guard.condition);
  });
}

// One call of `transition`.
class Move {
 public:
  Move(Body& body, Cell& cell, const Call& call)
      : body_(body), cell_(cell), call_(call), span_(call.node.span) {}

  Value run() {
    const std::span<const Node> nodes = call_.arguments;
    Values values = body_.in_order(nodes.size(), [&](size_t at) {
      return at == 0 ? body_.as_key(body_.argument(call_, 0), TypeId::text, nodes[0].span)
                     : state_name(body_, cell_, nodes[at]);
    });
    for (Value& value : values) value = call_.ending != nullptr ? body_.stable(value) : value;
    id_ = body_.shared(values[0]);
    if (nodes.size() == 3) from_ = body_.shared(values[1]);
    if (from_ && is_constant(from_))
      source_ = stage_named(body_, cell_, from_->text, nodes[1].span);
    to_ = body_.shared(resolve(values.back(), nodes.back().span));
    check_pair();
    const auto is_elsewhere = [&](const Stage* each) {
      return each->region != targets_[0]->region;
    };
    Region* only = source_ != nullptr          ? source_->region
                   : cell_.regions.size() == 1 ? &cell_.regions[0]
                                               : nullptr;
    if (only == nullptr && !is_computed_ && std::ranges::none_of(targets_, is_elsewhere)) {
      only = targets_.empty() ? &cell_.regions[0] : targets_[0]->region;
    }
    lower_ending(only);
    return only != nullptr ? move(*only) : move_anywhere();
  }

 private:
  // Looks up each literal that the target may be, and puts a parent's first state in its place.
  Value resolve(const Value& name, Span span) {
    if (name->form == Form::select) {
      const Value first = resolve(name->operands[1], span);
      return select(name->operands[0], first, resolve(name->operands[2], span));
    }
    is_computed_ |= !is_constant(name) && name->form != Form::zero;
    const Stage* stage = is_constant(name) ? stage_named(body_, cell_, name->text, span) : nullptr;
    if (stage == nullptr || stage->leaves.empty()) return name;
    targets_.push_back(stage->region->leaves[stage->entry]);
    return text(targets_.back()->name);
  }

  void check_pair() {
    if (source_ == nullptr || targets_.empty() || !is_constant(to_) || body_.expects_failure ||
        source_->region->is_damaged)
      return;
    const Stage& target = *targets_[0];
    const auto has_edge = [&](uint32_t leaf) {
      return target.region->edges.contains({target.entry, leaf});
    };
    body_.analyser.spend(source_->leaves.size());
    if (source_->region == target.region && std::ranges::any_of(source_->leaves, has_edge)) return;
    const std::string cause = fmt::format("the lifecycle `{}` has no edge `{} -> {}`",
                                          source_->region->name, source_->name, target.name);
    if (body_.routine.role == Routine::Role::test)
      return body_.analyser.warning("no_such_edge", span_, cause, "use `assert_fails`");
    body_.error("no_such_edge", span_, cause, "add the edge, or name another source");
  }

  void lower_ending(const Region* only) {
    const auto has_ending = [](const Stage* each) { return each->has_ending; };
    const auto typed = std::ranges::find_if(cell_.regions, [&](const Region& each) {
      return each.ending != nullptr && (only == nullptr || only == &each);
    });
    if (call_.ending == nullptr) {
      if (!is_constant(to_) || std::ranges::none_of(targets_, has_ending) || body_.expects_failure)
        return;
      return body_.error("missing_ending", span_,
                         fmt::format("entering `{}` takes a value", targets_[0]->name),
                         fmt::format("add `with`, and a value of type `{}`",
                                     body_.types.name(targets_[0]->region->ending->value.type)));
    }
    if (typed != cell_.regions.end() &&
        (is_computed_ || targets_.empty() || std::ranges::any_of(targets_, has_ending))) {
      ending_ = body_.shared(body_.lower_as(*call_.ending, typed->ending->value.type));
    } else {
      body_.error("needless_ending", call_.ending->span, "the target takes no value",
                  "give it a type, as in `final done: Ending`, or remove `with`");
    }
  }

  Value move_anywhere() {
    std::vector<Arm> arms;
    for (size_t at = cell_.regions.size(); at-- > 0;) {
      Region& region = cell_.regions[at];
      const auto is_here = [&] {
        return at == 0 ? boolean(true)
                       : body_.is_among(region, region.all, entry_of(body_, region, to_));
      };
      body_.add_arm(arms, span_, is_here, [&] { return move(region); });
    }
    return body_.merge(arms, call_.want.unused ? unused : Want());
  }

  std::vector<Guard*> guards_of(Region& region) {
    std::vector<Guard*> guards;
    const bool has_source = source_ != nullptr && !source_->is_parent && source_->region == &region;
    if (is_computed_) {
      for (Guard& guard : region.guards) {
        if (!has_source || std::ranges::binary_search(guard.from, source_->entry))
          guards.push_back(&guard);
      }
      body_.analyser.spend(region.guards.size() / 16);
      return guards;
    }
    std::unordered_set<const Stage*> seen;
    for (const Stage* target : targets_) {
      if (target->region != &region || !seen.insert(target).second) continue;
      if (!has_source)
        std::ranges::copy(region.guards_into[target->entry], std::back_inserter(guards));
      for (auto [edge, end] =
               region.edges.equal_range({target->entry, has_source ? source_->entry : UINT32_MAX});
           edge != end; ++edge) {
        if (edge->second != nullptr) guards.push_back(edge->second);
      }
    }
    return guards;
  }

  void check_guard(Guard& guard, const Value& current, const Value& to) {
    std::vector<const Node*> unbound;
    const Value holds = guard_holds(body_, cell_, guard, {id_, current, to}, unbound);
    const std::string words = fmt::format("guard failed: {}", body_.quote(guard.condition->span));
    if (unbound.empty())
      return body_.check(holds, Failure::guard, span_, "guard_failed", words + " does not hold");
    const std::string_view name = unbound[0]->text;
    body_.check(boolean(false), Failure::guard, span_, "guard_failed",
                fmt::format("{} reads `{}`, which has no value here", words, name));
    if (body_.routine.node == nullptr || body_.analyser.excused.contains(name)) return;
    const std::string cause =
        fmt::format("the guard {} reads `{}`, which `{}` does not have here",
                    body_.quote(guard.condition->span), name, (*body_.routine.node)[0].text);
    const std::string fix = body_.analyser.spell(name)
                                .among(body_.variables, &Variable::name)
                                .among(cell_.slots)
                                .fix(fmt::format("add `let {} = ...` before this", name));
    if (is_computed_) return body_.analyser.warning("unbound_in_guard", span_, cause, fix);
    body_.error("unbound_in_guard", span_, cause, fix);
  }

  Value move(Region& region) {
    const std::vector<Guard*> guards = guards_of(region);
    const Value to = is_computed_ ? entry_of(body_, region, to_) : to_;
    const bool may_be_parent =
        from_ && (source_ != nullptr ? source_->is_parent : !region.parents.empty());
    const Value current = !call_.want.unused || !guards.empty() || may_be_parent
                              ? body_.status(region, id_)
                              : nullptr;
    Value from = from_;
    if (may_be_parent) {
      const Value is_inside = source_ != nullptr ? body_.is_among(region, source_->leaves, current)
                                                 : is_within(body_, region, current, from_);
      from = body_.shared(select(is_inside, current, from_));
    }
    for (Guard* guard : guards) {
      const Value is_source = source_ != nullptr && !may_be_parent
                                  ? boolean(true)
                                  : body_.is_among(region, guard->from, current);
      const Value applies = all_of({{equal(to, leaf_name(region, guard->to)), is_source,
                                     from ? equal(current, from) : boolean(true)}});
      body_.when(applies, [&] { check_guard(*guard, current, to); });
    }
    const Setting at(body_.here, span_);
    body_.emit(Act::move, region.id, from ? Values{id_, to, from} : Values{id_, to}).check =
        body_.add_check(Failure::transition, span_, "invalid_transition", "invalid transition");
    record_ending(region, to);
    if (&region == &cell_.regions[0]) body_.check_moved(cell_, id_, span_);
    return call_.want.unused ? unit() : body_.record({"id", "from", "to"}, {id_, current, to});
  }

  void record_ending(Region& region, const Value& to) {
    if (region.ending == nullptr) return;
    const bool is_known = is_constant(to) && !targets_.empty();
    body_.when(
        is_known ? boolean(targets_[0]->has_ending) : body_.is_among(region, region.endings, to),
        [&] {
          if (ending_ && ending_->type == region.ending->value.type)
            return void(body_.emit(Act::store, region.ending->id, {id_, ending_}));
          body_.check(boolean(false), Failure::refusal, span_, "invalid_transition",
                      "the target is a final state that takes a value");
        });
  }

  Body& body_;
  Cell& cell_;
  const Call& call_;
  Span span_;
  Value id_, from_, to_, ending_;
  const Stage* source_ = nullptr;
  std::vector<const Stage*> targets_;  // The literals that the target may be...
  bool is_computed_ = false;           // ...and whether it may be anything else.
};

// Code outside every cell means the only one that fits.
Cell* cell_for(Body& body, const Call& call) {
  Analyser& analyser = body.analyser;
  Cell* cell = call.cell != nullptr ? call.cell : body.context.cell;
  const bool roams = call.cell == nullptr && body.routine.role != Routine::Role::handler;
  const bool names_state =
      (call.name == "transition" || call.name == "is_in") && call.arguments.size() > 1;
  const std::string_view state = names_state ? call.arguments.back().text : "";
  if (cell != nullptr && !cell->regions.empty() &&
      (!roams || !names_state || cell->stages.contains(state) ||
       !analyser.cells_with_stage.contains(state)))
    return cell;
  const std::vector<Cell*>* named = find_in(analyser.cells_with_stage, state);
  const std::vector<Cell*>& fitting = named != nullptr ? *named : analyser.cells_with_regions;
  if (roams && fitting.size() == 1) return fitting[0];
  if (roams && !fitting.empty()) {
    body.error("ambiguous_name", call.node.span, "several cells have a lifecycle",
               fmt::format("name the cell, as in `{}.{}(...)`", fitting[0]->node->text, call.name));
  } else if (analyser.excused.empty()) {
    body.error("no_lifecycle", call.node.span,
               fmt::format("`{}` needs a lifecycle, and there is none here", call.name),
               "add `state name { initial: ... }` to the cell, or name a cell that has one");
  }
  return nullptr;
}

Region* region_for(Body& body, Cell& cell, const Call& call) {
  const bool is_named = call.arguments.size() == 2;
  const Node& name = call.arguments.back();
  const auto found = std::ranges::find_if(cell.regions, [&](const Region& each) {
    return is_named ? each.name == name.text && (name.is(Kind::string) || name.is(Kind::name))
                    : call.name != "ending" || each.ending != nullptr;
  });
  if (found != cell.regions.end() && (call.name != "ending" || found->ending != nullptr))
    return &*found;
  if (is_named && found == cell.regions.end()) {
    body.error("unknown_lifecycle", name.span,
               fmt::format("`{}` has no lifecycle {}", cell.node->text, body.quote(name.span)),
               body.analyser.spell(name.text)
                   .among(cell.regions, &Region::name)
                   .fix_or_list("write its name out"));
  } else {
    body.error("needless_ending", call.node.span, "no final state here has a value",
               "give one a type, as in `final done: Ending`");
  }
  return nullptr;
}

Value is_in(Body& body, Cell& cell, const Value& id, const Node& node) {
  const Values pair = body.in_order(
      2, [&](size_t at) { return at == 0 ? id : body.shared(state_name(body, cell, node)); });
  if (is_constant(pair[1])) {
    const Stage* stage = stage_named(body, cell, pair[1]->text, node.span);
    return stage == nullptr
               ? boolean(false)
               : body.is_among(*stage->region, stage->leaves, body.status(*stage->region, pair[0]));
  }
  Values tests;
  for (Region& region : cell.regions)
    tests.push_back(is_within(body, region, body.status(region, pair[0]), pair[1]));
  return any_of(tests);
}

}  // namespace

Value Body::status(Region& region, const Value& id) {
  const Value stored = load(*region.slot, id);
  Term state =
      *or_else(stored, region.leaves.empty() ? text("") : leaf_name(region, region.initial));
  state.status = &region;
  return make_term(std::move(state));
}

Value Body::is_among(Region& region, const std::vector<uint32_t>& leaves, const Value& state) {
  if (leaves.size() <= most_inlined) return equals_any(region, leaves, state);
  return call_helper(*this, region, &leaves, "among", TypeId::boolean, {state},
                     [&region, &leaves](Body&, const Values& given) {
                       return equals_any(region, leaves, given[0]);
                     });
}

void Body::check_state_name(const Value& status, const Value& name, Span span) {
  const Region* region = status->status;
  if (region == nullptr || !is_text_literal(name) || region->is_damaged) return;
  const Stage* stage = stage_named(*this, *region->cell, name->text, span);
  if (stage == nullptr || (stage->region == region && !stage->is_parent) ||
      routine.role == Routine::Role::test)
    return;
  error("never_this_status", span,
        fmt::format("`{}` is {}, so this status is never that", name->text,
                    stage->is_parent ? "a parent state" : "a state of another lifecycle"),
        fmt::format("write `is_in(id, \"{}\")`", name->text));
}

Value Body::call_lifecycle(Call& call) {
  static const Words queries = {"get_status", "has_state", "valid_transitions", "is_final",
                                "ending"};
  const bool moves = call.name == "transition";
  const bool is_query = queries.contains(call.name);
  if (!moves && !is_query && call.name != "is_in") return nullptr;
  const std::string what = fmt::format("`{}`", call.name);
  if (!has_arguments(call, is_query ? 1 : 2, moves ? 3 : 2) ||
      !may_read(call.cell, call.node.span, what))
    return give_up(call);
  Cell* cell = cell_for(*this, call);
  if (cell == nullptr || (moves && !may_write(cell, call.node.span, "use " + what)))
    return nothing();
  if (moves) return Move(*this, *cell, call).run();
  const Value id = shared(as_key(argument(call, 0), TypeId::text, call.arguments[0].span));
  if (!is_query) return is_in(*this, *cell, id, call.arguments[1]);
  Region* region = region_for(*this, *cell, call);
  if (region == nullptr) return nothing();
  if (call.name == "has_state") return is_present(load(*region->slot, id));
  if (call.name == "ending") return load(*region->ending, id);
  Value state = status(*region, id);
  if (call.name == "is_final") return is_among(*region, region->finals, state);
  return call.name == "get_status" ? state : targets_from(*this, *region, state);
}

// A name in such a guard is taken on trust if some handler of the cell mentions it.
void Body::check_unused_guards() {
  Words mentioned;
  bool is_gathered = false;
  for (Region& region : routine.cell->regions) {
    for (Guard& guard : region.guards) {
      if (guard.is_checked) continue;
      for (const Node& member : std::exchange(is_gathered, true) ? std::span<const Node>()
                                                                 : routine.cell->node->from(1)) {
        if (member.is(Kind::handler))
          for_each_node(member, [&](const Node& node) {
            mentioned.insert(node.is(Kind::name) ? node.text : "");
          });
      }
      std::vector<const Node*> unbound;
      const Value name = local(TypeId::text);
      guard_holds(*this, *routine.cell, guard, {name, name, name}, unbound);
      guard.is_checked = false;
      for (const Node* each : unbound) {
        if (!mentioned.contains(each->text)) unknown_name(*each);
      }
    }
  }
}

}  // namespace lockstep::sema
