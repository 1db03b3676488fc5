#pragma once

#include <lockstep/model.h>

#include "search/outcome.h"
#include "trace/trace_file.h"

namespace lockstep {

// Makes the trace's moves on the real code, on the calling thread and with no cache, under the
// trace's own environment and settings. Throws an Error if the trace is of another model.
Outcome replay_trace(const lockstep_model& model, const SavedTrace& trace);

}  // namespace lockstep
