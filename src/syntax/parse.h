#pragma once

#include "source/diagnostic.h"
#include "syntax/tree.h"

namespace lockstep::syntax {

// Reports every error of syntax in one of the files, and keeps all that it can of the rest.
Tree parse(const Sources& sources, uint32_t file, Diagnostics& diagnostics);

}  // namespace lockstep::syntax
