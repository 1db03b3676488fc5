#pragma once

#include <cstdint>
#include <vector>

namespace lockstep::sema {

using Graph = std::vector<std::vector<uint32_t>>;  // The successors of each node.

// A number for each node, the same for those that can reach each other. Linear, and not recursive.
std::vector<uint32_t> components_of(const Graph& graph);

}  // namespace lockstep::sema
