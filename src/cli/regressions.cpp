#include <fmt/core.h>

#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/loading.h"
#include "cli/terminal.h"
#include "report/report.h"

namespace lockstep {
namespace {

std::filesystem::path folder_of(const Project& project) { return project.folder / "regressions"; }

// A fix often makes a trace impossible, by not sending some message, so that counts as a pass. A
// replay that a limit cuts short does not.
bool passes(const Outcome& replay) { return replay.verdict == Verdict::pass || replay.diverged; }

std::string words_for(const Outcome& replay) {
  if (replay.verdict == Verdict::pass) return "runs to its end and nothing fails";
  if (replay.verdict == Verdict::violation) return "fails: " + cause_of(replay);
  return (replay.diverged ? "cannot happen now: " : "is undecided: ") + replay.reason;
}

}  // namespace

int run_keep(Arguments& arguments) {
  if (arguments.inputs.size() < 2)
    throw Error("keep needs the model and then the trace: lockstep keep INPUT TRACE");
  const std::filesystem::path source = arguments.inputs.back();
  arguments.inputs.pop_back();
  const SavedTrace trace = read_trace(source);
  const Project project = read_project(arguments.inputs);
  const std::string name = arguments.name.value_or(source.stem());
  if (name.empty() || name.find('/') != std::string::npos)
    throw Error(fmt::format("`{}` cannot be the name of a file", name));
  const std::filesystem::path target = folder_of(project) / (name + ".json");
  if (exists(target)) throw Error(fmt::format("{} exists; choose another --name", target.string()));
  // A trace of some other model is refused now, and not by every later test.
  const Outcome now = LoadedModel(project, arguments.build).replay(trace);
  create_directories(target.parent_path());
  write_file(target, read_file(source));
  print(fmt::format("kept as {}; `lockstep test` replays it, and it {} now\n",
                    proximate(target).string(), passes(now) ? "passes" : "fails"));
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
  if (files.empty())
    throw Error(fmt::format("{} holds no trace; add one with `lockstep keep`",
                            folder_of(project).string()));
  const LoadedModel loaded(project, arguments.build);
  size_t failed = 0;
  for (const auto& file : files) {
    const Outcome outcome = loaded.replay(read_trace(file));
    failed += passes(outcome) ? 0 : 1;
    print(fmt::format("  {} {}\n", passes(outcome) ? "✓" : "✗",
                      printable(file.stem().string() + " " + words_for(outcome))));
  }
  print(fmt::format("{} passed, {} failed\n", files.size() - failed, failed));
  return failed == 0 ? 0 : 1;
}

}  // namespace lockstep
