#include "explore/history_replay.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "explore/property_watch.h"
#include "program/codec.h"

namespace lockstep {
namespace {

// Ends the replay at the present row.
struct RowFault {
  HistoryVerdict::Kind kind;
  std::string reason;
};

[[noreturn]] void reject_row(std::string reason) {
  throw RowFault{HistoryVerdict::Kind::illegal, std::move(reason)};
}

const JsonNode& row_field(const JsonNode& object, std::string_view key) {
  const auto found = std::ranges::find(object.items, key, &JsonNode::key);
  if (found == object.items.end()) throw Error(fmt::format("the history lacks a `{}`", key));
  return *found;
}

void expect_recorded(std::string_view what, std::string_view recorded, std::string_view given) {
  if (recorded == given) return;
  reject_row(fmt::format("it records the {} `{}`, but the code gives `{}`", what, recorded, given));
}

// A list of objects, as the values of their `keys`.
std::string recorded_list(const JsonNode& list, std::initializer_list<const char*> keys) {
  std::vector<std::string> values;
  for (const JsonNode& item : list.items) {
    for (const char* key : keys) values.push_back(json_string(row_field(item, key).text));
  }
  return json_list(values);
}

class HistoryRun {
 public:
  HistoryRun(const ir::Program& program, Entries entries)
      : program_(program), invoker_(program, entries), watch_(program, invoker_, store_) {
    for (const ir::FunctionId id : program.functions.ids()) {
      const ir::Function::Caller caller = program.functions[id].caller;
      if (caller == ir::Function::Caller::client || caller == ir::Function::Caller::host) {
        handlers_[full_name(program, id)] = id;
      }
    }
  }

  HistoryVerdict follow(const JsonNode& rows) {
    HistoryVerdict verdict;
    try {
      check_properties({}, {});
      for (const JsonNode& row : rows.items) {
        const std::string& number = row_field(row, "number").text;
        if (number != std::to_string(++verdict.rows)) {
          reject_row(fmt::format("it is missing, and row {} is in its place", number));
        }
        step(row);
      }
    } catch (const RowFault& fault) {
      verdict.kind = fault.kind;
      verdict.reason = fault.reason;
    }
    verdict.checked = watch_.checked;
    verdict.unchecked = watch_.unchecked();
    return verdict;
  }

 private:
  // A handler, and its arguments up to any outcome.
  using Awaited = std::pair<ir::FunctionId, std::string>;

  Datum value_in(const JsonNode& row, const char* key, ir::TypeId type) const {
    const JsonNode& node = row_field(row, key);
    if (type == ir::TypeId::unit && node.kind == JsonNode::Kind::object && node.items.empty()) {
      return {};
    }
    try {
      return parse_json(program_.types, type, node, fmt::format("`{}`", key));
    } catch (const Error& error) {
      reject_row(error.what());
    }
  }

  void step(const JsonNode& row) {
    const std::string& name = row_field(row, "handler").text;
    const auto found = handlers_.find(name);
    if (found == handlers_.end()) reject_row(fmt::format("nobody can call `{}`", name));
    const ir::Function& handler = program_.functions[found->second];
    const Datum arguments = value_in(row, "arguments", handler.parameters);
    if (handler.caller == ir::Function::Caller::host && !settle(found->second, arguments)) {
      const JsonNode& result = row_field(row, "result");
      if (row_field(row, "ending").text == "refused" &&
          row_field(result, "kind").text == "not_pending") {
        return;
      }
      reject_row(fmt::format("no command or deadline awaits `{}` with {}", name,
                             json_text(program_.types, handler.parameters, arguments)));
    }
    const Returned returned = invoke(row, found->second, arguments);
    compare_ending(row, handler, returned);
    carry_out(row, returned.acts);
    exploration::PropertyWatch::Mentioned mentioned;
    for (size_t at = 0; const ir::Field& field : program_.types[handler.parameters].fields) {
      mentioned[field.type].insert(encode(program_.types, field.type, arguments.items[at++]));
    }
    check_properties(returned.writes, std::move(mentioned));
  }

  void check_properties(const Writes& writes, exploration::PropertyWatch::Mentioned mentioned) {
    const std::string broken = watch_.step(writes, std::move(mentioned));
    if (!broken.empty()) throw RowFault{HistoryVerdict::Kind::violation, broken};
  }

  bool settle(ir::FunctionId handler, const Datum& arguments) {
    for (const ir::Command& command : program_.commands) {
      if (command.then == handler &&
          commands_.extract(
              Awaited{handler, encode(program_.types, command.parameters, arguments)})) {
        return true;
      }
    }
    const ir::TypeId parameters = program_.functions[handler].parameters;
    return deadlines_.erase({handler, encode(program_.types, parameters, arguments)}) != 0;
  }

  Datum recorded_answer(const JsonNode& given, const ir::Outside& outside,
                        std::string_view question) const {
    expect_recorded("question", row_field(given, "outside").text, outside.name);
    Datum answer = value_in(given, "answer", outside.answer);
    if (outside.kind != ir::Outside::Kind::random) return answer;
    const Datum range = decode(program_.types, outside.parameters, question);
    if (answer.number < range.items[0].number || answer.number >= range.items[1].number) {
      reject_row("a random number is outside its range");
    }
    return answer;
  }

