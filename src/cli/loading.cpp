#include "cli/loading.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/error.h"
#include "base/resources.h"
#include "object/gate.h"
#include "trace/replay.h"

namespace lockstep {
namespace {

std::string summary_of(const GateFinding& finding) {
  return fmt::format("{}{} {}",
                     finding.function.empty() ? finding.object : "`" + finding.function + "`",
                     finding.place.empty() ? "" : " at " + finding.place, finding.problem);
}

}  // namespace

void ensure_sanitizer_runtime(char** argv) {
  if (void* const redirect = dlsym(RTLD_DEFAULT, "__sanitizer_set_report_fd")) {
    unsetenv("LD_PRELOAD");
    // A report becomes a violation with its trace, so the runtime's own text is not wanted.
    reinterpret_cast<void (*)(intptr_t)>(redirect)(open("/dev/null", O_WRONLY | O_CLOEXEC));
    return;
  }
  const std::string runtime = sanitizer_runtime();
  if (const char* const tried = std::getenv("LD_PRELOAD"); tried != nullptr && tried == runtime) {
    throw Error(fmt::format("cannot load the sanitizer's runtime {}", runtime));
  }
  setenv("LD_PRELOAD", runtime.c_str(), 1);
  // Errors must come back to the guard, each time that they happen.
  setenv("ASAN_OPTIONS",
         "halt_on_error=0:suppress_equal_pcs=0:symbolize=0:detect_leaks=0:exitcode=3:"
         "allocator_may_return_null=1:detect_stack_use_after_return=0:detect_odr_violation=0",
         1);
  execv("/proc/self/exe", argv);
  throw Error(fmt::format("cannot restart with the sanitizer's runtime: {}", std::strerror(errno)));
}

LoadedModel::LoadedModel(const Project& project, const BuildOptions& options) : options_(options) {
  const Stopwatch watch;
  // The gate judges the code that ships. Instrumented code could never pass it.
  Build build = build_project(project, {options.bug});
  std::fputs(build.warnings.c_str(), stderr);
  sha256_ = build.sha256;
  const Stopwatch gate_watch;
  std::vector<GateInput> inputs;
  inputs.reserve(build.objects.size());
  for (const auto& [path, label] : build.objects) inputs.push_back({path, label});
  const GateReport gate = run_gate(inputs);
  gate_seconds_ = gate_watch.seconds();
  if (gate.impurities.empty() && gate.exit_code() != 0) {
    throw Error("the purity gate cannot inspect the code\n" + to_text(gate));
  }
  const std::string symbol = model_symbol(build.library);
  if (!gate.impurities.empty()) {
    impurities_ = gate.impurities;
    build_seconds_ = watch.seconds();
    return;
  }
  warnings = gate.not_inspected;
  if (options.sanitize) build = build_project(project, options);
  void* const library = dlopen(build.library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library != nullptr) {
    model_ = static_cast<const lockstep_model*>(dlsym(library, symbol.c_str()));
  }
  if (model_ == nullptr) throw Error(fmt::format("cannot load the model: {}", dlerror()));
  build_seconds_ = watch.seconds();
}

Outcome LoadedModel::run(const std::function<Outcome(const lockstep_model&)>& check) const {
  Outcome outcome = model_ != nullptr
                        ? check(*model_)
                        : Outcome{Verdict::violation, "purity", summary_of(impurities_.front())};
  outcome.bug = options_.bug.value_or("");
  outcome.sanitized = options_.sanitize;
  outcome.impurities = impurities_;
  outcome.object_sha256 = sha256_;
  outcome.build_seconds = build_seconds_;
  outcome.gate_seconds += gate_seconds_;
  return outcome;
}

Outcome LoadedModel::replay(const SavedTrace& trace) const {
  if (model_ == nullptr) {
    throw Error("the model fails the purity gate\n" + to_text(GateReport{impurities_}));
  }
  return run([&](const lockstep_model& model) { return replay_trace(model, trace); });
}

}  // namespace lockstep
