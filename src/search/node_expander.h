#pragma once

#include <memory>

#include "search/move_tables.h"
#include "search/part_space.h"

namespace lockstep {

// Expands worlds of nodes from the move tables. `native` needs has_fast_bit_moves().
std::unique_ptr<Expander> make_node_expander(const PartSpace& space, MoveTables& tables,
                                             Machine& machine, bool native);

}  // namespace lockstep
