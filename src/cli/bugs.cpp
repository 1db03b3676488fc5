#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/loading.h"
#include "cli/terminal.h"
#include "report/report.h"
#include "world/failure.h"

namespace lockstep {
namespace {

struct Trial {
  Verdict verdict = Verdict::error;  // `pass` if the bug was caught.
  std::string words;
};

LoadedModel load_with(const Project& project, const PlantedBug& bug, bool sanitize) {
  try {
    return {project, {bug.name, sanitize}};
  } catch (const Error& error) {
    throw Error(fmt::format("with the planted bug `{}`: {}", bug.name, error.what()));
  }
}

// A bug counts as caught only if its own property fails, for a reason other than vacuity, and holds
// under the same budgets without the bug.
Trial try_bug(const Project& project, const PlantedBug& bug, const LoadedModel& shipped,
              const Arguments& arguments) {
  Request request = arguments.request;
  request.options = project.options;
  request.options.override_with(bug.options);
  if (!is_built_in_property(bug.caught_by)) request.options.properties = {bug.caught_by};

  const Outcome found = load_with(project, bug, arguments.build.sanitize).verify(request);
  if (found.verdict == Verdict::pass) {
    return {Verdict::violation, fmt::format("survives: `{}` holds in all {}", bug.caught_by,
                                            counted(found.states, "state"))};
  }
  if (found.verdict != Verdict::violation) {
    return {Verdict::incomplete, "is undecided: " + found.reason};
  }
  const bool vacuous = std::ranges::any_of(found.properties, [](const PropertyResult& property) {
    return property.standing == Standing::vacuous && property.kind != "witness";
  });
  if (found.violated != bug.caught_by || vacuous) {
    return {Verdict::violation,
            fmt::format("is not caught by `{}`; what fails is {}", bug.caught_by, cause_of(found))};
  }
  const Outcome control = shipped.verify(request);
  if (control.verdict == Verdict::violation) {
    return {Verdict::violation,
            fmt::format("proves nothing: under its budgets `{}` fails without it too",
                        control.violated)};
  }
  if (control.verdict != Verdict::pass) {
    return {Verdict::incomplete, "is undecided: without the bug, " + control.reason};
  }
  const size_t steps = found.trace.steps.size();
  return {Verdict::pass, fmt::format("is caught by `{}`{}", bug.caught_by,
                                     steps == 0 ? "" : " in " + counted(steps, "step"))};
}

}  // namespace

int run_bugs(Arguments& arguments) {
  attach_terminal(arguments.request);
  const Project project = read_project(arguments.inputs);
  if (project.bugs.empty()) {
    throw Error("there is no planted bug to try; list each under [bugs.NAME] in lockstep.toml");
  }
  const LoadedModel shipped(project, arguments.build);
  std::map<Verdict, size_t> counts;
  for (const PlantedBug& bug : project.bugs) {
    const Trial trial = try_bug(project, bug, shipped, arguments);
    print(fmt::format("  {} {} {}\n", trial.verdict == Verdict::pass ? "✓" : "✗", bug.name,
                      printable(trial.words)));
    ++counts[trial.verdict];
    if (was_interrupted()) break;
  }
  const size_t caught = counts[Verdict::pass];
  const Verdict verdict = caught == project.bugs.size()     ? Verdict::pass
                          : counts[Verdict::violation] != 0 ? Verdict::violation
                                                            : Verdict::incomplete;
  print(fmt::format("BUGS {}: {} of {} caught\n",
                    std::array{"OK", "FAILED", "INCOMPLETE"}.at(static_cast<size_t>(verdict)),
                    caught, project.bugs.size()));
  return static_cast<int>(verdict);
}

}  // namespace lockstep
