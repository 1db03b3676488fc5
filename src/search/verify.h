#pragma once

#include <lockstep/model.h>

#include "search/outcome.h"
#include "search/request.h"

namespace lockstep {

// Searches every world of a model. Throws an Error for a bad model or bad options.
Outcome check_model(const lockstep_model& model, const Request& request);

}  // namespace lockstep
