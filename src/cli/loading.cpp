#include "cli/loading.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <future>

#include "base/error.h"
#include "base/resources.h"
#include "cli/systems.h"
#include "hosted/link_text.h"
#include "object/gate.h"
#include "search/verify.h"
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
  if (is_program(project)) {
    own_program_ = std::make_unique<LoadedProgram>(project, options);
    load_program(*own_program_);
  } else {
    load_model(project);
  }
  build_seconds_ = watch.seconds();
}

LoadedModel::LoadedModel(LoadedProgram& program) : options_(program.options) {
  load_program(program);
}

bool LoadedModel::passes_gate(const Build& build) {
  const Stopwatch watch;
  std::vector<GateInput> inputs;
  inputs.reserve(build.objects.size());
  for (const auto& [path, label] : build.objects) inputs.push_back({path, label});
  const GateReport gate = run_gate(inputs);
  gate_seconds_ = watch.seconds();
  if (gate.impurities.empty() && gate.exit_code() != 0) {
    throw Error("the purity gate cannot inspect the code\n" + to_text(gate));
  }
  impurities_ = gate.impurities;
  warnings_ = gate.not_inspected;
  refusals_ = hosted::refusal_note(gate.imports);
  return impurities_.empty();
}

void LoadedModel::load_model(const Project& project) {
  // The gate judges the code that ships. Instrumented code could never pass it.
  Build build = build_project(project, {options_.bug});
  std::fputs(build.warnings.c_str(), stderr);
  sha256_ = build.sha256;
  const bool is_pure = passes_gate(build);
  const std::string symbol = model_symbol(build.library);
  if (!is_pure) return;
  if (options_.sanitize) build = build_project(project, options_);
  void* const library = dlopen(build.library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library != nullptr) {
    model_ = static_cast<const lockstep_model*>(dlsym(library, symbol.c_str()));
  }
  if (model_ == nullptr) throw Error(fmt::format("cannot load the model: {}", dlerror()));
}

void LoadedModel::load_program(LoadedProgram& program) {
  const Analysis& analysis = program.analysis;
  if (analysis.system) {
    program.load();
    sha256_ = program.build.sha256;
    if (options_.sanitize || passes_gate(program.build)) model_ = &system_model(program);
    if (std::ranges::any_of(analysis.program.functions, [](const ir::Function& function) {
          return !function.preconditions.empty() || !function.postconditions.empty();
        })) {
      warnings_.emplace_back("contracts in a system are checked where runs reach them, not proved");
    }
    return;
  }
  // The solver and the compiler work side by side.
  std::future<Proofs> proofs = std::async(std::launch::async, [&] {
    return prove(analysis.program, analysis.sources, LoadedProgram::proof_cache());
  });
  if (has_code_to_explore(analysis.program)) {
    program.load();
    sha256_ = program.build.sha256;
    if (!options_.sanitize) passes_gate(program.build);
  }
  std::vector<std::string> words;
  words.reserve(program.project.files.size());
  for (const std::filesystem::path& file : program.project.files) words.push_back(proximate(file));
  if (options_.bug) words.insert(words.end(), {"--bug", *options_.bug});
  target_.emplace(analysis.program, analysis.sources, program.project.brief, program.entries,
                  proofs.get(), std::move(words));
}

Outcome LoadedModel::run(const std::function<Outcome()>& check) const {
  Outcome outcome = impurities_.empty()
                        ? check()
                        : Outcome{Verdict::violation, "purity", summary_of(impurities_.front())};
  outcome.bug = options_.bug.value_or("");
  outcome.sanitized = options_.sanitize;
  outcome.impurities = impurities_;
  if (!refusals_.empty()) outcome.notes.push_back(refusals_);
  outcome.object_sha256 = sha256_;
  outcome.build_seconds = build_seconds_;
  outcome.gate_seconds += gate_seconds_;
  return outcome;
}

Outcome LoadedModel::verify(Request request) const {
  request.warnings = warnings_;
  return run(
      [&] { return target_ ? verify_program(*target_, request) : check_model(*model_, request); });
}

Outcome LoadedModel::verify_upgrade(LoadedProgram& earlier, Request request) const {
  if (!target_) throw Error("--from is for stored cells, not for systems or models in C and C++");
  if (has_code_to_explore(earlier.analysis.program)) earlier.load();
  Target old = {earlier.analysis.program, earlier.analysis.sources, earlier.project.brief,
                earlier.entries};
  for (const std::filesystem::path& file : earlier.project.files) {
    old.run_words.push_back(proximate(file));
  }
  Target target = *target_;
  target.earlier = &old;
  // A proof may rest on what holds in every store that the program itself has filled.
  target.proofs = {};
  for (Target* each : {&old, &target}) {
    each->run_words.insert(each->run_words.end(), {"--data", "upgrade-data"});
  }
  request.warnings = warnings_;
  return run([&] { return verify_program(target, request); });
}

Outcome LoadedModel::simulate(const Request& request, const Walks& walks,
                              const std::vector<std::string>& required) const {
  Outcome outcome = run([&] {
    return target_ ? simulate_program(*target_, request, walks)
                   : simulate_model(*model_, request, walks, required);
  });
  outcome.mode = Mode::simulation;
  return outcome;
}

Outcome LoadedModel::replay(const SavedTrace& trace) const {
  if (!impurities_.empty()) {
    throw Error("the model fails the purity gate\n" + to_text(GateReport{impurities_}));
  }
  return run(
      [&] { return target_ ? replay_program(*target_, trace) : replay_trace(*model_, trace); });
}

}  // namespace lockstep
