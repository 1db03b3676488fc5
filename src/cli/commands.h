#pragma once

#include <optional>
#include <string>
#include <vector>

#include "project/project.h"
#include "search/request.h"
#include "search/simulate.h"

namespace lockstep {

// What the command line says. Each command reads the fields that it has flags for.
struct Arguments {
  std::vector<std::string> inputs;
  Request request;
  BuildOptions build;
  Walks walks;
  std::optional<std::string> trace_out;
  std::optional<std::string> itf_out;
  std::optional<std::string> name;
  bool json = false;
};

// Each returns the exit code, or throws.
int run_verify(Arguments& arguments);
int run_simulate(Arguments& arguments);
int run_replay(Arguments& arguments);
int run_gate(Arguments& arguments);
int run_bugs(Arguments& arguments);
int run_keep(Arguments& arguments);
int run_test(Arguments& arguments);

}  // namespace lockstep
