#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "project/project.h"
#include "search/request.h"
#include "search/simulate.h"

namespace lockstep {

struct RunOptions {
  std::optional<std::string> data;
  std::optional<std::string> ask;
  std::vector<std::string> answers;
  std::optional<std::string> caller;
  std::optional<std::string> role;
  bool fresh = false;
  bool again = false;
};

// What the command line says. Each command reads the fields that it has flags for.
struct Arguments {
  std::vector<std::string> inputs;
  Request request;
  BuildOptions build;
  Walks walks;
  std::optional<std::string> trace_out;
  std::optional<std::string> itf_out;
  std::optional<std::string> name;
  std::optional<std::string> output;
  RunOptions run;
  // The flags of `serve` and of the commands that read a store, by their names without dashes.
  std::map<std::string, std::string, std::less<>> named;
  std::vector<std::string> host_names;
  bool json = false;
  std::vector<std::string> flags;  // Each that was given, but for `-o`, and then its values.
};

// Each returns the exit code, or throws.
int run_verify(Arguments& arguments);
int run_simulate(Arguments& arguments);
int run_replay(Arguments& arguments);
int run_gate(Arguments& arguments);
int run_bugs(Arguments& arguments);
int run_keep(Arguments& arguments);
int run_test(Arguments& arguments);
int run_check(Arguments& arguments);
int run_run(Arguments& arguments);
int run_build(Arguments& arguments);
int run_serve(Arguments& arguments);
int run_instances(Arguments& arguments);
int run_history(Arguments& arguments);
int run_migrate(Arguments& arguments);
int run_backup(Arguments& arguments);

}  // namespace lockstep
