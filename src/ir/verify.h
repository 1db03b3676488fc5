#pragma once

#include "ir/program.h"

namespace lockstep::ir {

// Whether a run can come out at the end of the block, as far as its shape shows.
bool falls_through(const Block& block);

// The first way in which the program breaks the rules of code.h and program.h. Empty if none.
std::string flaw_in(const Program& program);

// Ends the process, as CHECK does, if there is a flaw.
void verify(const Program& program);

}  // namespace lockstep::ir
