#pragma once

#include <memory>

#include "search/bit_space.h"

namespace lockstep {

// One world in this many, chosen by its content, goes through the determinism gate.
inline constexpr uint64_t gate_sample = 4096;

// Expands the worlds of an actions model by calling its actions directly. `native` needs
// has_fast_bit_moves().
std::unique_ptr<Expander> make_action_expander(BitSpace& space, Machine& machine, bool native);

}  // namespace lockstep
