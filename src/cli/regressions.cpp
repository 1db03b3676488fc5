#include <fmt/core.h>

#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/cell_tests.h"
#include "cli/commands.h"
#include "cli/loading.h"
#include "cli/terminal.h"
#include "report/report.h"

namespace lockstep {
namespace {

std::filesystem::path folder_of(const Project& project) { return project.folder / "regressions"; }

constexpr double default_search_seconds = 60;

struct Result {
  bool passes = false;
  std::string words;
};

// A fix often makes a trace impossible, by not sending some message. So does a renamed field, which
// fixes nothing. Either way the trace's property is then searched for, under the trace's bounds.
Result try_trace(const LoadedModel& loaded, const SavedTrace& trace, Request request) {
  Outcome outcome = loaded.replay(trace);
  if (outcome.verdict == Verdict::pass) return {true, "runs to its end and nothing fails"};
  std::string start;
  if (outcome.diverged) {
    request.options = outcome.options;
    request.seconds = request.seconds.value_or(default_search_seconds);
    outcome = loaded.verify(request);
    start = "cannot happen now, and a search under its bounds ";
  }
  if (outcome.verdict == Verdict::pass) return {true, start + "passes"};
  return {false,
          start + (outcome.verdict == Verdict::violation ? "fails: " + cause_of(outcome)
                                                         : "is undecided: " + outcome.reason)};
}

}  // namespace

int run_keep(Arguments& arguments) {
  if (arguments.inputs.size() < 2) {
    throw Error("keep needs the model and then the trace: lockstep keep INPUT TRACE");
  }
  const std::filesystem::path source = arguments.inputs.back();
  arguments.inputs.pop_back();
  const SavedTrace trace = read_trace(source);
  const Project project = read_project(arguments.inputs);
  const std::string name = arguments.name.value_or(source.stem());
  if (name.empty() || name.find('/') != std::string::npos) {
    throw Error(fmt::format("`{}` cannot be the name of a file", name));
  }
  const std::filesystem::path target = folder_of(project) / (name + ".json");
  if (exists(target)) throw Error(fmt::format("{} exists; choose another --name", target.string()));
  // A trace of some other model is refused now, and not by every later test.
  const Result now = try_trace(LoadedModel(project, arguments.build), trace, arguments.request);
  create_directories(target.parent_path());
  write_file(target, read_file(source));
  print(fmt::format("kept as {}; `lockstep test` replays it, and it {} now\n",
                    proximate(target).string(), now.passes ? "passes" : "fails"));
  return 0;
}

int run_test(Arguments& arguments) {
  const Project project = read_project(arguments.inputs);
  std::set<std::filesystem::path> files;
  if (is_directory(folder_of(project))) {
    for (const auto& entry : std::filesystem::directory_iterator(folder_of(project))) {
      if (entry.path().extension() == ".json") files.insert(entry.path());
    }
  }
  std::optional<LoadedProgram> program;
  TestCounts counts;
  if (is_program(project)) counts = run_cell_tests(program.emplace(project, arguments.build));
  if (files.empty() && counts.passed + counts.failed == 0) {
    throw Error(fmt::format("{}{} holds no trace; add one with `lockstep keep`",
                            program ? "no `cell test` has a rule that asserts, and " : "",
                            folder_of(project).string()));
  }
  if (!files.empty()) {
    const LoadedModel loaded =
        program ? LoadedModel(*program) : LoadedModel(project, arguments.build);
    for (const auto& file : files) {
      const Result result = try_trace(loaded, read_trace(file), arguments.request);
      ++(result.passes ? counts.passed : counts.failed);
      print(fmt::format("  {} {}\n", result.passes ? "✓" : "✗",
                        printable(file.stem().string() + " " + result.words)));
    }
  }
  print(fmt::format("{} passed, {} failed\n", counts.passed, counts.failed));
  return counts.failed == 0 ? 0 : 1;
}

}  // namespace lockstep
