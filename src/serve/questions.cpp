#include "serve/questions.h"

#include <fmt/core.h>

#include <algorithm>

#include "program/codec.h"
#include "serve/wire.h"

namespace lockstep::serve {
namespace {

constexpr size_t most_askers = 16;
constexpr size_t crowd = 10'000;

bool is_think(const ir::Outside& outside) { return outside.kind == ir::Outside::Kind::think; }

}  // namespace

ir::TypeId answer_type(const ir::Program& program, const ir::Outside& outside) {
  const ir::Type& answer = program.types[outside.answer];
  if (is_think(outside)) return answer.element;
  if (answer.fields.empty()) return ir::TypeId::unit;
  return answer.fields[0].name == "result" ? answer.fields[0].type : outside.answer;
}

// Ids begin at the time in microseconds, so that a later server does not use them again.
Questions::Questions(const ir::Program& program, const Settings& settings, net::Server& server)
    : program_(program),
      settings_(settings),
      last_id_(-1000 * now_ms()),
      askers_(server, most_askers) {}

void Questions::add(Question question) {
  const int64_t id = --last_id_;
  question.pending = {.id = id,
                      .name = program_.outsides[question.call.outside].name,
                      .due_ms = now_ms(),
                      .created_ms = now_ms()};
  const Question& added = open_[id] = std::move(question);
  if (open_.size() > 2 * crowd) {
    fail(id, "too many questions are open");
  } else if (settings_.ask) {
    ask_command(added);
  }
}

void Questions::ask_command(const Question& question) {
  askers_.add([this, id = question.pending.id, call = question.call,
               end_ms = question.pending.created_ms + settings_.ask_timeout_ms](
                  const std::stop_token& stop) -> std::function<void()> {
    const auto is_unwanted = [&] { return stop.stop_requested() || now_ms() > end_ms; };
    try {
      if (is_unwanted()) return [] {};
      return [this, id, answer = settings_.ask(call, is_unwanted)] { end(id, answer, ""); };
    } catch (const std::exception& error) {
      return [this, id, reason = std::string(error.what())] { fail(id, reason); };
    }
  });
}

Question* Questions::find(int64_t id) {
  const auto found = open_.find(id);
  return found == open_.end() ? nullptr : &found->second;
}

bool Questions::is_crowded() const { return open_.size() >= crowd; }

std::vector<Journal::Due> Questions::due(std::string_view name, uint32_t limit) const {
  std::vector<Journal::Due> found;
  if (settings_.ask) return found;
  for (const auto& [id, question] : open_) {
    if (question.pending.name == name) found.push_back({id, question.pending.due_ms});
  }
  std::ranges::stable_sort(found, {}, &Journal::Due::due_ms);
  if (found.size() > limit) found.resize(limit);
  return found;
}

void Questions::answer(int64_t id, const JsonNode& value) {
  const ir::Outside& outside = program_.outsides[find(id)->call.outside];
  const ir::TypeId type = answer_type(program_, outside);
  Datum answer = read_input([&] { return parse_json(program_.types, type, value, "`outcome`"); });
  if (is_think(outside) || type != outside.answer) answer = {.items = {std::move(answer)}};
  end(id, encode(program_.types, outside.answer, answer), "");
}

void Questions::fail(int64_t id, const std::string& reason) {
  const Question* const question = find(id);
  if (question == nullptr) return;
  const ir::Outside& outside = program_.outsides[question->call.outside];
  if (is_think(outside)) {
    end(id, thought(program_, question->call, std::nullopt), "");
  } else {
    end(id, std::nullopt, fmt::format("`{}` gave no answer: {}", outside.name, reason));
  }
}

void Questions::end(int64_t id, std::optional<std::string> answer, const std::string& reason) {
  if (const auto node = open_.extract(id)) node.mapped().resume(std::move(answer), reason);
}

int64_t Questions::fail_overdue(int64_t time_ms) {
  while (!open_.empty()) {
    const Pending& oldest = open_.begin()->second.pending;
    const int64_t end_ms = oldest.created_ms + settings_.ask_timeout_ms;
    if (end_ms > time_ms) return end_ms;
    fail(oldest.id, fmt::format("{} ms have passed", settings_.ask_timeout_ms));
  }
  return INT64_MAX;
}

void Questions::drop_all() {
  while (!open_.empty()) end(open_.begin()->first, std::nullopt, "");
}

}  // namespace lockstep::serve
