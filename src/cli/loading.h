#pragma once

#include <lockstep/model.h>

#include <functional>
#include <string>
#include <vector>

#include "project/project.h"
#include "search/outcome.h"
#include "trace/trace_file.h"

namespace lockstep {

// Starts this program again with the sanitizer's runtime, unless it has that already.
void ensure_sanitizer_runtime(char** argv);

// A project that has been built and, if it passes the purity gate, loaded.
class LoadedModel {
 public:
  LoadedModel(const Project& project, const BuildOptions& options);

  // The outcome of `check` on the model, or else that of the gate, with how the model was built.
  Outcome run(const std::function<Outcome(const lockstep_model&)>& check) const;

  // Throws an Error for an impure model, whose failure would look like the trace's.
  Outcome replay(const SavedTrace& trace) const;

  std::vector<std::string> warnings;

 private:
  const lockstep_model* model_ = nullptr;
  std::vector<GateFinding> impurities_;
  BuildOptions options_;
  std::string sha256_;
  double build_seconds_ = 0;
  double gate_seconds_ = 0;
};

}  // namespace lockstep
