#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "flow/samples.h"

namespace lockstep {

namespace {

constexpr size_t max_columns = 60;
constexpr size_t max_text_bytes = 24;

// A word, and how many values it stands for.
using Words = std::vector<std::pair<std::string, size_t>>;

Words runs(std::span<const Datum> values) {
  std::vector<ir::Integer> numbers;
  for (const Datum& value : values) numbers.push_back(value.number);
  std::ranges::sort(numbers);
  Words words;
  for (size_t first = 0, end = 0; first < numbers.size(); first = end) {
    while (end < numbers.size() && numbers[end] == numbers[first] + (end - first)) ++end;
    if (end - first >= 3) {
      words.emplace_back(fmt::format("{}..{}", numbers[first], numbers[end - 1]), end - first);
    } else {
      end = first + 1;
      words.emplace_back(fmt::format("{}", numbers[first]), 1);
    }
  }
  return words;
}

std::string word_for(const ir::Types& types, ir::TypeId type, const Datum& value) {
  if (types[type].kind == ir::Type::Kind::text && value.text.size() > max_text_bytes) {
    return "a text of " + counted(value.text.size(), "byte");
  }
  if (types[type].kind == ir::Type::Kind::optional) {
    return value.items.empty() ? "()" : word_for(types, types[type].element, value.items[0]);
  }
  if (types[type].kind == ir::Type::Kind::sum && value.items.empty()) {
    return types[type].cases[value.number].name;
  }
  return json_text(types, type, value);
}

}  // namespace

std::string samples_text(const ir::Types& types, ir::TypeId type, std::span<const Datum> values) {
  Words words;
  if (types[type].kind == ir::Type::Kind::integer) {
    words = runs(values);
  } else {
    for (const Datum& value : values.first(std::min(values.size(), max_columns))) {
      words.emplace_back(word_for(types, type, value), 1);
    }
  }
  std::string text;
  size_t left = values.size();
  for (const auto& [word, count] : words) {
    if (text.size() + word.size() > max_columns) break;
    text += (text.empty() ? "" : ", ") + word;
    left -= count;
  }
  if (text.empty()) return counted(left, "value");
  return left == 0 ? text : fmt::format("{} and {} more", text, grouped(left));
}

}  // namespace lockstep
