#pragma once

#include "search/outcome.h"
#include "search/request.h"

namespace lockstep {

// Makes Ctrl-C and SIGTERM end the run as `incomplete`, and shows progress if stderr is a terminal.
void attach_terminal(Request& request);

bool was_interrupted();

// Prints on stdout, over any progress line. Throws an Error if that fails.
void print(std::string_view text);

// Prints the report, and returns the exit code.
int print_outcome(const Outcome& outcome, bool json);

}  // namespace lockstep
