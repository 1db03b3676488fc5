#pragma once

#include "ir/program.h"

namespace lockstep::ir {

// Visits each statement before those inside it.
template <class Visit>
void for_each_statement(const Block& block, const Visit& visit) {
  for (const Statement& statement : block) {
    visit(statement);
    for (const auto* formulas : {&statement.invariants, &statement.ranking}) {
      for (const Formula& formula : *formulas) for_each_statement(formula.steps, visit);
    }
    for_each_statement(statement.body, visit);
    for_each_statement(statement.otherwise, visit);
  }
}

// The contracts and rankings of a function and of its states.
template <class Visit>
void for_each_contract(const Function& function, const Visit& visit) {
  for (const auto* list : {&function.preconditions, &function.postconditions, &function.ranking}) {
    for (const Formula& formula : *list) visit(formula);
  }
  for (const State& state : function.states) {
    for (const auto* list : {&state.preconditions, &state.ranking}) {
      for (const Formula& formula : *list) visit(formula);
    }
  }
}

template <class Visit>
void for_each_statement(const Function& function, const Visit& visit) {
  for_each_contract(function,
                    [&](const Formula& formula) { for_each_statement(formula.steps, visit); });
  for_each_statement(function.body, visit);
  for (const State& state : function.states) for_each_statement(state.body, visit);
}

inline LocalId root_of(const Place& place) {
  return place.kind == Expression::Kind::local ? LocalId{place.index} : root_of(place.operands[0]);
}

}  // namespace lockstep::ir
