#include "explore/menu.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "explore/leaves.h"

namespace lockstep::exploration {
namespace {

using OutsideKind = ir::Outside::Kind;

// Of a range of random numbers that is tried whole.
constexpr ir::Integer small_range = 16;

void add_number(const Spread& spread, ir::Integer number, Sampling& sampling) {
  sampling.more_numbers[spread.kinship].insert({number - 1, number, number + 1});
  for (const Spread& part : spread.parts) add_number(part, number, sampling);
}

// A record is told field by field.
void describe_fields(const ir::Types& types, const std::string& name, ir::TypeId type,
                     const std::vector<Datum>& values, std::vector<std::string>& parts) {
  if (types[type].kind != ir::Type::Kind::record) {
    parts.push_back(fmt::format("{}: {}", name, samples_text(types, type, values)));
    return;
  }
  for (size_t index = 0; const ir::Field& field : types[type].fields) {
    std::vector<Datum> distinct;
    for (const Datum& value : values) {
      const Datum& part = value.items[index];
      if (std::ranges::find(distinct, part) == distinct.end()) distinct.push_back(part);
    }
    describe_fields(types, name + "." + field.name, field.type, distinct, parts);
    ++index;
  }
}

void add_bound(ProgramReport& report, std::string words) {
  constexpr size_t most_lines = 60;
  if (std::ranges::count(report.bounds, words) != 0 || report.bounds.size() > most_lines) return;
  report.bounds.push_back(report.bounds.size() < most_lines ? std::move(words)
                                                            : "and more, which --json lists");
}

}  // namespace

Menu::Menu(const Inquiry& inquiry, Sampling sampling)
    : sampling(std::move(sampling)), inquiry_(inquiry), program_(inquiry.program) {
  const Brief& brief = inquiry.target.brief;
  for (const auto& [name, words] : brief.values) {
    std::vector<std::string> known;
    for (const ir::FunctionId id : program_.functions.ids()) {
      const auto& fields = program_.types[program_.functions[id].parameters].fields;
      for (size_t index = 0; index < fields.size(); ++index) {
        if (known.emplace_back(inquiry.name_of(id) + "." + fields[index].name) != name) continue;
        for (const std::string& word : words) {
          add(fields[index].type, parse_word(program_.types, fields[index].type, word, name),
              inquiry.flow.functions[id].parameters[index].spread, true);
        }
      }
    }
    if (std::ranges::count(known, name) == 0) {
      throw Error(fmt::format("{}: {}", brief.place, unknown_name("parameter", name, known)));
    }
  }
}

bool Menu::add_numbers(ir::FunctionId function, std::string_view arguments) {
  const ir::TypeId type = program_.functions[function].parameters;
  return add(type, decode(program_.types, type, arguments),
             all_parameters(inquiry_.flow.functions[function]).spread, false);
}

bool Menu::add(ir::TypeId type, const Datum& datum, const Spread& spread, bool texts_too) {
  bool added = false;
  for_each_leaf(program_.types, type, datum, &spread, [&](const Leaf& leaf) {
    if (leaf.is_integer()) {
      added |= sampling.more_numbers[leaf.kinship].insert(leaf.datum.number).second;
    } else if (leaf.is_text() && texts_too) {
      added |= sampling.more_texts[leaf.kinship].insert(leaf.datum.text).second;
    }
  });
  return added;
}

std::vector<Datum> Menu::sample(const std::string& name, const Sampling& how, ir::TypeId type,
                                const Input& input) {
  Combinations tried = Combinations::all;
  std::vector<Datum> values = samples(program_, inquiry_.flow, how, type, input, &tried);
  if (tried != Combinations::all) thinned_[name] = tried;
  return values;
}

std::vector<std::string> Menu::encoded(ir::TypeId type, const std::vector<Datum>& values) const {
  std::vector<std::string> all;
  all.reserve(values.size());
  for (const Datum& value : values) all.push_back(encode(program_.types, type, value));
  return all;
}

std::vector<std::string> Menu::arguments(ir::FunctionId function) {
  const ir::Function& found = program_.functions[function];
  Input input = all_parameters(inquiry_.flow.functions[function]);
  std::vector<Datum> values = sample(inquiry_.name_of(function), sampling, found.parameters, input);
  const auto& fields = program_.types[found.parameters].fields;
  if (!found.starts_zeroed || fields.empty() || fields[0].name != "self") {
    return encoded(found.parameters, values);
  }
  for (Datum& value : values) value.items[0] = zero_of(program_.types, fields[0].type);
  const std::vector<std::string> all = encoded(found.parameters, values);
  const std::set<std::string> distinct(all.begin(), all.end());
  return {distinct.begin(), distinct.end()};
}

std::vector<Datum> Menu::answers_to(ir::OutsideId outside, const Datum& question) {
  const ir::Outside& asked = program_.outsides[outside];
  const Input& input = inquiry_.flow.answers[outside];
  Sampling how = sampling;
  if (asked.kind == OutsideKind::boundary && !asked.assumed.empty()) {
    // What it ensures often ties the answer to the arguments.
    for_each_leaf(program_.types, asked.parameters, question, nullptr, [&](const Leaf& leaf) {
      if (leaf.is_integer()) add_number(input.spread, leaf.datum.number, how);
    });
  }
  if (asked.kind == OutsideKind::random) {
    const ir::Integer least = question.items[0].number;
    const ir::Integer end = question.items[1].number;
    std::set<ir::Integer> numbers = {least, std::max(least, end - 1)};
    for (ir::Integer each = least; end - least <= small_range && each < end; ++each) {
      numbers.insert(each);
    }
    for (const Datum& value : sample(asked.name, how, asked.answer, input)) {
      if (value.number >= least && value.number < end) numbers.insert(value.number);
    }
    std::vector<Datum> values;
    values.reserve(numbers.size());
    for (const ir::Integer number : numbers) values.push_back({number});
    return values;
  }
  if (asked.kind == OutsideKind::think || asked.kind == OutsideKind::boundary) {
    return sample(asked.name, how, asked.answer, input);
  }
  // One answer serves every place that asks in the same call.
  std::vector<Datum> values;
  for (const ir::OutsideId other : program_.outsides.ids()) {
    if (program_.outsides[other].kind != asked.kind) continue;
    for (Datum& value : sample(asked.name, how, asked.answer, inquiry_.flow.answers[other])) {
      if (value.number >= 0 && std::ranges::count(values, value) == 0) {
        values.push_back(std::move(value));
      }
    }
  }
  return values.empty() ? std::vector<Datum>(1) : values;
}

const std::vector<std::string>& Menu::answers(ir::OutsideId outside, std::string_view arguments) {
  const ir::Outside& asked = program_.outsides[outside];
  const bool varies = asked.kind == OutsideKind::random || !asked.assumed.empty();
  std::vector<std::string>& known = answers_[{outside, std::string(varies ? arguments : "")}];
  if (known.empty()) {
    known = encoded(asked.answer,
                    answers_to(outside, decode(program_.types, asked.parameters, arguments)));
  }
  return known;
}

const std::vector<std::string>& Menu::outcomes(ir::CommandId command) {
  const ir::Command& found = program_.commands[command];
  std::vector<std::string>& known = outcomes_[command];
  if (known.empty()) {
    known = encoded(found.outcome,
                    sample(found.name, sampling, found.outcome, inquiry_.flow.outcomes[command]));
  }
  return known;
}

void Menu::describe(ir::FunctionId function, ProgramReport& report) {
  const ir::Function& found = program_.functions[function];
  const auto& fields = program_.types[found.parameters].fields;
  const std::string& name = inquiry_.name_of(function);
  std::vector<std::string> parts;
  for (size_t index = 0; index < fields.size(); ++index) {
    const Input& input = inquiry_.flow.functions[function].parameters[index];
    const ir::TypeId type = fields[index].type;
    const std::vector<Datum> values = found.starts_zeroed && fields[index].name == "self"
                                          ? std::vector{zero_of(program_.types, type)}
                                          : sample(name, sampling, type, input);
    Value listed = {Value::Kind::array};
    for (const Datum& value : values) listed.items.push_back(value_of(program_.types, type, value));
    report.values.add(name + "." + fields[index].name, std::move(listed));
    if (!input.matters) continue;
    describe_fields(program_.types, fields[index].name, type, values, parts);
  }
  if (found.kind == ir::Function::Kind::handler) {
    for (std::string& part : parts) add_bound(report, std::move(part));
  } else if (!parts.empty()) {
    add_bound(report, fmt::format("`{}` with {}", name, joined(parts, "; ")));
  }
}

void Menu::describe_outside(ProgramReport& report) const {
  const auto list = [&](const std::string& what, ir::TypeId type, const auto& encodings) {
    std::vector<Datum> values;
    values.reserve(encodings.size());
    for (const std::string& bytes : encodings) {
      values.push_back(decode(program_.types, type, bytes));
    }
    const auto& fields = program_.types[type].fields;
    if (fields.size() == 1 && fields[0].name == "result") {
      for (Datum& value : values) value = Datum(value.items[0]);
      type = fields[0].type;
    }
    if (type == ir::TypeId::unit) return;
    add_bound(report, fmt::format("{}: {}", what, samples_text(program_.types, type, values)));
  };
  std::map<ir::OutsideId, std::set<std::string>> given;
  for (const auto& [question, all] : answers_) given[question.first].insert(all.begin(), all.end());
  for (const auto& [outside, all] : given) {
    const ir::Outside& asked = program_.outsides[outside];
    if (!program_.outsides[outside].assumed.empty() || asked.kind != OutsideKind::random) {
      list(fmt::format("`{}` gives", asked.name), asked.answer, all);
    }
  }
  for (const auto& [command, all] : outcomes_) {
    const ir::Command& found = program_.commands[command];
    list(fmt::format("`{}` has the outcomes", found.name), found.outcome, all);
  }
  for (const auto& [name, tried] : thinned_) {
    add_bound(report, fmt::format("`{}` has too many combinations of values, so only {} was tried",
                                  name, tried == Combinations::pairs ? "each pair" : "each value"));
  }
}

}  // namespace lockstep::exploration
