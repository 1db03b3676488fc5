#include "prove/survey.h"

#include <algorithm>

#include "ir/walk.h"

namespace lockstep::proving {
namespace {

using ir::FunctionId;
using ir::Statement;
using StatementKind = ir::Statement::Kind;

constexpr int deepest_summary = 500;

// The functions that `start` leads to by `next`. It is among them only if a circle leads back.
template <class Next>
std::set<FunctionId> closure(FunctionId start, const Next& next) {
  std::set<FunctionId> found;
  for (std::vector<FunctionId> open = {start}; !open.empty();) {
    const FunctionId from = open.back();
    open.pop_back();
    for (const FunctionId to : next(from)) {
      if (found.insert(to).second) open.push_back(to);
    }
  }
  return found;
}

void add_use(const ir::Program& program, const Statement& statement, SlotUse& use) {
  if (statement.kind < StatementKind::load || statement.kind > StatementKind::move) return;
  const ir::SlotId slot = statement.kind == StatementKind::move
                              ? program.lifecycles[ir::LifecycleId{statement.index}].slot
                              : ir::SlotId{statement.index};
  use.used.insert(slot);
  if (statement.kind == StatementKind::store || statement.kind == StatementKind::erase ||
      statement.kind == StatementKind::move) {
    use.written.insert(slot);
  }
}

}  // namespace

Survey::Survey(const ir::Program& program) : program(program), layout(program.types) {
  summaries_.resize(program.functions.size());
  for (const FunctionId id : program.functions.ids()) summarise(id);
  std::set<FunctionId> begun;
  for (const FunctionId id : program.functions.ids()) find_changes(id, 0, begun);
}

void Survey::summarise(FunctionId id) {
  Summary& summary = summaries_[id];
  for_each_statement(program.functions[id], [&](const Statement& statement) {
    ++summary.size;
    add_use(program, statement, summary.own_slots);
    if (statement.kind != StatementKind::call) return;
    summary.callees.insert(FunctionId{statement.index});
    summaries_[FunctionId{statement.index}].callers.insert(id);
  });
}

void Survey::find_changes(FunctionId id, int depth, std::set<FunctionId>& begun) {
  const ir::Function& function = program.functions[id];
  if (std::ranges::none_of(function.locals, &ir::Local::by_reference)) return;
  if (depth == deepest_summary || !begun.insert(id).second) return;
  for (const FunctionId callee : summaries_[id].callees) find_changes(callee, depth + 1, begun);
  within_budget([&] {
    Writes writes;
    add_writes(function.body, writes);
    for (const ir::State& state : function.states) add_writes(state.body, writes);
    summaries_[id].changes = std::move(writes);
  });
}

SlotUse Survey::slots_of(FunctionId function) const {
  SlotUse all = summaries_[function].own_slots;
  const auto with_slots = [&](FunctionId caller) {
    std::set<FunctionId> callees = summaries_[caller].callees;
    std::erase_if(callees,
                  [&](FunctionId id) { return !is_part_of_caller(program.functions[id]); });
    return callees;
  };
  if (!is_part_of_caller(program.functions[function])) return all;
  for (const FunctionId callee : closure(function, with_slots)) {
    const SlotUse& use = summaries_[callee].own_slots;
    all.used.insert(use.used.begin(), use.used.end());
    all.written.insert(use.written.begin(), use.written.end());
  }
  return all;
}

bool Survey::can_call(FunctionId caller, FunctionId callee) const {
  return closure(caller, [&](FunctionId id) { return summaries_[id].callees; }).contains(callee);
}

// `leaves` are those of the place, and null means all. A write inside a list changes its handle.
void Survey::add_place(const ir::Place& place, const std::set<size_t>* leaves,
                       Writes& writes) const {
  std::set<size_t> written;
  for (size_t leaf = 0; leaf < layout.width(place.type); ++leaf) {
    if (leaves == nullptr || leaves->contains(leaf)) written.insert(leaf);
  }
  if (written.empty()) return;
  size_t offset = 0;
  for (const ir::Place* part = &place; !part->operands.empty(); part = part->operands.data()) {
    if (part->kind == ir::Expression::Kind::element) {
      written = {offset = 0};
    } else {
      offset += layout.offset_of(*part);
    }
  }
  for (const size_t leaf : written) writes.leaves[root_of(place)].insert(offset + leaf);
}

void Survey::add_changes(const Statement& call, Writes& writes) const {
  const FunctionId id{call.index};
  const std::optional<Writes>& changes = summaries_[id].changes;
  for (uint32_t at = 0; at < call.operands.size(); ++at) {
    if (!program.functions[id].locals[ir::LocalId{at}].by_reference) continue;
    if (!changes) {
      add_place(call.operands[at], nullptr, writes);
    } else if (changes->leaves.contains(ir::LocalId{at})) {
      add_place(call.operands[at], &changes->leaves.at(ir::LocalId{at}), writes);
    }
  }
}

void Survey::add_writes(std::span<const Statement> block, Writes& writes) const {
  for (const Statement& statement : block) {
    if (statement.target) add_place(*statement.target, nullptr, writes);
    SlotUse use;
    add_use(program, statement, use);
    if (statement.kind == StatementKind::call) {
      add_changes(statement, writes);
      use = slots_of(FunctionId{statement.index});
    }
    writes.slots.merge(use.written);
    add_writes(statement.body, writes);
    add_writes(statement.otherwise, writes);
  }
}

void Survey::add_carried(const ir::Block& block, const Courses& courses, Writes& writes) const {
  if (!block.empty() && courses(block.back()) == Course::out) {
    bool may_go_again = false;
    for_each_statement(block, [&](const Statement& statement) {
      may_go_again |= courses(statement) == Course::again;
    });
    if (!may_go_again) return;
  }
  for (const Statement& statement : block) {
    if (statement.kind == StatementKind::branch) {
      add_carried(statement.body, courses, writes);
      add_carried(statement.otherwise, courses, writes);
    } else {
      add_writes({&statement, 1}, writes);
    }
  }
}

bool Survey::is_owed(ir::CheckId check, FunctionId function) const {
  using Check = ir::Check::Kind;
  const Check kind = program.checks[check].kind;
  return kind >= Check::invariant && kind <= Check::monotonic &&
         (kind != Check::absent || !is_part_of_caller(program.functions[function]));
}

std::set<ir::CheckId> Survey::checks_of(FunctionId function) const {
  std::set<ir::CheckId> checks;
  std::set<FunctionId> called;
  std::vector<const std::vector<ir::Formula>*> formulas;
  std::vector<const ir::Block*> blocks;
  const auto add_inside = [&](const ir::Function& each) {
    formulas.insert(formulas.end(), {&each.postconditions, &each.ranking});
    blocks.push_back(&each.body);
    for (const ir::State& state : each.states) {
      formulas.insert(formulas.end(), {&state.preconditions, &state.ranking});
      blocks.push_back(&state.body);
    }
  };
  add_inside(program.functions[function]);
  const auto add_statement = [&](const Statement& statement) {
    if (statement.kind == StatementKind::check || statement.kind == StatementKind::compute) {
      checks.insert(statement.check);
    }
    formulas.insert(formulas.end(), {&statement.invariants, &statement.ranking});
    blocks.insert(blocks.end(), {&statement.body, &statement.otherwise});
    if (statement.kind != StatementKind::call ||
        !called.insert(FunctionId{statement.index}).second) {
      return;
    }
    const ir::Function& callee = program.functions[FunctionId{statement.index}];
    formulas.push_back(&callee.preconditions);
    if (is_part_of_caller(callee)) add_inside(callee);
  };
  while (!blocks.empty()) {
    const ir::Block& block = *blocks.back();
    blocks.pop_back();
    std::ranges::for_each(block, add_statement);
    for (const auto* list : std::exchange(formulas, {})) {
      for (const ir::Formula& formula : *list) {
        checks.insert(formula.check);
        blocks.push_back(&formula.steps);
      }
    }
  }
  return checks;
}

}  // namespace lockstep::proving
