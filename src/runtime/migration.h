#pragma once

#include "journal/journal.h"
#include "runtime/shape.h"

namespace lockstep {

// Converts a store's data from one shape to another, inside the caller's transaction, which must
// be rolled back if this throws. It reads only the slots whose values may not fit as they are, and
// its memory does not grow with them.
void migrate(Journal& journal, const StoreShape& from, const StoreShape& to);

[[noreturn]] void report_damage(const Journal& journal, std::string_view part);

}  // namespace lockstep
