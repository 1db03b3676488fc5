#pragma once

#include "prove/executor.h"
#include "prove/solver.h"

namespace lockstep::proving {

// The run of `function` to be found.
struct Sought {
  ir::FunctionId function = {};
  Term goal = Term::no;
  // Of the property that it breaks, if it is that.
  ir::TypeId property_parameters = ir::TypeId::unit;
  Value property_arguments;
};

// Prefers an empty store, short lists and small numbers.
std::optional<Candidate> find_candidate(const Survey& survey, Executor& executor, Solver& solver,
                                        const Sought& sought);

}  // namespace lockstep::proving
