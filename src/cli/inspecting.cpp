// The commands that read a store. Their text is made from the JSON that the server gives.
#include <fmt/chrono.h>

#include <algorithm>

#include "cli/calls.h"
#include "cli/commands.h"
#include "cli/program.h"
#include "cli/terminal.h"
#include "serve/inspector.h"

namespace lockstep {
namespace {

const JsonNode& at(const JsonNode& object, std::string_view key) {
  return *std::ranges::find(object.items, key, &JsonNode::key);
}

std::string words_of(const JsonNode& node) {
  return printable(node.kind == JsonNode::Kind::string ? node.text : serve::json_of(node));
}

template <class Words>
std::string each_of(const JsonNode& list, const Words& words, std::string_view separator = ", ") {
  std::vector<std::string> all(list.items.size());
  std::ranges::transform(list.items, all.begin(), words);
  return joined(all, separator);
}

std::string moment_of(const JsonNode& time_ms) {
  const auto number = whole_number(time_ms.text);
  return number ? fmt::format("{:%F %T}Z", fmt::gmtime(*number / 1000)) : "never";
}

std::string call_of(const JsonNode& name, const JsonNode& arguments) {
  const auto argument = [](const JsonNode& each) { return serve::json_of(each); };
  return fmt::format("{}({})", name.text, each_of(arguments, argument));
}

std::string row_text(const JsonNode& row) {
  std::string text =
      fmt::format("{}  {}  {}", at(row, "number").text, moment_of(at(row, "time_ms")),
                  call_of(at(row, "handler"), at(row, "arguments")));
  if (const JsonNode& id = at(at(row, "caller"), "id"); !id.text.empty()) {
    text += " by " + words_of(id);
  }
  const std::string& ending = at(row, "ending").text;
  const JsonNode& result = at(row, "result");
  text += "  " + ending;
  if (ending == "ignored") text += ": " + words_of(at(result, "detail"));
  if (ending == "refused" || ending == "failed") {
    text += ": " + failure_words(at(result, "kind").text, at(result, "detail").text);
  }
  for (const JsonNode& move : at(row, "moves").items) {
    text += fmt::format(", {} -> {}", at(move, "from").text, at(move, "to").text);
  }
  for (const JsonNode& answer : at(row, "answers").items) {
    text += fmt::format(", {} gave {}", at(answer, "outside").text,
                        serve::json_of(at(answer, "answer")));
  }
  return text + "\n";
}

std::string list_text(const JsonNode& page) {
  std::string text;
  for (const JsonNode& each : at(page, "instances").items) {
    const std::string stuck = each_of(at(each, "stuck"), words_of);
    text += fmt::format("{}  {}  {}  {}{}\n", at(each, "cell").text, words_of(at(each, "id")),
                        each_of(at(each, "states"), words_of), moment_of(at(each, "changed_ms")),
                        stuck.empty() ? "" : "  stuck: " + stuck);
  }
  const JsonNode& next = at(page, "next");
  if (next.kind == JsonNode::Kind::string) text += "there are more: --after " + next.text + "\n";
  return text.empty() ? "no instances\n" : text;
}

std::string instance_text(const JsonNode& instance) {
  std::string text;
  const auto section = [&](const char* key, const auto& line) {
    if (!at(instance, key).items.empty()) text += fmt::format("{}:\n", key);
    for (const JsonNode& item : at(instance, key).items) text += "  " + line(item);
  };
  for (const char* key : {"states", "endings", "entries", "transitions"}) {
    section(key,
            [](const JsonNode& item) { return fmt::format("{}: {}\n", item.key, words_of(item)); });
  }
  for (const char* key : {"commands", "deadlines"}) {
    section(key, [](const JsonNode& item) {
      const JsonNode& error = at(item, "error");
      return fmt::format("{}  {}  due {}, attempts {}{}\n", at(item, "id").text,
                         call_of(at(item, "name"), at(item, "arguments")),
                         moment_of(at(item, "due_ms")), at(item, "attempts").text,
                         error.kind == JsonNode::Kind::null ? "" : ": " + words_of(error));
    });
  }
  section("events", [](const JsonNode& item) {
    return fmt::format("{}: {} ({})\n", at(item, "handler").text,
                       at(item, "legal").text == "true" ? "legal" : words_of(at(item, "kind")),
                       at(item, "by").text == "dry_run" ? "by a dry run" : "by its clauses");
  });
  section("history", row_text);
  return text;
}

// SOURCE, and the one word that may follow it.
std::pair<Project, std::optional<std::string>> operands_of(const Arguments& arguments) {
  std::span<const std::string> words = arguments.inputs;
  Project project = take_project(words);
  if (words.size() > 1) throw Error(fmt::format("`{}` is one word too many", printable(words[1])));
  return {std::move(project), words.empty() ? std::nullopt : std::optional(words[0])};
}

}  // namespace

int run_instances(Arguments& arguments) {
  const auto [project, id] = operands_of(arguments);
  if (id && !arguments.named.empty()) {
    throw Error(fmt::format("`--{}` is for the list, not one id", arguments.named.begin()->first));
  }
  LoadedProgram loaded(project, {});
  if (id) loaded.load();
  const ir::Program& program = loaded.analysis.program;
  const serve::Snapshot snapshot(store_of(project, arguments.run.data));
  const std::string json = id ? serve::instance_json(program, loaded.entries, *snapshot.journal,
                                                     *id, caller_of(arguments.run))
                              : serve::instances_json(program, *snapshot.journal, arguments.named);
  print(arguments.json ? json + "\n" : (id ? instance_text : list_text)(read_json(json)));
  return 0;
}

int run_history(Arguments& arguments) {
  const auto [project, id] = operands_of(arguments);
  if (id) arguments.named["instance"] = *id;
  const serve::Snapshot snapshot(store_of(project, arguments.run.data));
  const std::string json = serve::history_json(*snapshot.journal, arguments.named);
  const std::string text =
      arguments.json ? json + "\n" : each_of(at(read_json(json), "history"), row_text, "");
  print(text.empty() ? "no calls\n" : text);
  return 0;
}

int run_backup(Arguments& arguments) {
  const auto [project, file] = operands_of(arguments);
  if (!file) throw Error("name the file to write: lockstep backup SOURCE FILE");
  serve::open_existing(store_of(project, arguments.run.data))->back_up(*file);
  const uintmax_t bytes = std::filesystem::file_size(*file);
  print(arguments.json ? fmt::format("{{\"bytes\": {}}}\n", bytes)
                       : fmt::format("wrote {} to {}\n", counted(bytes, "byte"), *file));
  return 0;
}

}  // namespace lockstep
