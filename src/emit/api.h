#pragma once

#include "emit/file.h"

namespace lockstep::emit {

// The typed entry points of N.h, and the declarations of what its user must define.
Code api_of(File& header);

}  // namespace lockstep::emit
