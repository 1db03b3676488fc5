#include "emit/liveness.h"

#include <ranges>
#include <span>

namespace lockstep::emit {
namespace {

using ir::Expression;
using ir::Statement;

void read(const Expression& expression, Locals& live) {
  if (expression.kind == Expression::Kind::local) live.insert(ir::LocalId{expression.index});
  for (const Expression& operand : expression.operands) read(operand, live);
}

void write(const ir::Place& place, Locals& live) {
  if (place.kind == Expression::Kind::local) {
    live.erase(ir::LocalId{place.index});
  } else {
    read(place, live);
  }
}

// Walks backwards: `live` holds what is live after a piece of code, and then what is before it.
struct Walk {
  const ir::Program& program;
  const std::function<void(const Statement&, const Locals&)>* visit = nullptr;
  const Locals* after_loop = nullptr;
  const Locals* next_turn = nullptr;
  const Locals* after_failure = nullptr;

  void block(const ir::Block& statements, Locals& live) const {
    for (const Statement& each : statements | std::views::reverse) statement(each, live);
  }

  void formulas(const std::vector<ir::Formula>& all, Locals& live) const {
    for (const ir::Formula& formula : all | std::views::reverse) {
      read(formula.value, live);
      block(formula.steps, live);
    }
  }

  Locals turn(const Statement& loop, const Locals& after, const Locals& next) const {
    Walk inside = *this;
    inside.after_loop = &after;
    inside.next_turn = &next;
    Locals live = next;
    inside.block(loop.body, live);
    if (loop.kind == Statement::Kind::count) {
      write(*loop.target, live);
      live.insert(after.begin(), after.end());
    }
    formulas(loop.ranking, live);
    formulas(loop.invariants, live);
    for (const Expression& counter : counters_of(loop)) read(counter, live);
    return live;
  }

  static std::span<const Expression> counters_of(const Statement& loop) {
    return std::span(loop.operands).subspan(loop.kind == Statement::Kind::count ? 2 : 0);
  }

  // What is live at the head does not depend on the way back to it, so one pass finds that.
  void loop(const Statement& loop, Locals& live) const {
    Walk quiet = *this;
    quiet.visit = nullptr;
    Locals head = quiet.turn(loop, live, {});
    if (visit) turn(loop, live, head);
    live = std::move(head);
    for (const Expression& counter : counters_of(loop)) write(counter, live);
    if (loop.kind == Statement::Kind::loop) return;
    read(loop.operands[0], live);
    read(loop.operands[1], live);
  }

  void fork(const Statement& fork, Locals& live) const {
    Locals other = live;
    block(fork.otherwise, other);
    Walk inside = *this;
    if (fork.kind == Statement::Kind::attempt) {
      if (fork.target) write(*fork.target, other);
      if (after_failure) other.insert(after_failure->begin(), after_failure->end());
      inside.after_failure = &other;
    }
    inside.block(fork.body, live);
    if (fork.kind == Statement::Kind::branch) live.merge(other);
  }

  void wait(const Statement& wait, Locals& live) const {
    if (after_failure) live.insert(after_failure->begin(), after_failure->end());
    for (uint32_t index = 0; wait.kind == Statement::Kind::call && index < wait.operands.size();
         ++index) {
      const ir::Function& callee = program.functions[ir::FunctionId{wait.index}];
      if (callee.locals[ir::LocalId{index}].by_reference) write(wait.operands[index], live);
    }
    if (visit) (*visit)(wait, live);
  }

  void statement(const Statement& statement, Locals& live) const {
    switch (statement.kind) {
      case Statement::Kind::count:
      case Statement::Kind::loop: loop(statement, live); break;
      case Statement::Kind::branch:
      case Statement::Kind::before:
      case Statement::Kind::attempt: fork(statement, live); break;
      case Statement::Kind::leave: live = *after_loop; break;
      case Statement::Kind::repeat: live = *next_turn; break;
      case Statement::Kind::finish:
      case Statement::Kind::jump: live.clear(); break;
      default:
        if (statement.target) write(*statement.target, live);
        if (statement.kind == Statement::Kind::ask || statement.kind == Statement::Kind::call) {
          wait(statement, live);
        }
    }
    if (after_failure) live.insert(after_failure->begin(), after_failure->end());
    if (statement.kind == Statement::Kind::count || statement.kind == Statement::Kind::loop) return;
    for (const Expression& operand : statement.operands) read(operand, live);
  }
};

}  // namespace

Locals inputs_of(const ir::Program& program, const ir::Formula& formula) {
  Locals live;
  read(formula.value, live);
  Walk{program}.block(formula.steps, live);
  return live;
}

void for_each_wait(const ir::Program& program, const ir::Block& body,
                   const std::function<void(const Statement&, const Locals&)>& visit) {
  Locals live;
  Walk{program, &visit}.block(body, live);
}

}  // namespace lockstep::emit
