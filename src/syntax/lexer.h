#pragma once

#include "syntax/tokens.h"

namespace lockstep::syntax {

class Lexer {
 public:
  Lexer(std::string_view text, Reporter& reporter) : text_(text), reporter_(reporter) {}

  Tokens run() &&;

 private:
  // lexer.cpp
  void read_tokens();
  void read_token();
  void read_comment();
  void read_number();
  void read_integer(size_t begin);
  void read_symbol();
  void read_other();
  void read_foreign_string(std::string_view closers);
  void skip_word();
  void add(Token::Kind kind, size_t begin, size_t link = 0);

  // strings.cpp
  void read_string(std::string_view quote);
  bool read_pieces(std::string_view quote, size_t begin);
  void read_escape(std::string& decoded);
  void read_interpolation(size_t last);
  void add_string(size_t begin, std::string decoded);

  char peek(size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }
  std::string_view rest() const { return text_.substr(at_); }
  std::string_view since(size_t begin) const { return text_.substr(begin, at_ - begin); }
  Span span_since(size_t begin) const { return reporter_.span(begin, at_); }
  size_t line_end() const { return std::min(text_.find('\n', at_), text_.size()); }

  std::string_view text_;  // Inside an interpolation, it ends where that does.
  Reporter& reporter_;
  Tokens tokens_;
  size_t at_ = 0;
  size_t line_start_ = 0;
  bool starts_line_ = true;
  bool saw_wide_space_ = false;
  uint32_t interpolations_ = 0;  // That enclose `at_`.
};

}  // namespace lockstep::syntax
