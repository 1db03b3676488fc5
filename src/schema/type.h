#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "schema/value.h"

namespace lockstep {

struct Type;

// Null stands for a type that nothing describes. Every function below accepts it, and then speaks
// of plain bytes.
using TypeRef = std::shared_ptr<const Type>;

// Reads any bytes at all, whatever their length. Unequal bytes give unequal values, apart from
// padding.
Value decode(const TypeRef& type, std::string_view bytes);

// What lies at a byte, for a sentence: "field `log[2].term`", "the padding after `role`", "byte 7".
struct Place {
  std::string words;
  bool padding = false;
};
Place locate(const TypeRef& type, size_t offset, uint8_t bits);

// The first padding that is not zero, or the first pointer that is not null. It costs one pass over
// the bytes, and nothing for a type that has neither.
std::optional<Place> find_stray_bits(const TypeRef& type, std::string_view bytes);

}  // namespace lockstep
