#pragma once

#include <map>
#include <string>

#include "ir/program.h"

namespace lockstep {

// The C of a program named N. It includes Lockstep's headers as "lockstep/...".
struct Emission {
  std::string header;  // N.h
  std::string source;  // N.c: what ships.
  std::string checks;  // N_checks.c: properties, tests and outside cells. Empty if there are none.
};

Emission emit_c(const ir::Program& program, const Sources& sources);

// The type of a machine's encoded frame, which is added to `types`, a copy of the program's. Its
// fields are for people: each variable under its own name, a called machine's frame under that
// machine's, and the rest under names that begin with `_`.
ir::TypeId frame_type(const ir::Program& program, ir::FunctionId machine, ir::Types& types);

}  // namespace lockstep
