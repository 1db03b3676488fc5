// Statements that stay within a call.
#include <algorithm>
#include <utility>

#include "flow/weaver.h"

namespace lockstep::flow {

namespace {

using StatementKind = ir::Statement::Kind;

// No search repeats a call often enough for such steps to overflow an `Int`.
constexpr ir::Integer small_step = ir::Integer{1} << 36;

bool is_small(const ir::Expression& operand) {
  return operand.kind == ir::Expression::Kind::constant && operand.number < small_step &&
         operand.number > -small_step;
}

bool is_small_step(const ir::Statement& compute) {
  const auto kind = static_cast<ir::Operator>(compute.index);
  if (compute.target->type != ir::TypeId::integer) return false;
  if (kind == ir::Operator::add) return std::ranges::any_of(compute.operands, is_small);
  return kind == ir::Operator::subtract && is_small(compute.operands[1]);
}

// As from milliseconds to seconds. The constants of one side then mean nothing on the other.
bool changes_unit(const ir::Statement& compute) {
  using enum ir::Operator;
  const auto kind = static_cast<ir::Operator>(compute.index);
  return kind != add && kind != subtract && kind != remainder &&
         (is_small(compute.operands[1]) || (kind == multiply && is_small(compute.operands[0])));
}

}  // namespace

Weaver::Exits Weaver::merge(const Exits& left, const Exits& right) {
  return {loom_.join(left.call, right.call), loom_.join(left.loop, right.loop),
          loom_.join(left.turn, right.turn)};
}

Weaver::Exits Weaver::block(const ir::Block& statements, Node path) {
  Exits all;
  for (const ir::Statement& each : statements) {
    const Exits exits = statement(each, path);
    for (const Node exit : {exits.call, exits.loop, exits.turn}) path = loom_.join(path, exit);
    all = merge(all, exits);
  }
  return all;
}

Weaver::Exits Weaver::statement(const ir::Statement& statement, Node path) {
  switch (statement.kind) {
    case StatementKind::assign:
      assign(statement, loom_.evaluate(statement.operands[0]), path);
      break;
    case StatementKind::compute: compute(statement, path); break;
    case StatementKind::check: check(statement, path); break;
    case StatementKind::branch: {
      const Node taken = loom_.gate({path, loom_.evaluate(statement.operands[0]).first});
      const Exits first = block(statement.body, taken);
      return merge(first, block(statement.otherwise, taken));
    }
    case StatementKind::count:
    case StatementKind::loop: return loop(statement, path);
    case StatementKind::leave: return {.loop = path};
    case StatementKind::repeat: return {.turn = path};
    case StatementKind::finish:
      loom_.copy(loom_.evaluate(statement.operands[0]), routine_->result);
      loom_.scatter(path, routine_->result);
      return {.call = path};
    case StatementKind::call: call(statement, path); break;
    case StatementKind::jump: jump(statement, path); return {.call = path};
    case StatementKind::ask: ask(statement, path); break;
    case StatementKind::attempt: return attempt(statement, path);
    case StatementKind::before: return block(statement.body, path);
    case StatementKind::load: load(statement, path); break;
    case StatementKind::store:
    case StatementKind::erase: write(statement, path); break;
    case StatementKind::size:
    case StatementKind::scan: survey(statement, path); break;
    case StatementKind::move: move(statement, path); break;
    case StatementKind::dispatch:
    case StatementKind::schedule:
    case StatementKind::cancel: act(statement, path); break;
    case StatementKind::compensate:
    case StatementKind::note: break;
  }
  return {};
}

void Weaver::assign(const ir::Place& place, const Value& value, Node path) {
  Node chooser = nothing;
  const Value target = loom_.locate(place, chooser);
  loom_.copy(value, target);
  loom_.scatter(loom_.join(path, chooser), target);
}

void Weaver::assign(const ir::Statement& statement, const Value& value, Node path) {
  if (statement.target) assign(*statement.target, value, path);
}

void Weaver::compute(const ir::Statement& statement, Node path) {
  const std::vector<Value> operands = loom_.evaluate_all(statement.operands);
  const Value result = loom_.fresh(statement.target->type);
  const auto kind = static_cast<ir::Operator>(statement.index);
  web_.operations.push_back({kind, operands[0].first, operands[1].first, result.first});
  for (const Value& operand : operands) {
    loom_.link(operand.first, result.first, Link::grown);
    if (!changes_unit(statement)) loom_.meet(operand, result, result.first, false);
  }
  assign(statement, result, path);
  if (always_fits(statement)) return;
  const Node fits = loom_.gate({operands[0].first, operands[1].first, path});
  if (!is_small_step(statement)) {
    fail(statement.check, fits, path);
  } else if (!is_in_a_cell() && !is_proved(statement.check)) {
    web_.observed_alone.push_back(fits);
  }
}

// A quotient or a remainder by a positive constant lies between 0 and the dividend.
bool Weaver::always_fits(const ir::Statement& compute) const {
  const auto kind = static_cast<ir::Operator>(compute.index);
  const ir::Type& dividend = program_.types[compute.operands[0].type];
  const ir::Type& target = program_.types[compute.target->type];
  return (kind == ir::Operator::divide || kind == ir::Operator::remainder) &&
         is_small(compute.operands[1]) && compute.operands[1].number > 0 &&
         target.least <= std::min<ir::Integer>(dividend.least, 0) &&
         target.most >= std::max<ir::Integer>(dividend.most, 0);
}

void Weaver::check(const ir::Statement& statement, Node path) {
  const ir::Check::Kind kind = program_.checks[statement.check].kind;
  loom_.ignores_limits = kind == ir::Check::Kind::overflow || kind == ir::Check::Kind::range;
  const std::vector<Value> operands = loom_.evaluate_all(statement.operands);
  loom_.ignores_limits = false;
  const Failure* failure = fail(statement.check, operands[0].first, path);
  if (failure == nullptr) return;
  if (operands.size() > 1) loom_.link(operands[1].first, failure->detail, Link::computed);
  if (operands.size() > 2) loom_.link(operands[2].first, failure->kind, Link::copied);
}

Weaver::Exits Weaver::loop(const ir::Statement& statement, Node path) {
  const Node turn = loom_.gate({path});
  const Node outer_turns = loom_.turns;
  if (statement.kind == StatementKind::count) {
    count(statement, turn);
  } else if (can_repeat(statement) &&
             (statement.ranking.empty() || !is_proved(statement.ranking[0].check))) {
    fail(routine_->fault, turn, path);
  }
  if (!is_in_a_cell()) web_.observed_alone.push_back(turn);
  formulas(statement.invariants, turn);
  formulas(statement.ranking, turn);
  const Exits exits = block(statement.body, turn);
  loom_.link(exits.call, turn);
  loom_.link(exits.loop, turn);
  loom_.turns = outer_turns;
  return {.call = exits.call};
}

void Weaver::count(const ir::Statement& statement, Node turn) {
  const std::vector<Value> bounds = loom_.evaluate_all(statement.operands);
  const Value counter = loom_.unknown(ir::TypeId::integer);
  const Node turns = loom_.gate();
  loom_.link(std::exchange(loom_.turns, turns), turns, Link::computed);
  for (const Value& bound : bounds) {
    loom_.link(bound.first, turn);
    loom_.link(bound.first, turns, Link::computed);
    loom_.copy(bound, counter);
  }
  if (statement.operands[1].kind != ir::Expression::Kind::builtin) {
    loom_.meet(bounds[0], bounds[1], turn, true);
  }
  assign(statement, counter, turn);
}

// Whatever fails inside undoes, or keeps from being reached, all the rest.
Weaver::Exits Weaver::attempt(const ir::Statement& statement, Node path) {
  Failure failure = new_failure();
  loom_.link(path, failure.happens);
  Failure* outer = std::exchange(catcher_, &failure);
  const Exits first = block(statement.body, failure.happens);
  catcher_ = outer;
  if (statement.target) {
    const Value caught = loom_.fresh(statement.target->type);
    loom_.link(failure.kind, web_.layout.part(caught, 0).first, Link::copied);
    loom_.link(failure.detail, web_.layout.part(caught, 1).first, Link::copied);
    assign(statement, caught, failure.happens);
  }
  return merge(first, block(statement.otherwise, failure.happens));
}

uint32_t Weaver::enter(Call::Kind kind, ir::FunctionId callee, std::vector<Value> arguments,
                       Node path) {
  const Routine& routine = web_.routines[callee];
  for (size_t index = 0; index < arguments.size(); ++index) {
    loom_.copy(arguments[index], routine.parameters[index], Link::passed);
  }
  loom_.link(path, routine.commits);
  loom_.link(routine_->commits, routine.commits);
  routine_->calls.push_back(web_.calls.size());
  web_.calls.push_back({kind, id_, callee, std::move(arguments)});
  return routine_->calls.back();
}

void Weaver::call(const ir::Statement& statement, Node path) {
  const ir::FunctionId id{statement.index};
  const Routine& callee = web_.routines[id];
  const uint32_t call = enter(Call::Kind::direct, id, loom_.evaluate_all(statement.operands), path);
  const auto take = [&](const Value& inner, const ir::Place& place) {
    const Value outer = loom_.fresh(inner.type);
    loom_.copy(inner, outer, Link::returned, call);
    assign(place, outer, path);
  };
  if (statement.target) take(callee.result, *statement.target);
  for (uint32_t index = 0; index < statement.operands.size(); ++index) {
    if (program_.functions[id].locals[ir::LocalId{index}].by_reference) {
      take(callee.parameters[index], statement.operands[index]);
    }
  }

  // What is known of a callee in the same group is not yet complete.
  const bool recurs = web_.order.group_of[id] == web_.order.group_of[id_];
  if (recurs || callee.fault.possible) fail(routine_->fault, callee.fault.happens, path);
  if (recurs || callee.refusal.possible) {
    fail(*catcher_, callee.refusal.happens, path);
    loom_.link(callee.refusal.kind, catcher_->kind, Link::copied);
    loom_.link(callee.refusal.detail, catcher_->detail, Link::computed);
  }
  if (recurs || callee.can_move) {
    routine_->can_move = true;
    loom_.link(loom_.join(callee.moves, path), routine_->moves);
  }
}

void Weaver::jump(const ir::Statement& statement, Node path) {
  const ir::State& state = function_->states[statement.index];
  for (size_t index = 0; index < statement.operands.size(); ++index) {
    loom_.copy(loom_.evaluate(statement.operands[index]), local(state.parameters[index]));
    loom_.scatter(path, local(state.parameters[index]));
  }
  loom_.link(path, states_[statement.index]);
  fail(routine_->fault, nothing, path);
}

}  // namespace lockstep::flow