  Returned invoke(const JsonNode& row, ir::FunctionId handler, const Datum& arguments) {
    const std::vector<JsonNode>& answers = row_field(row, "answers").items;
    size_t used = 0;
    std::optional<std::string> time;
    const auto ask = [&](ir::OutsideId id, std::string_view question) {
      using enum ir::Outside::Kind;
      const ir::Outside& outside = program_.outsides[id];
      if (outside.kind == clock && time) return time;
      Datum answer;
      if (outside.kind == caller_id || outside.kind == caller_role) {
        const JsonNode& caller = row_field(row, "caller");
        answer.text = row_field(caller, outside.kind == caller_id ? "id" : "role").text;
      } else if (used < answers.size()) {
        answer = recorded_answer(answers[used++], outside, question);
      } else {
        reject_row(fmt::format("it records no answer to `{}`", outside.name));
      }
      std::optional bytes = encode(program_.types, outside.answer, answer);
      if (outside.kind == clock) time = bytes;
      return bytes;
    };
    const std::string bytes =
        encode(program_.types, program_.functions[handler].parameters, arguments);
    Returned returned =
        invoker_.invoke({.function = handler, .arguments = bytes, .store = &store_, .ask = ask});
    if (used != answers.size()) reject_row("it records an answer that the code does not ask for");
    return returned;
  }

  void compare_ending(const JsonNode& row, const ir::Function& handler,
                      const Returned& returned) const {
    const std::string& ending = row_field(row, "ending").text;
    if (returned.status == LOCKSTEP_DONE) {
      expect_recorded("ending", ending, "done");
      const ir::Types& types = program_.types;
      expect_recorded(
          "result", json_text(types, handler.result, value_in(row, "result", handler.result)),
          json_text(types, handler.result, decode(types, handler.result, returned.value)));
      return;
    }
    const ir::Check::Kind kind = program_.checks[returned.check].kind;
    const bool is_refused = returned.status == LOCKSTEP_UNMET || is_catchable(kind);
    const bool is_ignored = kind == ir::Check::Kind::ignore;
    expect_recorded("ending", ending, is_refused ? "refused" : is_ignored ? "ignored" : "failed");
    const JsonNode& result = row_field(row, "result");
    expect_recorded("kind", row_field(result, "kind").text, returned.kind);
    expect_recorded("detail", row_field(result, "detail").text, returned.detail);
    if (is_refused || is_ignored) return;
    const std::string words = returned.kind + ": " + returned.detail;
    if (kind == ir::Check::Kind::assumption) reject_row("the outside broke its word: " + words);
    throw RowFault{HistoryVerdict::Kind::violation, "the handler meets a bug: " + words};
  }

  void carry_out(const JsonNode& row, const std::vector<Act>& acts) {
    std::vector<std::string> moves;
    std::vector<std::string> compensations;
    for (const Act& act : acts) {
      if (act.kind == LOCKSTEP_MOVE) {
        const ir::Lifecycle& lifecycle = program_.lifecycles[ir::LifecycleId{act.subject}];
        moves.insert(moves.end(), {json_string(program_.slots[lifecycle.slot].name),
                                   json_string(act.data), json_string(lifecycle.states[act.from]),
                                   json_string(lifecycle.states[act.to])});
      } else if (act.kind == LOCKSTEP_COMPENSATE) {
        compensations.insert(
            compensations.end(),
            {json_string(program_.slots[ir::SlotId{act.subject}].name), json_string(act.data)});
      } else if (act.kind == LOCKSTEP_SCHEDULE) {
        deadlines_.emplace(ir::FunctionId{act.subject}, act.data);
      } else if (act.kind == LOCKSTEP_UNSCHEDULE) {
        deadlines_.erase({ir::FunctionId{act.subject}, act.data});
      } else if (const auto then = program_.commands[ir::CommandId{act.subject}].then) {
        commands_.emplace(*then, act.data);
      }
    }
    expect_recorded("moves",
                    recorded_list(row_field(row, "moves"), {"lifecycle", "id", "from", "to"}),
                    json_list(moves));
    expect_recorded("compensations",
                    recorded_list(row_field(row, "compensations"), {"slot", "reason"}),
                    json_list(compensations));
  }

  const ir::Program& program_;
  Invoker invoker_;
  MemoryStore store_;
  exploration::PropertyWatch watch_;
  std::map<std::string, ir::FunctionId> handlers_;
  std::multiset<Awaited> commands_;
  std::set<Awaited> deadlines_;
};

}  // namespace

HistoryVerdict replay_history(const ir::Program& program, Entries entries,
                              const JsonNode& history) {
  const JsonNode& rows = row_field(history, "history");
  if (rows.kind != JsonNode::Kind::array) throw Error("`history` must be a list of rows");
  return HistoryRun(program, entries).follow(rows);
}

}  // namespace lockstep
