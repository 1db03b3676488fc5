#include "flow/web.h"

#include <algorithm>

#include "flow/weaver.h"
#include "ir/rules.h"

namespace lockstep::flow {

void Weaver::weave() {
  declare_memory();
  declare_outside();
  for (const ir::Function& function : program_.functions) declare(function);
  for (const auto& group : web_.order.groups) {
    for (const ir::FunctionId id : group) define(id);
  }
  observe_properties();
  loom_.finish();
}

void Weaver::declare_memory() {
  for (const ir::Slot& slot : program_.slots) {
    const Stored stored{loom_.gate(), loom_.unknown(slot.key), loom_.unknown(slot.value)};
    web_.slots.add(stored);
    if (slot.kind == ir::Slot::Kind::list) continue;
    for (const Node node : web_.layout.nodes(stored.key)) {
      web_.roles.push_back({Role::Kind::id, node, anything});
    }
  }
  std::map<ir::CellId, Value> ids;
  for (const ir::LifecycleId id : program_.lifecycles.ids()) {
    const ir::Lifecycle& lifecycle = program_.lifecycles[id];
    lifecycles_[lifecycle.slot] = id;
    const Stored& stored = web_.slots[lifecycle.slot];
    loom_.meet(ids.emplace(lifecycle.cell, stored.key).first->second, stored.key, anything, false);
    std::ranges::copy(web_.nodes(stored), std::back_inserter(web_.observed));
  }
  web_.observed.push_back(anything);
}

void Weaver::declare_outside() {
  using enum ir::Outside::Kind;
  std::map<ir::Outside::Kind, Value> latest;
  for (const ir::Outside& outside : program_.outsides) {
    const bool is_steady =
        outside.kind == clock || outside.kind == caller_id || outside.kind == caller_role;
    if (!is_steady || !latest.contains(outside.kind)) {
      latest[outside.kind] = loom_.unknown(outside.answer);
    }
    web_.answers.add(latest[outside.kind]);
  }
  for (const ir::Command& command : program_.commands) {
    web_.outcomes.add(loom_.unknown(command.outcome));
  }
}

Failure Weaver::new_failure() {
  return {loom_.gate(), loom_.unknown(ir::TypeId::text).first,
          loom_.unknown(ir::TypeId::text).first};
}

void Weaver::declare(const ir::Function& function) {
  Routine routine;
  for (uint32_t index = 0; index < function.parameter_count; ++index) {
    routine.parameters.push_back(loom_.fresh(function.locals[ir::LocalId{index}].type));
  }
  routine.result = loom_.fresh(function.result);
  routine.refusal = new_failure();
  routine.fault = new_failure();
  routine.commits = loom_.gate({routine.refusal.happens, routine.fault.happens});
  routine.moves = loom_.gate();
  web_.observed.insert(web_.observed.end(), {routine.refusal.happens, routine.fault.happens});
  web_.routines.add(std::move(routine));
}

void Weaver::observe_properties() {
  const auto observe = [&](std::optional<ir::FunctionId> predicate) {
    if (predicate) web_.observed.push_back(web_.routines[*predicate].result.first);
  };
  for (const ir::Assumption& assumption : program_.assumptions) observe(assumption.always);
  for (const ir::Property& property : program_.properties) {
    using enum ir::Property::Kind;
    if (property.kind != monotonic && property.kind != finishes) observe(property.function);
    observe(property.premise);
  }
}

void Weaver::define(ir::FunctionId id) {
  id_ = id;
  function_ = &program_.functions[id];
  routine_ = &web_.routines[id];
  catcher_ = &routine_->refusal;
  loom_.locals = routine_->parameters;
  for (const ir::Local& local : function_->locals | std::views::drop(function_->parameter_count)) {
    loom_.locals.push_back(loom_.fresh(local.type));
  }
  if (function_->result_local) loom_.copy(routine_->result, local(*function_->result_local));

  // Values that do not meet a `requires` are not explored, even if every caller meets it.
  for (const Node met : formulas(function_->preconditions, nothing)) observe_on_entry(met);
  formulas(function_->postconditions, nothing);
  formulas(function_->ranking, nothing);
  states_.clear();
  for (size_t count = 0; count < function_->states.size(); ++count) {
    states_.push_back(loom_.gate());
  }
  block(function_->body, nothing);
  for (size_t index = 0; index < states_.size(); ++index) {
    const ir::State& state = function_->states[index];
    formulas(state.preconditions, states_[index]);
    formulas(state.ranking, states_[index]);
    block(state.body, states_[index]);
  }
}

const Value& Weaver::local(ir::LocalId id) const { return loom_.locals[static_cast<size_t>(id)]; }

bool Weaver::is_in_a_cell() const {
  return function_->kind == ir::Function::Kind::handler ||
         function_->kind == ir::Function::Kind::predicate;
}

void Weaver::observe_on_entry(Node node) {
  (is_in_a_cell() ? web_.observed : web_.observed_alone).push_back(node);
}

bool Weaver::is_proved(ir::CheckId check) const {
  return never_fails_.contains(check) && program_.checks[check].kind != ir::Check::Kind::assumption;
}

void Weaver::fail(Failure& failure, Node cause, Node path) {
  failure.possible = true;
  loom_.link(cause, failure.happens);
  loom_.link(path, failure.happens);
}

// Null if the check never fails.
Failure* Weaver::fail(ir::CheckId check, Node cause, Node path) {
  if (is_proved(check)) return nullptr;
  Failure& failure = ir::is_catchable(program_.checks[check].kind) ? *catcher_ : routine_->fault;
  fail(failure, cause, path);
  return &failure;
}

std::vector<Node> Weaver::formulas(const std::vector<ir::Formula>& list, Node path) {
  std::vector<Node> values;
  for (const ir::Formula& formula : list) {
    block(formula.steps, path);
    values.push_back(loom_.evaluate(formula.value).first);
    fail(formula.check, values.back(), path);
  }
  return values;
}

std::vector<Node> Web::nodes(const Stored& slot) const {
  std::vector<Node> all = layout.nodes(slot.key);
  std::ranges::copy(layout.nodes(slot.value), std::back_inserter(all));
  all.push_back(slot.writes);
  return all;
}

std::vector<Node> Web::inputs() const {
  std::vector<Node> all;
  const auto add = [&](const auto& values) {
    for (const Value& value : values) {
      std::ranges::copy(layout.nodes(value), std::back_inserter(all));
    }
  };
  for (const ir::FunctionId id : program.functions.ids()) {
    const ir::Function& function = program.functions[id];
    if (function.kind != ir::Function::Kind::handler || is_rule(function) ||
        function.caller != ir::Function::Caller::nobody) {
      add(routines[id].parameters);
    }
  }
  add(answers);
  add(outcomes);
  return all;
}

Web weave(const ir::Program& program, const std::set<ir::CheckId>& never_fails) {
  Web web{.program = program, .layout = Layout(program.types), .order = group_calls(program)};
  Weaver(web, never_fails).weave();
  return web;
}

}  // namespace lockstep::flow
