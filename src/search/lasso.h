#pragma once

#include "search/refutation.h"

namespace lockstep {

// From `start`, a shortest path that avoids the goal to a world of a fair component, and then a
// short fair loop within it. `components` numbers the fair ones from 1.
Tail make_lasso(const Graph& graph, size_t goal, const PagedVector<uint32_t>& components,
                uint32_t start);

}  // namespace lockstep
