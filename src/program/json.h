#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/type.h"

namespace lockstep {

inline constexpr size_t max_json_depth = 1000;

// JSON as it was written: numbers keep all their digits, and objects their repeated keys.
struct JsonNode {
  enum class Kind : uint8_t { null, boolean, number, string, array, object };

  Kind kind = Kind::null;
  std::string text;  // Of anything but an array or an object.
  std::string key;   // Within the parent object.
  std::vector<JsonNode> items;
};

// Throws an Error that says where the text stops being JSON.
JsonNode read_json(std::string_view text);

// Of a number's `text`. Nothing if it has a fraction or an exponent, or needs more than 128 bits.
std::optional<ir::Integer> whole_number(std::string_view digits);

// `text` must be UTF-8.
std::string json_string(std::string_view text);

// Each item is JSON already.
std::string json_list(const std::vector<std::string>& items);

bool is_utf8(std::string_view text);

}  // namespace lockstep
