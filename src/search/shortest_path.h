#pragma once

#include "search/breadth_first.h"
#include "world/execution.h"

namespace lockstep {

// A shortest execution to one of `targets`, which all lie in level `level` of the archive.
//
// No parents are stored. Going back through the levels marks each world that has a marked
// successor. Going forward on the real code then takes the first move into a marked world, in the
// machine's order, so the result does not depend on how the search was divided.
Execution shortest_path(Engine& engine, Archive& archive, size_t level, KeyList targets);

}  // namespace lockstep
