#pragma once

#include <string>
#include <vector>

#include "cli/program.h"
#include "search/outcome.h"
#include "search/request.h"

namespace lockstep {

struct Judgement {
  Verdict verdict = Verdict::error;
  std::string report;  // As `verify` prints it, without colour.
  bool remembered = false;
};

// Verifies, unless the same program has passed before. `request` is laid over the manifest, and
// `flags` must spell out whatever it says. Throws an Error for a program that leaves out
// declarations. With `settles`, a search that reached a limit is not made again in as little time.
Judgement verify_once(LoadedProgram& loaded, Request request, const std::vector<std::string>& flags,
                      bool settles = false);

}  // namespace lockstep
