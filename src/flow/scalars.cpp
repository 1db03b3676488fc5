#include "flow/scalars.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace lockstep::flow {

namespace {

using ir::Integer;

constexpr Integer max_enumerated = 16;
constexpr Integer max_text_length = 100'000;
constexpr size_t max_padded = 8;

uint32_t id_count(const Kinship& kinship, const Sampling& sampling) {
  return std::max(sampling.ids, kinship.is_paired ? 2U : 1U);
}

bool is_declared_range(const ir::Type& type) {
  return type.bits <= 64 && type.most - type.least != (Integer{1} << type.bits) - 1;
}

std::set<Integer> plain_integers(const Kinship& kinship, const Sampling& sampling,
                                 const ir::Type& type) {
  std::set<Integer> all;
  if (type.bits <= 64 && type.most - type.least < max_enumerated) {
    for (Integer number = type.least; number <= type.most; ++number) all.insert(number);
  }
  const Integer zero = std::clamp<Integer>(0, type.least, type.most);
  all.insert({zero, zero + 1});
  if (kinship.compared.empty()) all.insert(zero - 1);
  if (kinship.is_paired) all.insert(zero + 2);
  // So that two can differ beyond the last constant.
  if (kinship.is_paired && !kinship.compared.empty()) all.insert(*kinship.compared.rbegin() + 2);
  if (sampling.extremes || is_declared_range(type)) all.insert({type.least, type.most});
  return all;
}

class Texts {
 public:
  void add(std::string text) {
    if (seen_.insert(text).second) all.push_back(std::move(text));
  }

  template <class Range>
  void add_all(const Range& texts) {
    for (const std::string& text : texts) add(text);
  }

  // Adds the first `count` of `name(0)`, `name(1)`... that are new and not in `taken`.
  template <class Name>
  void invent(size_t count, const std::set<std::string>& taken, const Name& name) {
    const size_t goal = all.size() + count;
    for (size_t index = 0; all.size() < goal; ++index) {
      if (!taken.contains(name(index))) add(name(index));
    }
  }

  // Sees to it that some text that begins with `stem` is shorter than `length`, some as long, and
  // some longer.
  void surround(const std::string& stem, Integer length) {
    for (const Integer wanted : {length - 1, length, length + 1}) {
      if (wanted < characters(stem) || wanted > max_text_length) continue;
      const bool is_there = std::ranges::any_of(all, [&](const std::string& text) {
        return text.starts_with(stem) && (characters(text) <=> length) == (wanted <=> length);
      });
      if (!is_there) add(stem + std::string(wanted - characters(stem), 'x'));
    }
  }

  std::vector<std::string> all;

 private:
  static Integer characters(const std::string& text) {
    return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
  }

  std::set<std::string> seen_;
};

// "a" to "z", and then "a2" and so on.
std::string letter(std::string_view letters, size_t index) {
  const size_t round = index / letters.size();
  return letters[index % letters.size()] + (round == 0 ? "" : std::to_string(round + 1));
}

std::vector<std::string> state_names(const ir::Program& program, const Kinship& kinship) {
  std::vector<std::string> names;
  for (const ir::LifecycleId id : kinship.states) {
    const ir::Lifecycle& lifecycle = program.lifecycles[id];
    names.insert(names.end(), lifecycle.states.begin(), lifecycle.states.end());
    for (const auto& parent : lifecycle.parents) names.push_back(parent.name);
  }
  return names;
}

}  // namespace

std::vector<Integer> integer_samples(const Flow& flow, const Sampling& sampling,
                                     const ir::Type& type, uint32_t number) {
  const Kinship& kinship = flow.kinships[number];
  std::set<Integer> all = kinship.numbers;
  Integer plainest = 0;
  if (kinship.is_id) {
    const Integer count = id_count(kinship, sampling);
    plainest = std::max(type.least, std::min<Integer>(1, type.most - count + 1));
    for (Integer id = plainest; id < plainest + count; ++id) all.insert(id);
  } else {
    all.merge(plain_integers(kinship, sampling, type));
  }
  for (const Integer each : kinship.compared) all.insert({each - 1, each, each + 1});
  if (const auto more = sampling.more_numbers.find(number); more != sampling.more_numbers.end()) {
    all.insert(more->second.begin(), more->second.end());
  }
  std::vector<Integer> kept(all.lower_bound(type.least), all.upper_bound(type.most));
  // Upward from the plainest, and then downward.
  const auto start = std::ranges::lower_bound(kept, plainest);
  std::reverse(kept.begin(), start);
  std::ranges::rotate(kept, start);
  return kept;
}

std::vector<std::string> text_samples(const ir::Program& program, const Flow& flow,
                                      const Sampling& sampling, const ir::Type& type,
                                      uint32_t number) {
  const Kinship& kinship = flow.kinships[number];
  const std::vector<std::string> states = state_names(program, kinship);
  std::set<std::string> taken = kinship.texts;
  taken.insert(states.begin(), states.end());

  Texts texts;
  if (kinship.is_id && kinship.is_numeral) {
    texts.invent(id_count(kinship, sampling), {},
                 [](size_t index) { return std::to_string(index + 1); });
  } else if (kinship.is_id) {
    texts.invent(id_count(kinship, sampling), taken,
                 [](size_t index) { return letter("abcdefghijklmnopqrstuvwxyz", index); });
  } else if (!type.name.empty()) {
    std::string stem = type.name;
    for (char& each : stem) {
      each = static_cast<char>(std::tolower(static_cast<unsigned char>(each)));
    }
    texts.invent(std::max(sampling.ids, 2U), taken,
                 [&](size_t index) { return stem + std::to_string(index + 1); });
  } else {
    texts.add_all(states);
    texts.invent(kinship.is_paired && states.empty() ? 2 : 1, taken,
                 [](size_t index) { return letter("xyz", index); });
  }
  texts.add_all(states);
  texts.add_all(kinship.texts);
  if (kinship.is_parsed || (kinship.is_numeral && !kinship.is_id)) {
    const ir::Type& integer = program.types[ir::TypeId::integer];
    for (const Integer each : integer_samples(flow, sampling, integer, number)) {
      texts.add(fmt::format("{}", each));
    }
  }
  const bool pads = kinship.is_searched && kinship.texts.size() <= max_padded;
  for (const Integer length : kinship.lengths) {
    texts.surround("", length);
    if (!pads) continue;
    for (const std::string& stem : kinship.texts) texts.surround(stem, length);
  }
  if (const auto more = sampling.more_texts.find(number); more != sampling.more_texts.end()) {
    texts.add_all(more->second);
  }
  return std::move(texts.all);
}

}  // namespace lockstep::flow
