// A system as a core and a model, in the tables that lockstep/support/node.h reads.
#pragma once

#include "emit/emit.h"
#include "ir/system.h"

namespace lockstep {

// N.c defines `lockstep_core_N`, and N_checks.c `lockstep_model_N`.
Emission emit_system(const ir::Program& program, const ir::System& system, const Sources& sources);

namespace emit {

class Code;
class File;

// Each follows the object's table of functions.
Code core_of(File& file, const ir::System& system);
Code model_of(File& file, const ir::System& system, const std::string& table);

}  // namespace emit
}  // namespace lockstep
