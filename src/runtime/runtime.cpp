#include "runtime/runtime.h"

#include <fmt/core.h>

#include <array>

#include "base/error.h"
#include "base/text.h"
#include "program/codec.h"
#include "program/json.h"
#include "runtime/migration.h"

namespace lockstep {
namespace {

Reply::Kind ending_of(ir::Check::Kind kind) {
  if (kind == ir::Check::Kind::ignore) return Reply::Kind::ignored;
  return is_catchable(kind) ? Reply::Kind::refused : Reply::Kind::failed;
}

void take_result(const ir::Program& program, Returned& returned, Reply& reply) {
  if (returned.status == LOCKSTEP_DONE) {
    reply.value = std::move(returned.value);
  } else if (returned.status == LOCKSTEP_ASKS) {
    reply.kind = Reply::Kind::asks;
    reply.question = {returned.outside, std::move(returned.value)};
  } else {
    reply.kind = returned.status == LOCKSTEP_UNMET ? Reply::Kind::refused
                                                   : ending_of(program.checks[returned.check].kind);
    reply.check = returned.check;
    reply.cause = std::move(returned.kind);
    reply.detail = std::move(returned.detail);
  }
}

Invocation invocation_of(Submission& call, Reply& reply) {
  return {.function = call.function,
          .arguments = call.arguments,
          .ask =
              [&](ir::OutsideId outside, std::string_view arguments) {
                return call.answers.find({outside, std::string(arguments)});
              },
          .note =
              [&](lockstep_note note, ir::CheckId, std::string_view text) {
                if (note == LOCKSTEP_PRINTED) reply.printed.append(text) += '\n';
              }};
}

}  // namespace

std::string_view name_of(Reply::Kind kind) {
  constexpr std::array endings = {"done", "refused", "ignored", "failed"};
  return endings.at(static_cast<size_t>(kind));
}

std::string result_json(const ir::Program& program, ir::FunctionId handler, const Reply& reply) {
  if (reply.kind != Reply::Kind::done) {
    return fmt::format(R"({{"kind": {}, "detail": {}}})", json_string(reply.cause),
                       json_string(reply.detail));
  }
  const ir::TypeId type = program.functions[handler].result;
  return json_text(program.types, type, decode(program.types, type, reply.value));
}

std::string move_json(const std::string& lifecycle, const std::string& id, const std::string& from,
                      const std::string& to) {
  return fmt::format(R"({{"lifecycle": {}, "id": {}, "from": {}, "to": {}}})",
                     json_string(lifecycle), json_string(id), json_string(from), json_string(to));
}

std::string arguments_json(const ir::Types& types, ir::TypeId parameters, std::string_view bytes) {
  if (types[parameters].fields.empty()) return "{}";
  return json_text(types, parameters, decode(types, parameters, bytes));
}

Reply compute(const ir::Program& program, Entries entries, Submission& call,
              const Answerer& outside) {
  Invoker invoker(program, entries);
  Reply reply;
  Invocation invocation = invocation_of(call, reply);
  Returned returned = invoker.invoke(invocation);
  while (returned.status == LOCKSTEP_JUMPED || returned.status == LOCKSTEP_ASKS) {
    std::optional<std::string> answer = "";
    if (returned.status == LOCKSTEP_ASKS) {
      // A machine is never run again, so it keeps no answers, and its clock goes on.
      Answers answers(program);
      answers.caller = call.answers.caller;
      answers.script = call.answers.script;
      const OutsideCall question{returned.outside, returned.value};
      answer = answers.find(question);
      if (!answer) answer = outside(question);
    }
    invocation.frame = returned.frame;
    invocation.answer = *answer;
    returned = invoker.invoke(invocation);
  }
  take_result(program, returned, reply);
  return reply;
}

Runtime::Runtime(const ir::Program& program, Entries entries, Journal& journal)
    : program_(program),
      journal_(journal),
      invoker_(program, entries),
      reader_(program, journal),
      shape_(shape_of(program)),
      description_(describe(shape_)),
      fingerprint_(fingerprint_of(description_)) {}

std::optional<int64_t> Runtime::find_awaiting(const Submission& call) {
  const ir::Types& types = program_.types;
  const Datum arguments =
      decode(types, program_.functions[call.function].parameters, call.arguments);
  for (const ir::Command& command : program_.commands) {
    if (command.then != call.function) continue;
    // The command's record ends before the outcome.
    const auto id = journal_.find(Pending::Kind::command, stored_name(program_, command),
                                  encode(types, command.parameters, arguments));
    if (id) return id;
  }
  return journal_.find(Pending::Kind::deadline, full_name(program_, call.function), call.arguments);
}

int64_t Runtime::record(const Submission& call, const Reply& reply, const std::vector<Act>& acts) {
  const ir::Types& types = program_.types;
  const ir::Function& handler = program_.functions[call.function];
  const Datum arguments = decode(types, handler.parameters, call.arguments);
  const bool done = reply.kind == Reply::Kind::done;
  std::map<std::string, Mention> instances;
  if (!done && reader_.last_instance) instances[*reader_.last_instance] = Mention::turned_down;
  if (!arguments.items.empty() &&
      types[types[handler.parameters].fields[0].type].kind == ir::Type::Kind::text) {
    instances[arguments.items[0].text] = done ? Mention::done : Mention::turned_down;
  }
  std::vector<std::string> moves;
  std::vector<std::string> compensations;
  for (const Act& act : acts) {
    if (act.kind == LOCKSTEP_MOVE) {
      const ir::Lifecycle& lifecycle = program_.lifecycles[ir::LifecycleId{act.subject}];
      instances[act.data] = Mention::moved;
      moves.push_back(move_json(program_.slots[lifecycle.slot].name, act.data,
                                lifecycle.states[act.from], lifecycle.states[act.to]));
    } else if (act.kind == LOCKSTEP_COMPENSATE) {
      compensations.push_back(fmt::format(R"({{"slot": {}, "reason": {}}})",
                                          json_string(program_.slots[ir::SlotId{act.subject}].name),
                                          json_string(act.data)));
    }
  }
  return journal_.record({.time_ms = call.answers.time_ms,
                          .handler = full_name(program_, call.function),
                          .arguments = arguments_json(types, handler.parameters, call.arguments),
                          .caller = call.answers.caller,
                          .ending = std::string(name_of(reply.kind)),
                          .result = result_json(program_, call.function, reply),
                          .moves = json_list(moves),
                          .compensations = json_list(compensations),
                          .answers = call.answers.json()},
                         instances);
}

std::vector<Pending> Runtime::start(const std::vector<Act>& acts, int64_t time_ms, int64_t origin) {
  std::map<int64_t, Pending> started;
  for (const Act& act : acts) {
    Pending pending{
        .arguments = act.data, .due_ms = time_ms, .origin = origin, .created_ms = time_ms};
    if (act.kind == LOCKSTEP_DISPATCH) {
      pending.name = stored_name(program_, program_.commands[ir::CommandId{act.subject}]);
    } else if (act.kind == LOCKSTEP_SCHEDULE || act.kind == LOCKSTEP_UNSCHEDULE) {
      pending.kind = Pending::Kind::deadline;
      pending.name = full_name(program_, ir::FunctionId{act.subject});
      pending.due_ms += std::clamp<int64_t>(act.delay_ms, 0, INT64_MAX - time_ms);
      if (const auto armed = journal_.find(pending.kind, pending.name, pending.arguments)) {
        journal_.settle(*armed);
        started.erase(*armed);
      }
    }
    if (act.kind != LOCKSTEP_DISPATCH && act.kind != LOCKSTEP_SCHEDULE) continue;
    pending.id = journal_.keep(pending);
    started[pending.id] = pending;
  }
  std::vector<Pending> all;
  all.reserve(started.size());
  for (auto& [id, pending] : started) all.push_back(std::move(pending));
  return all;
}

Returned Runtime::invoke(Submission& call, Reply& reply) {
  call.answers.start_attempt();
  reader_.last_instance.reset();
  Invocation invocation = invocation_of(call, reply);
  invocation.store = &reader_;
  Returned returned = invoker_.invoke(invocation);
  take_result(program_, returned, reply);
  return returned;
}

Reply Runtime::try_out(Submission& call) {
  Reply reply;
  invoke(call, reply);
  return reply;
}

Reply Runtime::step(Submission& call) {
  Reply reply;
  const Returned returned = invoke(call, reply);
  if (reply.kind == Reply::Kind::asks) return reply;
  journal_.write(returned.writes);
  reply.started = start(returned.acts, call.answers.time_ms, record(call, reply, returned.acts));
  return reply;
}

Reply Runtime::apply(Submission& call) {
  if (program_.functions[call.function].caller != ir::Function::Caller::host) return step(call);
  call.answers.caller = {};
  const std::optional<int64_t> awaiting = find_awaiting(call);
  if (!awaiting && !call.again) {
    const Reply reply{
        .kind = Reply::Kind::refused,
        .cause = "not_pending",
        .detail = fmt::format("no command or deadline awaits `{}` with these arguments",
                              program_.functions[call.function].name)};
    call.answers.start_attempt();
    reader_.last_instance.reset();
    record(call, reply, {});
    return reply;
  }
  const Reply reply = step(call);
  // An event that met a bug stays pending, for the mended source.
  if (awaiting && reply.kind != Reply::Kind::failed && reply.kind != Reply::Kind::asks) {
    journal_.settle(*awaiting);
  }
  return reply;
}

Reply Runtime::perform(Submission& call, const Answerer& outside, bool fresh) {
  for (size_t attempts = 0; attempts < max_attempts; ++attempts) {
    Reply reply;
    {
      Transaction transaction(journal_);
      if (fresh) journal_.clear();
      adopt();
      reply = apply(call);
      if (reply.kind != Reply::Kind::asks) {
        transaction.commit();
        return reply;
      }
    }
    call.answers.add(reply.question, outside(reply.question));
  }
  throw Error(fmt::format("the call still had new questions after {}, since its data kept changing",
                          counted(max_attempts, "answer")));
}

}  // namespace lockstep
