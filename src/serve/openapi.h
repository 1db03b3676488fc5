#pragma once

#include <string>

#include "ir/program.h"

namespace lockstep::serve {

// OpenAPI 3.1, as JSON.
std::string openapi_json(const ir::Program& program, bool has_tokens);

}  // namespace lockstep::serve
