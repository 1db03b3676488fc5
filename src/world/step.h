#pragma once

#include <span>
#include <vector>

#include "core/call.h"
#include "world/step_cache.h"

// Between the interned form of a step and the bytes that a core gets and leaves.
namespace lockstep {

Call call_of(const Parts& parts, const StepInput& input);

std::vector<StepOutput> outputs_of(const Model& model, Parts& parts, const StepInput& input,
                                   std::span<const Run> runs);

}  // namespace lockstep
