#include "runtime/answers.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <random>

#include "base/error.h"
#include "base/text.h"
#include "program/codec.h"
#include "program/json.h"

namespace lockstep {
namespace {

using OutsideKind = ir::Outside::Kind;

std::string subject_of(const ir::Outside& outside) {
  return fmt::format("the answer of `{}`", outside.name);
}

Datum boundary_answer(const ir::Program& program, const OutsideCall& question,
                      std::string_view word) {
  const ir::Types& types = program.types;
  const ir::Outside& outside = program.outsides[question.outside];
  const std::vector<ir::Field>& fields = types[outside.answer].fields;
  const bool has_result = !fields.empty() && fields.back().name == "result";
  std::optional<Error> as_whole;
  try {
    if (word.starts_with('{')) return parse_word(types, outside.answer, word, subject_of(outside));
  } catch (const Error& error) {
    as_whole = error;
  }
  Datum answer;
  const Datum arguments = decode(types, outside.parameters, question.arguments);
  const std::vector<ir::Field>& parameters = types[outside.parameters].fields;
  for (size_t at = 0; at + (has_result ? 1 : 0) < fields.size(); ++at) {
    const auto parameter = std::ranges::find(parameters, fields[at].name, &ir::Field::name);
    answer.items.push_back(arguments.items.at(parameter - parameters.begin()));
  }
  try {
    Datum result = parse_word(types, has_result ? fields.back().type : ir::TypeId::unit,
                              word.empty() && !has_result ? "null" : word, subject_of(outside));
    if (has_result) answer.items.push_back(std::move(result));
  } catch (const Error& error) {
    throw Error(as_whole.value_or(error).what());
  }
  return answer;
}

}  // namespace

Answers::Answers(const ir::Program& program)
    : time_ms(std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1)),
      program_(program) {}

std::optional<std::string> Answers::fresh(const OutsideCall& question) const {
  if (auto scripted = script ? script(question) : std::nullopt) return scripted;
  const ir::Outside& outside = program_.outsides[question.outside];
  if (outside.kind == OutsideKind::clock) return encode(program_.types, outside.answer, {time_ms});
  if (outside.kind != OutsideKind::random) return std::nullopt;
  const auto [least, most] = bounds_of(program_, question);
  static thread_local std::random_device chance;
  return encode(program_.types, outside.answer,
                {std::uniform_int_distribution(least, most)(chance)});
}

std::optional<std::string> Answers::find(const OutsideCall& question) {
  const ir::Outside& outside = program_.outsides[question.outside];
  if (outside.kind == OutsideKind::caller_id || outside.kind == OutsideKind::caller_role) {
    return encode(program_.types, outside.answer,
                  {.text = outside.kind == OutsideKind::caller_id ? caller.id : caller.role});
  }
  const auto is_same = [&](const Answer& answer) {
    const ir::Outside& other = program_.outsides[answer.question.outside];
    return other.kind == outside.kind && other.answer == outside.answer &&
           (outside.kind != OutsideKind::boundary || other.name == outside.name) &&
           answer.question.arguments == question.arguments;
  };
  const size_t first = outside.kind == OutsideKind::clock ? 0 : used_;
  const size_t at =
      std::find_if(answers_.begin() + first, answers_.end(), is_same) - answers_.begin();
  if (at < used_) return answers_[at].value;
  if (at == answers_.size()) {
    auto answer = fresh(question);
    if (!answer) return std::nullopt;
    add(question, std::move(*answer));
  }
  std::rotate(answers_.begin() + used_, answers_.begin() + at, answers_.begin() + at + 1);
  return answers_[used_++].value;
}

void Answers::add(const OutsideCall& question, std::string answer) {
  answers_.push_back({question, std::move(answer)});
}

void Answers::start_attempt() { used_ = 0; }

std::string Answers::json() const {
  std::vector<std::string> items;
  for (const Answer& answer : std::span(answers_).first(used_)) {
    const ir::Outside& outside = program_.outsides[answer.question.outside];
    const Datum value = decode(program_.types, outside.answer, answer.value);
    items.push_back(fmt::format(R"({{"outside": {}, "answer": {}}})", json_string(outside.name),
                                json_text(program_.types, outside.answer, value)));
  }
  return json_list(items);
}

std::pair<int64_t, int64_t> bounds_of(const ir::Program& program, const OutsideCall& question) {
  const Datum range =
      decode(program.types, program.outsides[question.outside].parameters, question.arguments);
  return {range.items.at(0).number, range.items.at(1).number - 1};
}

std::string read_answer(const ir::Program& program, const OutsideCall& question,
                        std::string_view word) {
  const ir::Outside& outside = program.outsides[question.outside];
  Datum answer;
  if (outside.kind == OutsideKind::random) {
    const auto [least, most] = bounds_of(program, question);
    answer.number = parse_integer(subject_of(outside), word, least, most);
  } else if (outside.kind == OutsideKind::boundary) {
    answer = boundary_answer(program, question, word);
  } else {
    answer = parse_word(program.types, outside.answer, word, subject_of(outside));
  }
  return encode(program.types, outside.answer, answer);
}

std::string thought(const ir::Program& program, const OutsideCall& question,
                    std::optional<std::string_view> text) {
  const ir::Outside& outside = program.outsides[question.outside];
  Datum answer;
  if (text) {
    answer.items = {parse_word(program.types, program.types[outside.answer].element, *text,
                               subject_of(outside))};
  }
  return encode(program.types, outside.answer, answer);
}

}  // namespace lockstep
