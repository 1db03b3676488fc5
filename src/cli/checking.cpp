#include <fmt/core.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/loading.h"
#include "cli/terminal.h"
#include "explore/history_replay.h"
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

// The text of a file whose first key is `history`. A pipe is left unread, for `read_trace`.
std::optional<std::string> history_in(const std::filesystem::path& file) {
  if (std::error_code ignored; !is_regular_file(file, ignored)) return std::nullopt;
  std::string text = read_file(file);
  const size_t key = text.find('"');
  if (key == std::string::npos || text.compare(key, 9, "\"history\"") != 0) return std::nullopt;
  return text;
}

int judge_history(const Arguments& arguments, std::string_view text) {
  const Project project =
      read_project(std::vector(arguments.inputs.begin(), arguments.inputs.end() - 1));
  if (!is_program(project)) throw Error("only a program in the language has a history");
  if (arguments.trace_out || arguments.itf_out) throw Error("a history gives no trace to save");
  LoadedProgram loaded(project, arguments.build);
  loaded.load();
  const HistoryVerdict verdict =
      replay_history(loaded.analysis.program, loaded.entries, read_json(text));
  const int code = static_cast<int>(verdict.kind);
  const auto names = [&](const std::set<std::string>& all, const std::string& title) {
    std::vector<std::string> words(all.begin(), all.end());
    if (!arguments.json) return all.empty() ? "" : title + ": " + joined(words) + "\n";
    for (std::string& word : words) word = json_string(word);
    return fmt::format(R"(, "{}": {})", title, json_list(words));
  };
  const std::string properties =
      names(verdict.checked, "checked") + names(verdict.unchecked, "unchecked");
  const char* const word = std::array{"legal", "violation", "illegal"}.at(code);
  if (arguments.json) {
    print(fmt::format(R"({{"verdict": "{}", "rows": {}, "reason": {}{}}})", word, verdict.rows,
                      json_string(verdict.reason), properties) +
          "\n");
  } else if (code == 0) {
    print(fmt::format("legal: {}\n{}", counted(verdict.rows, "row"), properties));
  } else {
    print(fmt::format("{}: row {}: {}\n", word, verdict.rows, printable(verdict.reason)));
  }
  return code;
}

}  // namespace

int run_verify(Arguments& arguments) {
  arguments.request.line_coverage = !arguments.build.sanitize;
  const LoadedModel model = prepare(arguments);
  if (const auto from = arguments.named.find("from"); from != arguments.named.end()) {
    LoadedProgram earlier(read_project(std::vector{from->second}), {});
    return finish(arguments, model.verify_upgrade(earlier, arguments.request));
  }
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
  if (const auto text = history_in(arguments.inputs.back())) return judge_history(arguments, *text);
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
  if (const std::string note = hosted::refusal_note(report.imports); !note.empty()) {
    print(note + "\n");
  }
  print(to_text(report));
  return report.exit_code();
}

}  // namespace lockstep
