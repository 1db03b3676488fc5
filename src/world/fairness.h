#pragma once

#include <optional>
#include <string>
#include <vector>

#include "world/execution.h"

namespace lockstep {

bool is_strong(const System& system, ActionId obligation);

// The order of the round-robin schedule: by node, kind, peer or timer, and message; or by action
// and arguments.
bool owed_before(const System& system, ActionId a, ActionId b);

// What a liveness pass rests on, as sentences.
std::vector<std::string> liveness_assumptions(const System& system);

// Decides on the real code, and without the search's graph, whether an execution refutes a property
// of a kind that needs_graph. If so, it says why, and adds to the execution's notes. Throws
// Exhausted where the answer would take a large search.
std::optional<Failure> refutes(Machine& machine, uint16_t property, Execution& execution);

// The failure of such a property, for one subject.
Failure liveness_failure(const System& system, const Check& goal);

}  // namespace lockstep
