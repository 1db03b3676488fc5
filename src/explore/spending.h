#pragma once

#include "explore/inquiry.h"
#include "explore/places.h"

namespace lockstep::exploration {

// Which budget a write spends, if any.
Growth growth_of(const Inquiry& inquiry, const Bounds& bounds, const Place& place,
                 const std::optional<std::string>& before, const std::string& after);

// Whether a slot is a counter that only ever names new instances, as `next_id` usually is.
bool mints_ids(const Inquiry& inquiry, ir::SlotId slot);

// Whether some growing data is compared with a constant between the two reaches.
bool reach_matters(const Inquiry& inquiry, ir::Integer near, ir::Integer far);

}  // namespace lockstep::exploration
