#include "schema/scalar.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace lockstep {
namespace {

static_assert(std::endian::native == std::endian::little);

using Wide = __uint128_t;

constexpr size_t wide_bits = 128;
constexpr size_t row_size = 16;
constexpr size_t x87_size = 10;

Wide low_bits(Wide number, size_t width) {
  return width >= wide_bits ? number : number & ((Wide{1} << width) - 1);
}

Wide read_bits(std::string_view bytes, size_t offset, size_t width) {
  Wide number = 0;
  if (offset % 8 == 0) {
    std::memcpy(&number, &bytes[offset / 8], (width + 7) / 8);
    return low_bits(number, width);
  }
  for (size_t bit = offset + width; bit-- > offset;) {
    number = (number << 1U) | ((static_cast<uint8_t>(bytes[bit / 8]) >> (bit % 8)) & 1U);
  }
  return number;
}

Value hexadecimal_row(std::string_view bytes) {
  std::string text = "<";
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (i != 0 && i % 4 == 0) text += ' ';
    text += fmt::format("{:02x}", static_cast<uint8_t>(bytes[i]));
  }
  return Value::symbol(text + ">");
}

// The shortest decimal that reads back as the same number. NaNs differ only in their bits.
template <class Float>
Value shortest_decimal(std::string_view bytes) {
  Float number = 0;
  std::memcpy(&number, bytes.data(), bytes.size());
  if (std::isnan(number)) return Value::symbol("nan" + hexadecimal_row(bytes).text);
  return Value::symbol(fmt::format("{}", number));
}

// The length of the UTF-8 sequence that starts `bytes`, or zero if it is not a valid one.
size_t sequence_length(std::string_view bytes) {
  const auto lead = static_cast<uint8_t>(bytes[0]);
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length == 0) return 1;
  if (length == 1 || length > 4 || length > bytes.size()) return 0;
  uint32_t point = lead & (0x7fU >> length);
  for (const char byte : bytes.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    point = (point << 6U) | (byte & 0x3f);
  }
  const uint32_t least = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x10000;
  const bool surrogate = point >= 0xd800 && point <= 0xdfff;
  return point >= least && point <= 0x10ffff && !surrogate ? length : 0;
}

}  // namespace

Value decode_bytes(std::string_view bytes) {
  if (bytes.size() <= 2 * row_size) return hexadecimal_row(bytes);
  Value rows{.kind = Value::Kind::array};
  for (size_t at = 0; at < bytes.size(); at += row_size) {
    rows.items.push_back(hexadecimal_row(bytes.substr(at, row_size)));
  }
  return rows;
}

Value decode_bits(const Type& type, std::string_view bytes, size_t offset_bits, size_t width_bits) {
  Wide number = read_bits(bytes, offset_bits, width_bits);
  const bool negative = type.is_signed && (number >> (width_bits - 1)) != 0;
  if (negative) number |= ~low_bits(~Wide{0}, width_bits);
  if (type.kind == Type::Kind::boolean && number <= 1) {
    return {.kind = Value::Kind::boolean, .text = number == 1 ? "true" : "false"};
  }
  const auto named = std::ranges::find_if(type.enumerators, [&](const Enumerator& enumerator) {
    return low_bits(enumerator.bits ^ number, type.size * 8) == 0;
  });
  if (named != type.enumerators.end()) return Value::symbol(named->name);
  return {.kind = Value::Kind::integer,
          .text = negative ? fmt::format("-{}", -number) : fmt::format("{}", number)};
}

Value decode_floating(std::string_view bytes) {
  if (bytes.size() == sizeof(float)) return shortest_decimal<float>(bytes);
  if (bytes.size() == sizeof(double)) return shortest_decimal<double>(bytes);
  if (bytes.size() == x87_size && std::numeric_limits<long double>::digits == 64) {
    // With a zero exponent, this format has two spellings of some numbers.
    const bool ambiguous = read_bits(bytes, 63, 16) == 1;
    if (!ambiguous) return shortest_decimal<long double>(bytes);
  }
  return decode_bytes(bytes);
}

Value decode_pointer(std::string_view bytes) {
  if (bytes.find_first_not_of('\0') == std::string_view::npos) return Value::symbol("null");
  if (bytes.size() > sizeof(Wide)) return decode_bytes(bytes);
  return Value::symbol(fmt::format("{:#x}", read_bits(bytes, 0, bytes.size() * 8)));
}

bool is_text(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto lead = static_cast<uint8_t>(bytes[0]);
    const bool space = lead == '\t' || lead == '\n' || lead == '\r';
    const size_t length = sequence_length(bytes);
    if (length == 0 || lead == 0x7f || (lead < ' ' && !space)) return false;
    bytes.remove_prefix(length);
  }
  return true;
}

}  // namespace lockstep
