#pragma once

#include <lockstep/model.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cli/program.h"
#include "explore/explore.h"
#include "project/project.h"
#include "search/outcome.h"
#include "trace/trace_file.h"

namespace lockstep {

// Starts this program again with the sanitizer's runtime, unless it has that already.
void ensure_sanitizer_runtime(char** argv);

// A project, in C, C++ or the language, that has been built and, if it passes the purity gate,
// loaded. Each outcome says how it was built, and is that of the gate if the gate refused it.
class LoadedModel {
 public:
  LoadedModel(const Project& project, const BuildOptions& options);
  explicit LoadedModel(LoadedProgram& program);

  Outcome verify(Request request) const;

  // From every store that `earlier` can leave.
  Outcome verify_upgrade(LoadedProgram& earlier, Request request) const;

  // It is an Error if walks cannot judge one of the `required` properties.
  Outcome simulate(const Request& request, const Walks& walks,
                   const std::vector<std::string>& required) const;

  // Throws an Error for an impure model, whose failure would look like the trace's.
  Outcome replay(const SavedTrace& trace) const;

 private:
  void load_model(const Project& project);
  void load_program(LoadedProgram& program);
  bool passes_gate(const Build& build);
  Outcome run(const std::function<Outcome()>& check) const;

  const lockstep_model* model_ = nullptr;
  std::unique_ptr<LoadedProgram> own_program_;
  std::optional<Target> target_;
  std::vector<GateFinding> impurities_;
  std::vector<std::string> warnings_;
  std::string refusals_;
  BuildOptions options_;
  std::string sha256_;
  double build_seconds_ = 0;
  double gate_seconds_ = 0;
};

inline Outcome verify_loaded(LoadedProgram& program, Request request) {
  return LoadedModel(program).verify(std::move(request));
}

}  // namespace lockstep
