#pragma once

#include "search/verdict.h"

namespace lockstep {

// Takes moves out of a failing execution, in ever smaller runs, for as long as the same property
// still fails on the real code. In the result no single move can be left out.
void shrink(Machine& machine, Evidence& evidence);

}  // namespace lockstep
