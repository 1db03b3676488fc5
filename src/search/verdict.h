#pragma once

#include <optional>
#include <string>
#include <vector>

#include "search/outcome.h"
#include "world/execution.h"

namespace lockstep {

// What a run has established.
struct Evidence {
  bool exhaustive = false;  // It did all that it set out to do.
  std::string cut;          // Why it was stopped, if it was.
  bool strict = false;      // Whether a warning fails the run.
  std::optional<Failure> failure;
  Execution execution;
  std::vector<Standing> standings;  // Of each selected property.
};

// The one place where a verdict is made. It starts from `error`, and a pass needs an exhaustive
// run, with nothing cut, in which each of the outcome's properties was decided and holds.
void decide(const Evidence& evidence, Outcome& outcome);

// Describes the model, the trace and the properties, and decides.
void conclude(const System& system, const Evidence& evidence, Outcome& outcome);

}  // namespace lockstep
