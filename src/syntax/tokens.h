#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "syntax/reporter.h"

namespace lockstep::syntax {

struct Token {
  enum class Kind : uint8_t {
    word,  // A name or a keyword.
    symbol,
    open,     // A bracket, or the first quote of a string that interpolates.
    close,    // Empty if it was missing, which has been reported.
    stray,    // A closing bracket that closes nothing. It has not been reported.
    integer,  // Or a duration.
    string,   // A whole one, or the text between interpolations.
    broken,   // A literal that has been reported.
    invalid,  // Anything else that has been reported.
    end_of_file,
  };

  Kind kind = Kind::end_of_file;
  bool starts_line = false;
  uint16_t column = 0;  // In bytes from 0, and at most 65,535.
  uint32_t begin = 0;
  uint32_t end = 0;
  uint32_t link = 0;  // The index of an `open`'s `close`, or of a literal's value.
};

using enum Token::Kind;

struct Tokens {
  std::vector<Token> all;  // Brackets nest properly, and the last is `end_of_file`.
  std::vector<uint64_t> integers;
  std::vector<std::string> strings;
  std::vector<Span> comments;
};

// Throws Abandoned.
Tokens tokenize(std::string_view text, Reporter& reporter);

// Links each `open` to its `close`. Where they do not pair up, the indentation says which bracket
// is missing or stray, so that one mistake is one error.
void pair_brackets(std::string_view text, std::vector<Token>& tokens, Reporter& reporter);

}  // namespace lockstep::syntax
