#pragma once

#include "project/cache.h"
#include "project/project.h"

namespace lockstep {

// Completes a build whose `objects`, `warnings` and `cached` are those of compiling. The objects
// must be files of the cache, so that their names stand for their content.
void link_build(Build& build, bool sanitize, const Cache& cache);

}  // namespace lockstep
