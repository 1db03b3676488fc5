#pragma once

#include "prove/executor.h"
#include "prove/solver.h"

namespace lockstep::proving {

// Guesses at what holds at each cut, and drops the guesses that some arrival can break until the
// rest are inductive together (Flanagan and Leino's Houdini). Returns that those hold. It takes
// the cuts that go with `facts`, and may rely on `known`.
Term inferred_invariants(Executor& executor, Solver& solver, const Term* facts, Term known);

}  // namespace lockstep::proving
