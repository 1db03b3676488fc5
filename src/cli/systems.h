#pragma once

#include <lockstep/model.h>

#include "cli/program.h"

namespace lockstep {

// The model of a loaded system. Its traces show values by the program's own names.
const lockstep_model& system_model(const LoadedProgram& loaded);

// For the commands that work on a store. Throws an Error if the program has a system.
void refuse_system(const LoadedProgram& loaded);

}  // namespace lockstep
