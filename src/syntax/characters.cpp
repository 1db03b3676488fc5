#include "syntax/characters.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace lockstep::syntax {
namespace {

bool looks_like_utf16(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) return true;
  if (text.size() < 4) return false;
  const auto zero = [&](size_t at) { return text[at] == '\0'; };
  return zero(0) == zero(2) && zero(1) == zero(3) && zero(0) != zero(1);
}

}  // namespace

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const uint32_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > text.size()) return {};
  char32_t code = lead & (0x7f >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return {};
    code = code << 6 | (byte & 0x3f);
  }
  constexpr char32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  if (code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return {};
  return {code, length};
}

std::string to_utf8(char32_t code) {
  if (code < 0x80) return {static_cast<char>(code)};
  const int length = code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
  std::string bytes(length, '\0');
  for (int at = length - 1; at > 0; --at, code >>= 6) {
    bytes[at] = static_cast<char>(0x80 | (code & 0x3f));
  }
  bytes[0] = static_cast<char>(0xff00 >> length | code);
  return bytes;
}

bool is_wide_letter(char32_t code) {
  constexpr std::pair<char32_t, char32_t> others[] = {
      {0x80, 0xa9},     {0xab, 0xb4},     {0xb6, 0xb9},       {0xbb, 0xbf},
      {0xd7, 0xd7},     {0xf7, 0xf7},     {0x61c, 0x61c},     {0x1680, 0x1680},
      {0x2000, 0x2bff}, {0x2e00, 0x2e7f}, {0x3000, 0x3004},   {0x3008, 0x3020},
      {0xe000, 0xf8ff}, {0xfe00, 0xfe6f}, {0xfeff, 0xff20},   {0xff3b, 0xff40},
      {0xff5b, 0xff65}, {0xffe0, 0xffff}, {0x1f000, 0x1fbff}, {0xe0000, 0x10ffff}};
  return std::ranges::none_of(
      others, [&](const auto& range) { return code >= range.first && code <= range.second; });
}

bool is_wide_space(char32_t code) {
  return code == 0xa0 || (code >= 0x2000 && code <= 0x200b) || code == 0x202f || code == 0x3000 ||
         code == 0xfeff;
}

std::string fix_for_character(char32_t code) {
  constexpr std::pair<std::u32string_view, std::string_view> stand_ins[] = {
      {U"→⟶", "->"}, {U"⇒", "=>"}, {U"≤", "<="},   {U"≥", ">="}, {U"≠", "!="},
      {U"−–—", "-"}, {U"×", "*"},  {U"÷", "/"},    {U"¬~", "!"}, {U"∧", "&&"},
      {U"∨", "||"},  {U"∈", "in"}, {U"，、", ","}, {U"；", ";"}, {U"：", ":"}};
  for (const auto& [codes, plain] : stand_ins) {
    if (codes.find(code) != std::u32string_view::npos) return fmt::format("write `{}`", plain);
  }
  return "remove it, or put it in a string or a comment";
}

void require_text(std::string_view text, Reporter& reporter) {
  if (looks_like_utf16(text)) {
    reporter.error("utf16", reporter.span(0, 0), "this file is UTF-16", "save it as UTF-8");
    throw Abandoned();
  }
  for (size_t at = 0; at < text.size(); ++at) {
    if (static_cast<signed char>(text[at]) > 0) continue;
    const auto [code, length] = first_character(text.substr(at));
    if (code != 0) {
      at += length - 1;
      continue;
    }
    const Span span = reporter.span(at, at + 1);
    if (length == 0) {
      reporter.error("not_utf8", span,
                     fmt::format("byte 0x{:02X} is not UTF-8", static_cast<uint8_t>(text[at])),
                     "save the file as UTF-8");
    } else {
      reporter.error("nul_byte", span, "this file holds a NUL byte",
                     "remove it, or check that this is a source file");
    }
    throw Abandoned();
  }
}

}  // namespace lockstep::syntax
