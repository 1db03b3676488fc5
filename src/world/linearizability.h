#pragma once

#include <optional>

#include "world/failure.h"
#include "world/system.h"

namespace lockstep {

// Advances the history of a linearizability property by one step's request and replies.
//
// The history is the set of all the ways in which the replies so far can be explained, in the
// manner of Wing and Gong's search: an operation is placed only when a reply forces it. A retry
// is another attempt at the same operation, which may take effect once. A later attempt answers as
// the first did, or afresh if that changes nothing, as a read does.
std::optional<Failure> linearize(System& system, uint16_t property, const lockstep_step& step,
                                 Blob& history);

// How many explanations a history holds.
size_t explanation_count(const Parts& parts, Blob history);

}  // namespace lockstep
