#pragma once

#include <string>
#include <vector>

#include "lifecycle/brief.h"
#include "program/invoker.h"
#include "prove/prove.h"
#include "search/outcome.h"
#include "search/simulate.h"
#include "trace/trace_file.h"

namespace lockstep {

// A program in the language, ready to be checked.
struct Target {
  const ir::Program& program;
  const Sources& sources;
  const Brief& brief;
  Entries entries;
  Proofs proofs;
  std::vector<std::string> run_words;  // What comes between `lockstep run` and a handler.
  const Target* earlier = nullptr;  // Then it is checked from every store that this one can leave.
};

// Whether any of its code can be called. If not, a Target needs no entries.
bool has_code_to_explore(const ir::Program& program);

// Each throws an Error for bad options, or for a manifest that names what the program lacks.
Outcome verify_program(const Target& target, const Request& request);
Outcome simulate_program(const Target& target, const Request& request, const Walks& walks);
Outcome replay_program(const Target& target, const SavedTrace& saved);

}  // namespace lockstep
