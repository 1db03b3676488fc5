#pragma once

#include <string>

#include "search/outcome.h"
#include "search/request.h"

namespace lockstep {

// For people. Its last line gives the verdict.
std::string report_text(const Outcome& outcome, bool colour);

// "agreement: two values were chosen", or whichever half there is.
std::string cause_of(const Outcome& outcome);

// For scripts: one object, on one line.
std::string report_json(const Outcome& outcome);

// One line, with no line break, that fits 80 columns.
std::string progress_text(const Progress& progress);

}  // namespace lockstep
