#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "base/text.h"
#include "cli/calls.h"
#include "cli/commands.h"
#include "cli/program.h"
#include "cli/systems.h"
#include "cli/terminal.h"
#include "program/codec.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

void remark(const std::string& line) { fmt::print(stderr, "{}\n", printable(line)); }

// "book("o1", 2)"
std::string text_of(const ir::Types& types, const Pending& pending, ir::TypeId parameters) {
  const Datum arguments = decode(types, parameters, pending.arguments);
  std::vector<std::string> words;
  for (const ir::Field& field : types[parameters].fields) {
    words.push_back(json_text(types, field.type, arguments.items[words.size()]));
  }
  return fmt::format("{}({})", pending.name.substr(pending.name.find('.') + 1), joined(words));
}

void list_started(const ir::Program& program, const Reply& reply, int64_t time_ms) {
  if (reply.started.empty()) return;
  const StoreShape shape = shape_of(program);
  for (const Pending& pending : reply.started) {
    remark(pending.kind == Pending::Kind::command
               ? fmt::format("dispatched {} as command {}",
                             text_of(program.types, pending, shape.commands.at(pending.name)),
                             pending.id)
               : fmt::format("armed {}, due in {} ms",
                             text_of(program.types, pending, shape.deadlines.at(pending.name)),
                             grouped(pending.due_ms - time_ms)));
  }
}

void print_result(const ir::Program& program, const ir::Function& function,
                  std::string_view bytes) {
  const Datum result = decode_front(program.types, function.result, bytes);
  if (function.result != ir::TypeId::unit) {
    print(result_text(program.types, function.result, result) + "\n");
  }
  for (const ir::Local& local : function.locals | std::views::take(function.parameter_count)) {
    if (!local.by_reference) continue;
    const Datum changed = decode_front(program.types, local.type, bytes);
    remark(fmt::format("{} is now {}", local.name, json_text(program.types, local.type, changed)));
  }
}

}  // namespace

int run_check(Arguments& arguments) {
  try {
    const LoadedProgram checked(read_project(arguments.inputs), {});
    print(fmt::format("no errors in {}\n", counted(checked.analysis.sources.size(), "file")));
    return 0;
  } catch (const SourceError& errors) {
    fmt::print(stderr, "error: {}\n", errors.what());
    return 1;
  }
}

int run_run(Arguments& arguments) try {
  const RunOptions& options = arguments.run;
  std::span<const std::string> words = arguments.inputs;
  LoadedProgram loaded(take_project(words), arguments.build);
  refuse_system(loaded);
  const ir::Program& program = loaded.analysis.program;
  Submission call = read_call(program, words);
  call.again = options.again;
  call.answers.caller = caller_of(options);
  size_t used = 0;
  call.answers.script = [&](const OutsideCall& question) -> std::optional<std::string> {
    if (used == options.answers.size()) return std::nullopt;
    return read_answer(program, question, options.answers[used++]);
  };
  const Answerer outside = [&](const OutsideCall& question) {
    return ask_command(loaded.analysis, options.ask, question);
  };
  const fs::path store = store_of(loaded.project, options.data);

  loaded.load();
  const ir::Function& function = program.functions[call.function];
  const Reply reply = function.kind == ir::Function::Kind::handler
                          ? Runtime(program, loaded.entries, *open_sqlite_journal(store))
                                .perform(call, outside, options.fresh)
                          : compute(program, loaded.entries, call, outside);

  if (used < options.answers.size()) {
    remark(fmt::format("warning: the call used {} of {}", used,
                       counted(options.answers.size(), "answer")));
  }
  print(reply.printed);
  if (reply.kind == Reply::Kind::done) {
    list_started(program, reply, call.answers.time_ms);
    print_result(program, function, reply.value);
  } else if (reply.kind == Reply::Kind::ignored) {
    print(fmt::format("ignored: {}\n", printable(reply.detail)));
  } else {
    fmt::print(stderr, "error: {}\n{}", failure_words(reply.cause, reply.detail),
               reply.check ? loaded.analysis.sources.excerpt(program.checks[*reply.check].span)
                           : "  Give --again to deliver it all the same.\n");
    return 1;
  }
  return 0;
} catch (const Exhausted& limit) {
  // There is no search to call incomplete.
  throw Error(limit.what());
}

}  // namespace lockstep
