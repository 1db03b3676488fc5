// Asking where an instance is in its lifecycle.
#include "sema/statuses.h"
#include "sema/system.h"

namespace lockstep::sema {
namespace {

// A test of more states than this is written once, as a function.
constexpr size_t most_inlined = 6;

using Definer = std::function<Value(Body&, const Values&)>;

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
        for (const ir::Edge& edge : inner.analyser.program.lifecycles[region.id].edges) {
          targets[edge.from].push_back(names[edge.to]);
        }
        for (const uint32_t leaf : region.all) {
          if (!targets[leaf].empty()) {
            finish_if(inner, equal(given[0], names[leaf]),
                      [&] { return term(Form::make, type, targets[leaf]); });
          }
        }
        return inner.zero(type);
      });
}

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
       !analyser.cells_with_stage.contains(state))) {
    return cell;
  }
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
  if (found != cell.regions.end() && (call.name != "ending" || found->ending != nullptr)) {
    return &*found;
  }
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
  for (Region& region : cell.regions) {
    tests.push_back(is_within(body, region, body.status(region, pair[0]), pair[1]));
  }
  return any_of(tests);
}

bool is_own_id(const Node& node) { return node.is(Kind::string) && node.number == 1; }

// A node is the one instance of its lifecycles, so its code gives no id.
Value call_with_own_id(Body& body, Call call) {
  if (!is_node_handler(body.analyser, body.routine) || is_applier(body.routine) || call.receiver ||
      call.cell != nullptr || call.name == "has_state") {
    body.error("system_form", call.node.span, fmt::format("`{}` has no meaning here", call.name),
               "a handler uses its own node's lifecycle, and a property reads `Role[n].lifecycle`");
    return nothing();
  }
  std::vector<Node> arguments = {{.kind = Kind::string, .span = call.node.span, .number = 1}};
  arguments.insert(arguments.end(), call.arguments.begin(), call.arguments.end());
  call.arguments = arguments;
  return body.call_lifecycle(call);
}

}  // namespace

Value leaf_name(const Region& region, uint32_t leaf) { return text(region.leaves[leaf]->name); }

Value entry_of(Body& body, Region& region, const Value& name) {
  if (region.parents.empty()) return name;
  Value entry = call_helper(body, region, &region.parents, "entry", TypeId::text, {name},
                            [&region](Body& inner, const Values& given) {
                              for (const Stage* parent : region.parents) {
                                if (!parent->leaves.empty()) {
                                  finish_if(inner, equal(given[0], text(parent->name)),
                                            [&] { return leaf_name(region, parent->entry); });
                                }
                              }
                              return given[0];
                            });
  body.analyser.program.lifecycles[region.id].entering = region.helpers[&region.parents]->id;
  return entry;
}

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

Value Body::status(Region& region, const Value& id) {
  if (analyser.system) return node_status(*this, region);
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
      routine.role == Routine::Role::test) {
    return;
  }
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
  if (analyser.system && (call.arguments.empty() || !is_own_id(call.arguments[0]))) {
    return call_with_own_id(*this, call);
  }
  if (!has_arguments(call, is_query ? 1 : 2, moves ? 3 : 2) ||
      !may_read(call.cell, call.node.span, what)) {
    return give_up(call);
  }
  Cell* cell = cell_for(*this, call);
  if (cell == nullptr || (moves && !may_write(cell, call.node.span, "use " + what))) {
    return nothing();
  }
  if (moves) return transition(*cell, call);
  const Value id = shared(as_key(argument(call, 0), TypeId::text, call.arguments[0].span));
  if (!is_query) return is_in(*this, *cell, id, call.arguments[1]);
  Region* region = region_for(*this, *cell, call);
  if (region == nullptr) return nothing();
  if (call.name == "has_state") return is_present(load(*region->slot, id));
  if (call.name == "ending") return load(*region->ending, id);
  Value state = status(*region, id);
  if (call.name == "is_final" && region->finals.empty() && !region->is_damaged) {
    error("no_final_state", call.node.span,
          fmt::format("the lifecycle `{}` has no final state", region->name),
          "mark those that end it, as in `final done`");
  }
  if (call.name == "is_final") return is_among(*region, region->finals, state);
  return call.name == "get_status" ? state : targets_from(*this, *region, state);
}

}  // namespace lockstep::sema
