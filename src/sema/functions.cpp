// Whole routines: parameters, contracts, results, and the clauses of an event.
#include "sema/system.h"

namespace lockstep::sema {
namespace {

Value as_on_entry(const Value& parameter) {
  Term copy = *parameter;
  copy.on_entry = true;
  return make_term(std::move(copy));
}

void postconditions(Body& body, const Node& contracts) {
  if (std::ranges::count(contracts.children, Kind::postcondition, &Node::kind) == 0) return;
  Context inner = body.pure_context("a contract");
  inner.old = Context::Old::entry;
  body.isolated(inner, [&] {
    for (uint32_t at = 0; at < body.routine.parameters.size(); ++at) {
      const Parameter& parameter = body.routine.parameters[at];
      const Value now = term(Form::local, parameter.type.type, {}, at);
      body.bind({parameter.node->text, parameter.by_reference ? now : as_on_entry(now),
                 as_on_entry(now)});
    }
    bind_memory(body);
    const Value result = body.local(body.rely(body.routine.result), "result");
    body.function.result_local = ir::LocalId{result->index};
    body.bind({"result", result});
    for (const Node& contract : contracts.children) {
      if (contract.is(Kind::postcondition)) {
        body.function.postconditions.push_back(
            body.formula(contract, fmt::format("`{}`", body.routine.name)));
      }
    }
    return unit();
  });
}

// The clauses of an event that apply in one region.
struct Broadcast {
  struct Choice {
    Routine* clause = nullptr;
    Stage* stage = nullptr;
    Value applies;
  };
  std::vector<Choice> choices;  // Innermost first.
};

std::map<ir::LifecycleId, Broadcast> sort_clauses(Body& body,
                                                  const std::vector<Routine*>& clauses) {
  std::map<ir::LifecycleId, Broadcast> regions;
  std::unordered_set<const Stage*> taken;
  for (Routine* clause : clauses) {
    const Region* region = nullptr;
    for (const Node& name : (*clause->node)[5].children) {
      Stage* stage = name.is(Kind::name)
                         ? body.analyser.find_stage(*clause->cell, name.text, name.span)
                         : nullptr;
      if (stage == nullptr ||
          !body.analyser.is_first(taken.insert(stage).second, name, "a clause for")) {
        continue;
      }
      if (region == nullptr) region = stage->region;
      if (region != stage->region) {
        body.error("clause_form", name.span, "the states of one clause must be in one region",
                   "write a clause for each region");
      }
      regions[stage->region->id].choices.push_back({clause, stage});
    }
    for (const Node& contract : (*clause->node)[3].children) {
      if (!contract.is(Kind::precondition)) continue;
      body.error("clause_form", contract.span, "an event with `in` cannot have `requires`",
                 "use `require` in the body");
    }
  }
  for (auto& [id, broadcast] : regions) {
    std::ranges::stable_sort(broadcast.choices, std::greater(),
                             [](const auto& choice) { return choice.stage->depth; });
  }
  return regions;
}

// When no clause with `in` applies.
void fall_back(Body& body, const std::vector<Routine*>& clauses, const Values& arguments,
               const Values& detail) {
  const auto plain = std::ranges::find_if(
      clauses, [](const Routine* each) { return (*each->node)[5].size() == 0; });
  if (plain != clauses.end()) {
    body.function.only_in.clear();
    body.finish(body.invoke(**plain, arguments, (*plain)->span), (*plain)->span);
    return;
  }
  for (const Routine* clause : clauses) {
    const Node& why = (*clause->node)[6];
    if (why) {
      body.statement({.kind = Kind::ignore, .span = why.span, .children = {&why, 1}});
      return;
    }
  }
  body.emit(Act::check, {boolean(false), concatenation(detail)}).check =
      body.add_check(Failure::refusal, body.routine.span, "wrong_state",
                     fmt::format("`{}` is not handled in this state", body.routine.name));
}

}  // namespace

void Body::declare_parameters() {
  Values values;
  for (Parameter& each : routine.parameters) {
    values.push_back(parameter(rely(each.type), each.node->text, each.by_reference));
  }
  for (size_t at = 0; at < values.size(); ++at) {
    const Parameter& each = routine.parameters[at];
    const bool is_view = each.borrowed && !each.by_reference;
    bind({.name = each.node->text,
          .value = values[at],
          .old = as_on_entry(values[at]),
          .writable = !is_view,
          .is_view = is_view});
    if (each.borrowed || !types.holds_owned(values[at]->type)) continue;
    if (each.node->text == "self" && routine.role == Routine::Role::machine) {
      owned_self = values[at];
    } else {
      adopt(values[at], each.node->span);
    }
  }
  take_memory(*this);
}

void Body::define_function() {
  const Node& node = *routine.node;
  declare_parameters();
  contracts(node[3], fmt::format("`{}`", routine.name), function.preconditions, function.ranking);
  context.old = Context::Old::entry;
  for (const Parameter& each : routine.parameters) {
    if (each.type.open) declare((*each.node)[0], never, find_variable(each.node->text)->value);
  }
  if (node.is(Kind::machine)) declare_states(node[5]);
  deliver(node[4], false);
  if (node.is(Kind::machine)) define_states();
  postconditions(*this, node[3]);
}

void Body::define_event(const std::vector<Routine*>& clauses) {
  declare_parameters();
  Values arguments;
  for (const Variable& each : variables) arguments.push_back(each.value);
  arguments.resize(routine.parameters.size());
  std::map<ir::LifecycleId, Broadcast> regions = sort_clauses(*this, clauses);
  if (regions.empty() || routine.is_damaged) return;
  if (arguments.empty() && !node_memory) {
    error("clause_form", routine.span, "an event with `in` needs the instance's id",
          "make that its first parameter");
    return;
  }
  const Value id =
      node_memory ? text("node")
                  : shared(as_key(arguments[0], TypeId::text, routine.parameters[0].node->span));
  Values detail = {text(fmt::format("`{}` is not handled while `", routine.name)), id};
  Values later;
  for (auto& [lifecycle, broadcast] : regions) {
    Region& region = *broadcast.choices[0].stage->region;
    const Value state = status(region, id);
    detail.insert(detail.end(), {text(later.empty() ? "` is in `" : "` and `"), state});
    Values tests;
    for (Broadcast::Choice& choice : broadcast.choices) {
      tests.push_back(choice.applies = is_among(region, choice.stage->leaves, state));
      analyser.spend(choice.stage->leaves.size());
      for (const uint32_t leaf : choice.stage->leaves) {
        function.only_in.emplace(region.leaves[leaf]->name);
      }
    }
    later.push_back(any_of(tests));
  }
  detail.push_back(text("`"));
  size_t next = 0;
  for (auto& [lifecycle, broadcast] : regions) {
    const Value is_last = shared(negation(any_of(std::span(later).subspan(++next))));
    std::vector<Arm> arms;
    for (const Broadcast::Choice& choice : broadcast.choices) {
      const Span span = choice.clause->span;
      const Setting at(here, span);
      add_arm(
          arms, span, [&] { return choice.applies; },
          [&] {
            const Value result = invoke(*choice.clause, arguments, span);
            when(is_last, [&] { finish(result, span); });
            flow.reachable = true;
            return unit();
          });
    }
    add_arm(arms, routine.span, {}, unit);
    merge(arms, unused);
  }
  fall_back(*this, clauses, arguments, detail);
}

void Body::predicate(const Node& node, bool is_of_step) {
  declare_parameters();
  context = pure_context("a property");
  context.old = is_of_step ? Context::Old::step : Context::Old::none;
  finish(condition(node), node.span);
}

ir::Formula Body::formula(const Node& contract, std::string_view whose) {
  const Node& node = contract[0];
  Context inner = pure_context("a contract");
  inner.old = context.old;
  const Setting in(context, inner);
  const Setting apart(flow, flow);
  Value value;
  ir::Formula formula;
  formula.steps = capture([&] {
    value =
        contract.is(Kind::decreases) ? coerce(lower(node), wide_exact, node.span) : condition(node);
  });
  formula.value = expression(value);
  const auto checked = [&](Failure kind, const char* name, const char* verb, const char* trouble) {
    return add_check(kind, node.span, name,
                     fmt::format("{} {} {}, which {}", whose, verb, quote(node.span), trouble));
  };
  switch (contract.kind) {
    case Kind::precondition:
      formula.check = checked(Failure::precondition, "precondition", "requires", "does not hold");
      break;
    case Kind::postcondition:
      formula.check = checked(Failure::postcondition, "postcondition", "ensures", "does not hold");
      break;
    case Kind::invariant:
      formula.check = checked(Failure::assertion, "assertion", "keeps", "does not hold");
      break;
    default:
      formula.check =
          checked(Failure::ranking, "ranking", "decreases", "is negative or has not fallen");
  }
  return formula;
}

void Body::contracts(const Node& list, std::string_view whose, std::vector<ir::Formula>& conditions,
                     std::vector<ir::Formula>& ranking) {
  for (const Node& contract : list.children) {
    if (contract.is(Kind::precondition) || contract.is(Kind::invariant)) {
      conditions.push_back(formula(contract, whose));
    }
    if (!contract.is(Kind::decreases)) continue;
    if (!ranking.empty()) {
      error("two_rankings", contract.span, "there is already a `decreases` here",
            "combine the two into one number");
    }
    ranking.push_back(formula(contract, whose));
  }
}

Want Body::result_want() {
  const TypeId type = routine.face.value_or(routine.result.type);
  return routine.result.open ? Want{type} : type == TypeId::unit ? unused : firm(type);
}

// Lowers code whose value, if it gets to its end, is the result.
void Body::deliver(const Node& node, bool jumps) {
  Want want = result_want();
  want.jumps = jumps;
  const bool is_plain = !node.is(Kind::block) && !node.is(Kind::call) && !node.is(Kind::method) &&
                        !node.is(Kind::branch) && !node.is(Kind::match);
  const Value value = lower(node, want);
  const Span last = node.is(Kind::block) && node.size() > 0 ? node.children.back().span : node.span;
  const Setting at(here, node.is(Kind::block)
                             ? Span{node.span.file,
                                    std::max(node.span.begin + 1, node.span.end) - 1, node.span.end}
                             : last);
  if (flow.reachable) finish(want.unused && !is_plain ? unit() : value, last);
}

void Body::finish(const Value& value, Span span) {
  take(value, span);
  Inferred& result = routine.result;
  if (routine.face) {
    if (types.is_nullable(value->type) && *routine.face != TypeId::unit) {
      learn(result, types.optional(result.type));
    }
  } else if (result.open) {
    learn(result, types.join(result.type, value->type));
  }
  Value given = coerce(value, rely(result), span);
  if (!flow.owners.empty() || owned_self) given = stable(given);
  drop_down_to(0);
  if (owned_self) drop(owned_self, routine.parameters[0].node->span);
  emit(Act::finish, {given});
  flow.reachable = false;
}

Value Body::old(const Call& call) {
  if (context.old == Context::Old::none || context.purity.place == nullptr) {
    error("misplaced_old", call.node.span,
          "`old` has a meaning only in `ensures`, in the conditions of a loop or a state, and in "
          "`every step`",
          "keep the earlier value with `let`");
    return nothing();
  }
  const bool is_of_step = context.old == Context::Old::step;
  const Setting inner(context.old, Context::Old::none);
  const Setting floor(old_floor, is_of_step ? std::nullopt : std::optional(variables.size()));
  const Setting later(old_reads_later, false);
  const uint64_t reads = store_reads;
  Value value;
  Block steps = capture([&] {
    value = argument(call, 0, {call.want.type});
    if (store_reads == reads) return;
    Term copy = *spill(value);
    copy.status = value->status;
    value = make_term(std::move(copy));
  });
  if (store_reads == reads) {
    splice(std::move(steps));
  } else if (is_of_step) {
    emit(Act::before).body = std::move(steps);
  } else if (old_reads_later) {
    error("misplaced_old", call.node.span,
          "this reads slots on entry, with a value that does not exist yet",
          "put the whole slot inside `old`");
  } else {
    std::ranges::move(steps, std::back_inserter(on_entry));
  }
  return value;
}

}  // namespace lockstep::sema
