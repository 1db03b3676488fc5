// Moving an instance along an edge, with its guards.
#include "sema/statuses.h"
#include "sema/system.h"

namespace lockstep::sema {
namespace {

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
    for (size_t at = 0; at < names.size(); ++at) {
      body.bind({std::array{"_id", "_from", "_to"}[at], names[at]});
    }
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
    if (from_ && is_constant(from_)) {
      source_ = stage_named(body_, cell_, from_->text, nodes[1].span);
    }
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
        source_->region->is_damaged) {
      return;
    }
    const Stage& target = *targets_[0];
    const auto has_edge = [&](uint32_t leaf) {
      return target.region->edges.contains({target.entry, leaf});
    };
    body_.analyser.spend(source_->leaves.size());
    if (source_->region == target.region && std::ranges::any_of(source_->leaves, has_edge)) return;
    const std::string cause = fmt::format("the lifecycle `{}` has no edge `{} -> {}`",
                                          source_->region->name, source_->name, target.name);
    if (body_.routine.role == Routine::Role::test) {
      body_.analyser.warning("no_such_edge", span_, cause, "use `assert_fails`");
      return;
    }
    body_.error("no_such_edge", span_, cause, "add the edge, or name another source");
  }

  void lower_ending(const Region* only) {
    const auto has_ending = [](const Stage* each) { return each->has_ending; };
    const auto typed = std::ranges::find_if(cell_.regions, [&](const Region& each) {
      return each.ending != nullptr && (only == nullptr || only == &each);
    });
    if (call_.ending == nullptr) {
      if (!is_constant(to_) || std::ranges::none_of(targets_, has_ending) ||
          body_.expects_failure) {
        return;
      }
      body_.error("missing_ending", span_,
                  fmt::format("entering `{}` takes a value", targets_[0]->name),
                  fmt::format("add `with`, and a value of type `{}`",
                              body_.types.name(targets_[0]->region->ending->value.type)));
      return;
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
        if (!has_source || std::ranges::binary_search(guard.from, source_->entry)) {
          guards.push_back(&guard);
        }
      }
      body_.analyser.spend(region.guards.size() / 16);
      return guards;
    }
    std::unordered_set<const Stage*> seen;
    for (const Stage* target : targets_) {
      if (target->region != &region || !seen.insert(target).second) continue;
      if (!has_source) {
        std::ranges::copy(region.guards_into[target->entry], std::back_inserter(guards));
      }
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
    if (unbound.empty()) {
      body_.check(holds, Failure::guard, span_, "guard_failed", words + " does not hold");
      return;
    }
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
    if (is_computed_) {
      body_.analyser.warning("unbound_in_guard", span_, cause, fix);
      return;
    }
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
    if (body_.analyser.system) {
      move_node(body_, region, from, to, span_);
    } else {
      body_.emit(Act::move, region.id, from ? Values{id_, to, from} : Values{id_, to}).check =
          body_.add_check(Failure::transition, span_, "invalid_transition", "invalid transition");
    }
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
          if (ending_ && ending_->type == region.ending->value.type) {
            body_.emit(Act::store, region.ending->id, {id_, ending_});
            return;
          }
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

}  // namespace

Value Body::transition(Cell& cell, const Call& call) { return Move(*this, cell, call).run(); }

// A name in such a guard is taken on trust if some handler of the cell mentions it.
void Body::check_unused_guards() {
  Words mentioned;
  bool is_gathered = false;
  for (Region& region : routine.cell->regions) {
    for (Guard& guard : region.guards) {
      if (guard.is_checked) continue;
      for (const Node& member : std::exchange(is_gathered, true) ? std::span<const Node>()
                                                                 : routine.cell->node->from(1)) {
        if (member.is(Kind::handler)) {
          for_each_node(member, [&](const Node& node) {
            mentioned.insert(node.is(Kind::name) ? node.text : "");
          });
        }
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
