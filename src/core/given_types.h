// Types that no debug information describes, as those of a core that is not written in C.
#pragma once

#include <lockstep/core.h>

#include "schema/type.h"

namespace lockstep {

// From now on, `type` reads the values of each descriptor whose name lies at the same address.
void give_type(const lockstep_type& descriptor, TypeRef type);

// Null if none was given.
TypeRef given_type(const lockstep_type& descriptor);

}  // namespace lockstep
