#pragma once

#include "search/breadth_first.h"
#include "search/verdict.h"

namespace lockstep {

// Decides the selected properties that need the graph, in order, up to the first that fails or up
// to property `end`, and puts what it finds into `evidence`. Throws Exhausted.
void check_liveness(Engine& engine, Explored& explored, size_t end, Evidence& evidence);

}  // namespace lockstep
