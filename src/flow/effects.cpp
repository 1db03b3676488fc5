// Statements that reach the store or the outside.
#include <algorithm>
#include <utility>

#include "flow/weaver.h"

namespace lockstep::flow {

void Weaver::ask(const ir::Statement& statement, Node path) {
  const ir::OutsideId id{statement.index};
  const ir::Outside::Kind kind = program_.outsides[id].kind;
  const Value& answer = web_.answers[id];
  if (!is_in_a_cell()) web_.asked_by_machines.insert(id);
  if (!is_in_a_cell() || kind == ir::Outside::Kind::boundary) fail(routine_->fault, nothing, path);
  const Node question = loom_.gate();
  for (const Value& operand : loom_.evaluate_all(statement.operands)) {
    loom_.gather(operand, question, Link::told);
    if (kind != ir::Outside::Kind::random) continue;
    loom_.link(operand.first, answer.first, Link::computed);
    loom_.meet(operand, answer, answer.first, true);
  }
  if (kind == ir::Outside::Kind::boundary) loom_.scatter(question, answer, Link::told);
  assign(statement, answer, path);
}

void Weaver::access(ir::SlotId slot, const Value& key, Node gate) {
  loom_.meet(key, web_.slots[slot].key, gate, false);
  const ir::Type::Kind kind = program_.types[key.type].kind;
  const bool is_plain = kind == ir::Type::Kind::text || kind == ir::Type::Kind::integer;
  routine_->accesses.push_back({slot, is_plain ? key.first : anything, gate});
}

void Weaver::load(const ir::Statement& statement, Node path) {
  const ir::SlotId id{statement.index};
  const Stored& slot = web_.slots[id];
  const Value key = loom_.evaluate(statement.operands[0]);
  const Node read = loom_.gate({slot.writes});
  loom_.gather(key, read, Link::picked);
  access(id, key, read);
  Value entry = slot.value;
  if (program_.slots[id].kind == ir::Slot::Kind::lifecycle) entry = status(id);
  assign(statement, loom_.looked_up(statement.target->type, entry, read), path);
}

// Each reading of a lifecycle is a kinship of its own, so that they do not share their literals.
Value Weaver::status(ir::SlotId slot) {
  const Value name = loom_.fresh(ir::TypeId::text);
  loom_.link(web_.slots[slot].value.first, name.first, Link::computed);
  web_.roles.push_back({Role::Kind::status, name.first, name.first, lifecycles_.at(slot)});
  return name;
}

void Weaver::write(ir::SlotId id, const Value& key, bool adds, Node path) {
  const Stored& slot = web_.slots[id];
  access(id, key, slot.writes);
  loom_.link(path, slot.writes);
  loom_.link(routine_->commits, slot.writes);
  loom_.gather(key, slot.writes, adds ? Link::grown : Link::control);
  if (adds) loom_.copy(key, slot.key);
}

void Weaver::write(const ir::Statement& statement, Node path) {
  const ir::SlotId id{statement.index};
  const std::vector<Value> operands = loom_.evaluate_all(statement.operands);
  write(id, operands[0], statement.kind == ir::Statement::Kind::store, path);
  if (statement.kind == ir::Statement::Kind::store) loom_.copy(operands[1], web_.slots[id].value);
}

void Weaver::survey(const ir::Statement& statement, Node path) {
  const ir::SlotId id{statement.index};
  const Stored& slot = web_.slots[id];
  const Value result = loom_.fresh(statement.target->type);
  const Node read = loom_.gate({slot.writes});
  loom_.scatter(read, result);
  loom_.link(slot.writes, result.first, Link::computed);
  routine_->accesses.push_back({id, anything, read});
  if (statement.kind == ir::Statement::Kind::scan) {
    loom_.copy(slot.key, web_.layout.part(result, 0));
    loom_.copy(slot.value, web_.layout.part(result, 1));
  }
  assign(statement, result, path);
}

void Weaver::move(const ir::Statement& statement, Node path) {
  const ir::LifecycleId lifecycle{statement.index};
  const ir::SlotId slot = program_.lifecycles[lifecycle].slot;
  const std::vector<Value> operands = loom_.evaluate_all(statement.operands);
  Move move{.statement = &statement, .id = operands[0].first, .to = operands[1].first};
  if (operands.size() > 2) move.from = operands[2].first;
  move.is_certain = path == nothing;
  const Node source = loom_.gate({move.id, move.from, web_.slots[slot].writes});
  move.outcome = loom_.gate({path, source, move.to});
  write(slot, operands[0], true, move.outcome);
  loom_.link(move.outcome, routine_->moves);
  const Failure* failure = fail(statement.check, move.outcome, path);
  for (const Value& operand : operands) {
    if (failure != nullptr) loom_.link(operand.first, failure->detail, Link::computed);
    if (&operand == operands.data()) continue;
    web_.roles.push_back({Role::Kind::state, operand.first, anything, lifecycle});
  }
  routine_->can_move = true;
  routine_->own_moves.push_back(move);
}

void Weaver::act(const ir::Statement& statement, Node path) {
  std::vector<Value> arguments = loom_.evaluate_all(statement.operands);
  const Node done = loom_.gate({path, routine_->commits});
  web_.observed.push_back(done);
  if (statement.kind == ir::Statement::Kind::schedule) {
    web_.observed.push_back(arguments.back().first);
    arguments.pop_back();
  }
  const Node named = loom_.gate({path});
  web_.observed.push_back(named);
  for (Value& argument : arguments) {
    const Value kept = loom_.fresh(argument.type);
    loom_.copy(std::exchange(argument, kept), kept);
    loom_.gather(kept, named);
    std::ranges::copy(web_.layout.nodes(kept), std::back_inserter(web_.pending));
  }
  if (statement.kind == ir::Statement::Kind::dispatch) {
    dispatch(ir::CommandId{statement.index}, std::move(arguments), path);
  } else {
    // The arguments name the deadline that is armed or disarmed.
    enter(Call::Kind::deadline, ir::FunctionId{statement.index}, std::move(arguments), named);
  }
}

void Weaver::dispatch(ir::CommandId id, std::vector<Value> arguments, Node path) {
  const ir::Command& command = program_.commands[id];
  const Value& outcome = web_.outcomes[id];
  if (command.model) {
    const Routine& model = web_.routines[*command.model];
    enter(Call::Kind::command, *command.model, arguments, path);
    if (model.result.type == outcome.type) loom_.copy(model.result, outcome);
    path = model.commits;
  }
  if (!command.then) return;
  if (web_.routines[*command.then].parameters.size() > arguments.size()) {
    arguments.push_back(outcome);
  }
  enter(Call::Kind::command, *command.then, std::move(arguments), path);
}

}  // namespace lockstep::flow
