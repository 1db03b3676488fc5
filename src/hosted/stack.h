#pragma once

#include "core/zone.h"
#include "hosted/memory.h"

namespace lockstep::hosted {

inline constexpr uint64_t stack_top = passing_start + (uint64_t{9} << 20);

// Calls `function` on the node's own stack, over the side's junk and with clean registers. Structs
// carry what their padding found there into the heap, so nothing of the worker's may show. An
// exception that escapes condemns the guarded call and ends it.
void run_on_stack(Side side, const void* function, const void* first = nullptr,
                  const void* second = nullptr, const void* third = nullptr);

}  // namespace lockstep::hosted
