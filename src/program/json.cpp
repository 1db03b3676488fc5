#include "program/json.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace lockstep {
namespace {

using JsonNodeKind = JsonNode::Kind;

// Takes the events of nlohmann's parser.
struct TreeBuilder {
  bool null() { return add(JsonNodeKind::null, "null"); }
  bool boolean(bool value) { return add(JsonNodeKind::boolean, value ? "true" : "false"); }
  bool number_integer(int64_t value) { return add(JsonNodeKind::number, std::to_string(value)); }
  bool number_unsigned(uint64_t value) { return add(JsonNodeKind::number, std::to_string(value)); }
  bool number_float(double, const std::string& digits) { return add(JsonNodeKind::number, digits); }
  bool string(std::string& text) { return add(JsonNodeKind::string, std::move(text)); }
  static bool binary(nlohmann::json::binary_t&) { return false; }
  bool start_object(size_t) { return start(JsonNodeKind::object); }
  bool start_array(size_t) { return start(JsonNodeKind::array); }
  bool end_object() { return end_array(); }

  bool end_array() {
    open.pop_back();
    return true;
  }

  bool key(std::string& name) {
    next_key = std::move(name);
    return true;
  }

  static bool parse_error(size_t, const std::string&, const std::exception& error) {
    const std::string_view words = error.what();
    const size_t start = words.find("] ") + 2;
    throw Error(std::string(words.substr(start, words.find("; last read") - start)));
  }

  bool add(JsonNodeKind kind, std::string text) {
    open.back()->items.push_back({kind, std::move(text), std::exchange(next_key, {})});
    return true;
  }

  bool start(JsonNodeKind kind) {
    if (open.size() > max_json_depth) {
      throw Error(fmt::format("it nests more than {} levels deep", max_json_depth));
    }
    add(kind, {});
    open.push_back(&open.back()->items.back());
    return true;
  }

  std::vector<JsonNode*> open;
  std::string next_key;
};

}  // namespace

JsonNode read_json(std::string_view text) {
  // The parser would take it for the end.
  if (text.find('\0') != std::string_view::npos) throw Error("it holds a zero byte");
  JsonNode root;
  TreeBuilder builder{.open = {&root}};
  CHECK(nlohmann::json::sax_parse(text, &builder));
  return std::move(root.items.front());
}

std::optional<ir::Integer> whole_number(std::string_view digits) {
  const int sign = digits.starts_with('-') ? -1 : 1;
  ir::Integer number = 0;
  for (const char digit : digits.substr(sign < 0 ? 1 : 0)) {
    if (digit < '0' || digit > '9' || __builtin_mul_overflow(number, 10, &number) ||
        __builtin_add_overflow(number, sign * (digit - '0'), &number)) {
      return std::nullopt;
    }
  }
  return number;
}

std::string json_string(std::string_view text) {
  // Most text needs no escape, and a server quotes a dozen for each call.
  const auto is_plain = [](uint8_t byte) {
    return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
  };
  if (!std::ranges::all_of(text, is_plain)) return nlohmann::json(text).dump();
  std::string quoted(text.size() + 2, '"');
  std::ranges::copy(text, quoted.begin() + 1);
  return quoted;
}

std::string json_list(const std::vector<std::string>& items) {
  return fmt::format("[{}]", joined(items));
}

bool is_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](uint8_t byte) { return byte < 0x80; })) return true;
  try {
    return !json_string(text).empty();
  } catch (const nlohmann::json::type_error&) {
    return false;
  }
}

}  // namespace lockstep
