#pragma once

#include "ir/system.h"
#include "sema/type_table.h"

namespace lockstep::sema {

// Gives the program the types, checks, outside calls and locals that its code still uses, and
// numbers them anew. Earlier passes and dead branches leave others behind. `never` becomes `()`.
void compact(ir::Program& program, std::optional<ir::System>& system, const TypeTable& types);

}  // namespace lockstep::sema
