#include "cli/calls.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "program/codec.h"
#include "program/json.h"
#include "project/inputs.h"

namespace lockstep {
namespace {

using ir::Function;

bool can_be_run(const Function& function) {
  return function.kind == Function::Kind::function || function.kind == Function::Kind::machine ||
         function.caller == Function::Caller::client || function.caller == Function::Caller::host;
}

// Those that the command line gives: all but the `self` of a machine that starts zeroed.
std::span<const ir::Field> parameters_of(const ir::Program& program, const Function& function) {
  const std::span<const ir::Field> all = program.types[function.parameters].fields;
  return all.subspan(function.starts_zeroed && !all.empty() && all[0].name == "self" ? 1 : 0);
}

std::string signature_of(const ir::Program& program, ir::FunctionId id) {
  const Function& function = program.functions[id];
  std::vector<std::string> parameters;
  for (const ir::Field& field : parameters_of(program, function)) {
    parameters.push_back(field.name + ": " + name_of(program.types, field.type));
  }
  return fmt::format("{}({})", full_name(program, id), joined(parameters));
}

[[noreturn]] void refuse_name(const ir::Program& program, const std::string& name) {
  constexpr size_t most_shown = 30;
  const bool is_full = name.find('.') != std::string::npos;
  std::vector<std::string> names;
  std::string signatures;
  for (const bool handlers : {true, false}) {
    for (const ir::FunctionId id : program.functions.ids()) {
      const Function& function = program.functions[id];
      if (!can_be_run(function) || (function.kind == Function::Kind::handler) != handlers) continue;
      names.push_back(is_full ? full_name(program, id) : function.name);
      if (names.size() <= most_shown) signatures += "\n  " + signature_of(program, id);
    }
  }
  throw Error((name.empty() ? "name a handler: lockstep run SOURCE HANDLER ARG..."
                            : unknown_name("handler", printable(name), names)) +
              signatures);
}

}  // namespace

Project take_project(std::span<const std::string>& words) {
  size_t count = 1;
  std::error_code ignored;
  while (count < words.size() && is_language(words[count]) &&
         std::filesystem::exists(words[count], ignored)) {
    ++count;
  }
  const Project project = read_project({words.begin(), words.begin() + count});
  words = words.subspan(count);
  return project;
}

Identity caller_of(const RunOptions& options) {
  Identity caller{options.caller.value_or(""), options.role.value_or("")};
  if (!is_utf8(caller.id) || !is_utf8(caller.role)) throw Error("--as and --role need UTF-8 text");
  return caller;
}

std::filesystem::path store_of(const Project& project, const std::optional<std::string>& data) {
  if (data && data->empty()) throw Error("--data needs the name of a folder");
  const std::filesystem::path& source = project.files.front();
  return (data ? std::filesystem::path(*data)
               : source.parent_path() / ".lockstep" / source.stem()) /
         "store.db";
}

ir::FunctionId function_named(const ir::Program& program, const std::string& name) {
  std::vector<ir::FunctionId> found;
  bool is_hidden = false;
  for (const ir::FunctionId id : program.functions.ids()) {
    const Function& function = program.functions[id];
    if (function.name != name && full_name(program, id) != name) continue;
    if (can_be_run(function)) found.push_back(id);
    is_hidden = is_hidden || function.kind == Function::Kind::handler;
  }
  if (found.empty() && is_hidden) {
    throw Error(fmt::format(
        "`{}` cannot be called from outside: it is private, or in an outside cell", name));
  }
  if (found.empty()) refuse_name(program, name);
  const auto is_handler = [&](ir::FunctionId id) {
    return program.functions[id].kind == Function::Kind::handler;
  };
  if (std::ranges::any_of(found, is_handler)) std::erase_if(found, std::not_fn(is_handler));
  if (found.size() > 1) {
    std::string choices;
    for (const ir::FunctionId id : found) choices += "\n  " + signature_of(program, id);
    throw Error(fmt::format("`{}` is ambiguous; name one of these{}", name, choices));
  }
  return found[0];
}

Submission read_call(const ir::Program& program, std::span<const std::string> words) {
  if (words.empty()) refuse_name(program, "");
  const ir::FunctionId id = function_named(program, words[0]);
  const Function& function = program.functions[id];
  const auto parameters = parameters_of(program, function);
  Datum arguments = zero_of(program.types, function.parameters);
  try {
    if (words.size() - 1 != parameters.size()) {
      throw Error(fmt::format("`{}` takes {}, not {}", function.name,
                              counted(parameters.size(), "argument"), words.size() - 1));
    }
    const std::span<Datum> given = std::span(arguments.items).last(parameters.size());
    for (size_t at = 0; at < given.size(); ++at) {
      given[at] = parse_word(program.types, parameters[at].type, words[at + 1],
                             fmt::format("the argument `{}`", parameters[at].name));
    }
  } catch (const Error& error) {
    throw Error(fmt::format("{}\n  {}", error.what(), signature_of(program, id)));
  }
  return {id, encode(program.types, function.parameters, arguments), Answers(program)};
}

std::string ask_command(const Analysis& analysis, const std::optional<std::string>& command,
                        const OutsideCall& question, const std::function<bool()>& is_unwanted) {
  const ir::Program& program = analysis.program;
  const ir::Outside& outside = program.outsides[question.outside];
  if (!command) {
    std::string place = analysis.sources.excerpt(outside.span);
    place.pop_back();
    throw Error(
        fmt::format("the call needs an answer from `{}`; give one with --answer VALUE, or name a "
                    "command for it "
                    "with --ask COMMAND\n{}",
                    outside.name, place));
  }
  const bool thinks = outside.kind == ir::Outside::Kind::think;
  const Datum arguments = decode(program.types, outside.parameters, question.arguments);
  const ir::TypeId wanted = thinks ? program.types[outside.answer].element : outside.answer;
  Finished finished = run_process(
      {.words = {"/bin/sh", "-c", "--", *command},
       .environment = {"LOCKSTEP_OUTSIDE=" + outside.name,
                       "LOCKSTEP_ANSWER_TYPE=" + name_of(program.types, wanted)},
       .input =
           thinks ? result_text(program.types, program.types[outside.parameters].fields.at(0).type,
                                arguments.items.at(0))
           : arguments.items.empty() ? "{}"
                                     : json_text(program.types, outside.parameters, arguments),
       .is_unwanted = is_unwanted});
  fmt::print(stderr, "{}", finished.errors);
  if (finished.output.ends_with('\n')) finished.output.pop_back();
  try {
    if (finished.exit_code != 0) {
      throw Error(fmt::format("the command that answers `{}` ended with status {}", outside.name,
                              finished.exit_code));
    }
    return thinks ? thought(program, question, finished.output)
                  : read_answer(program, question, finished.output);
  } catch (const Error& error) {
    if (!thinks) throw;
    fmt::print(stderr, "warning: {}\n", error.what());
    return thought(program, question, std::nullopt);
  }
}

std::string failure_words(std::string kind, std::string_view detail) {
  // The program's own tags stay as they were written.
  for (const char* own :
       {"invalid_transition", "guard_failed", "wrong_state", "think_failed", "not_pending"}) {
    if (kind == own) std::ranges::replace(kind, '_', ' ');
  }
  return printable(detail.empty() || detail == kind ? kind : fmt::format("{}: {}", kind, detail));
}

}  // namespace lockstep
