#pragma once

#include <cstddef>

#include "cli/program.h"

namespace lockstep {

struct TestCounts {
  size_t passed = 0;
  size_t failed = 0;
};

// Runs each `cell test` on an empty store in memory, and prints a line for each rule.
TestCounts run_cell_tests(LoadedProgram& loaded);

}  // namespace lockstep
