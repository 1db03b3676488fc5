#include <fmt/core.h>

#include "base/error.h"
#include "base/files.h"
#include "cli/commands.h"
#include "cli/loading.h"
#include "cli/terminal.h"
#include "hosted/link_text.h"
#include "object/gate.h"

namespace lockstep {
namespace {

// Better to learn of a wrong path now than after a long search.
void check_destinations(const Arguments& arguments) {
  for (const auto& file : {arguments.trace_out, arguments.itf_out}) {
    if (!file) continue;
    const std::filesystem::path path = std::filesystem::absolute(file->empty() ? "." : *file);
    if (!is_directory(path.parent_path()) || is_directory(path)) {
      throw Error(fmt::format(
          "cannot write a trace to `{}`: it must name a file in a folder that exists", *file));
    }
  }
}

int finish(const Arguments& arguments, Outcome outcome) {
  const auto save = [&](const std::optional<std::string>& file,
                        std::string (*format)(const Outcome&)) {
    if (!file) return;
    try {
      if (outcome.trace.steps.empty()) {
        throw Error(fmt::format("there is no trace, so {} was not written", *file));
      }
      write_file(*file, format(outcome));
    } catch (const Error& error) {
      outcome.notes.emplace_back(error.what());
    }
  };
  save(arguments.trace_out, trace_file_text);
  save(arguments.itf_out, itf_text);
  return print_outcome(outcome, arguments.json);
}

// Reads and loads the project, and lays the flags over its manifest.
LoadedModel prepare(Arguments& arguments) {
  check_destinations(arguments);
  Request& request = arguments.request;
  attach_terminal(request);
  Project project = read_project(arguments.inputs);
  project.options.override_with(request.options);
  request.options = project.options;
  return {project, arguments.build};
}

}  // namespace

int run_verify(Arguments& arguments) {
  arguments.request.line_coverage = !arguments.build.sanitize;
  const LoadedModel model = prepare(arguments);
  return finish(arguments, model.verify(arguments.request));
}

int run_simulate(Arguments& arguments) {
  const std::vector<std::string> named = arguments.request.options.properties;
  const LoadedModel model = prepare(arguments);
  return finish(arguments, model.simulate(arguments.request, arguments.walks, named));
}

int run_replay(Arguments& arguments) {
  check_destinations(arguments);
  if (arguments.inputs.size() < 2) {
    throw Error("replay needs the model and then the trace: lockstep replay INPUT TRACE");
  }
  const SavedTrace trace = read_trace(arguments.inputs.back());
  arguments.inputs.pop_back();
  Outcome outcome = LoadedModel(read_project(arguments.inputs), arguments.build).replay(trace);
  if (!trace.bug.empty() && trace.bug != outcome.bug) {
    outcome.notes.push_back(fmt::format(
        "the trace was found with --bug {}, which this build does not have", trace.bug));
  }
  return finish(arguments, outcome);
}

int run_gate(Arguments& arguments) {
  std::vector<GateInput> inputs;
  inputs.reserve(arguments.inputs.size());
  for (const std::string& input : arguments.inputs) inputs.push_back({input, input});
  const GateReport report = run_gate(inputs);
  if (const std::string note = hosted::refusal_note(report.imports); !note.empty())
    print(note + "\n");
  print(to_text(report));
  return report.exit_code();
}

}  // namespace lockstep
