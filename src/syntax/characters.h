#pragma once

#include <string>
#include <string_view>

#include "syntax/reporter.h"

namespace lockstep::syntax {

struct Character {
  char32_t code = 0;
  uint32_t length = 0;  // In bytes. 0 if they are not UTF-8.
};

// Of text that is not empty.
Character first_character(std::string_view text);

std::string to_utf8(char32_t code);

inline bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
inline bool is_capital(std::string_view name) {
  return !name.empty() && name[0] >= 'A' && name[0] <= 'Z';
}

// Whether a name may begin with it. Past ASCII, that is all but spaces, punctuation and symbols.
bool is_wide_letter(char32_t code);
inline bool is_letter(char32_t code) {
  return code < 0x80 ? (code | 0x20) - 'a' < 26 || code == '_' : is_wide_letter(code);
}

bool is_wide_space(char32_t code);

// What to do about a character that means nothing here.
std::string fix_for_character(char32_t code);

// Reports it and throws Abandoned, unless `text` is UTF-8 with no NUL.
void require_text(std::string_view text, Reporter& reporter);

}  // namespace lockstep::syntax
