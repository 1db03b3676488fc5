#pragma once

#include <optional>
#include <string_view>

#include "schema/layout.h"

namespace lockstep {

// Hexadecimal in memory order, such as `<01020304 05>`. Many bytes become an array of such rows.
Value decode_bytes(std::string_view bytes);

// An integer, boolean or enum that occupies the given bits, which must all be in `bytes`.
Value decode_bits(const Type& type, std::string_view bytes, size_t offset_bits, size_t width_bits);

Value decode_floating(std::string_view bytes);
Value decode_pointer(std::string_view bytes);

// Whether the bytes are UTF-8 with no control characters other than white space.
bool is_text(std::string_view bytes);

}  // namespace lockstep
