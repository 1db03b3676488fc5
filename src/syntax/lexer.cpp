#include "syntax/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "syntax/characters.h"

namespace lockstep::syntax {

namespace {

// 0 if `suffix` is no unit of time.
uint64_t milliseconds_in(std::string_view suffix) {
  constexpr std::pair<std::string_view, uint64_t> units[] = {
      {"ms", 1}, {"s", 1000}, {"min", 60'000}, {"h", 3'600'000}, {"d", 86'400'000}};
  for (const auto& [unit, milliseconds] : units) {
    if (suffix == unit) return milliseconds;
  }
  return 0;
}

// 0 if no symbol begins with `first`.
size_t symbol_length(char first, char second, char third) {
  const auto two_if = [&](std::string_view seconds) -> size_t {
    return seconds.find(second) == std::string_view::npos ? 1 : 2;
  };
  switch (first) {
    case ',':
    case ';':
    case '^': return 1;
    case '.': return second == '.' && (third == '=' || third == '<') ? 3 : two_if(".");
    case '=': return second == '=' && third == '=' ? 3 : two_if("=>");
    case '!': return second == '=' && third == '=' ? 3 : two_if("=");
    case '-': return two_if(is_letter(third) || is_digit(third) || third == '(' ? "=>" : "=>-");
    case '+': return two_if("=+");
    case '<': return two_if("=<");
    case '>': return two_if("=>");
    case '|': return two_if("|>");
    case '&': return two_if("&");
    case '?': return two_if("?");
    case ':': return two_if(":");
    case '*':
    case '/':
    case '%': return two_if("=");
    default: return 0;
  }
}

}  // namespace

Tokens tokenize(std::string_view text, Reporter& reporter) {
  require_text(text, reporter);
  Tokens tokens = Lexer(text, reporter).run();
  pair_brackets(text, tokens.all, reporter);
  return tokens;
}

Tokens Lexer::run() && {
  tokens_.all.reserve(text_.size() / 3);
  read_tokens();
  starts_line_ = true;
  line_start_ = at_;
  add(end_of_file, at_);
  return std::move(tokens_);
}

void Lexer::read_tokens() {
  while (at_ < text_.size()) {
    const char byte = text_[at_];
    if (byte == ' ' || byte == '\t' || byte == '\f') {
      ++at_;
    } else if (byte == '\n') {
      line_start_ = ++at_;
      starts_line_ = true;
    } else {
      read_token();
    }
  }
}

void Lexer::read_token() {
  const size_t begin = at_;
  const char byte = peek();
  if (is_digit(byte)) {
    read_number();
  } else if (skip_word(); at_ != begin) {
    add(word, begin);
  } else if (byte == '(' || byte == '[' || byte == '{') {
    ++at_;
    add(open, begin);
  } else if (byte == ')' || byte == ']' || byte == '}') {
    ++at_;
    add(close, begin);
  } else if (byte == '"') {
    read_string(rest().starts_with(R"(""")") ? R"(""")" : "\"");
  } else if (interpolations_ != 0 && rest().starts_with("\\\"")) {
    read_string("\\\"");
  } else if (interpolations_ == 0 && byte == '/' && (peek(1) == '/' || peek(1) == '*')) {
    read_comment();
  } else {
    read_symbol();
  }
}

void Lexer::skip_word() {
  while (true) {
    const char byte = peek();
    if (static_cast<signed char>(byte) >= 0) {
      if (!is_letter(byte) && !is_digit(byte)) return;
      ++at_;
    } else {
      const auto [code, length] = first_character(rest());
      if (!is_letter(code)) return;
      at_ += length;
    }
  }
}

void Lexer::read_comment() {
  const size_t begin = at_;
  if (peek(1) == '/') {
    at_ = line_end();
  } else {
    const size_t last = text_.find("*/", at_ + 2);
    if (last == std::string_view::npos) {
      reporter_.error("unclosed_comment", reporter_.span(begin, begin + 2),
                      "this comment never ends", "end it with `*/`");
      throw Abandoned();
    }
    at_ = last + 2;
    if (const size_t newline = since(begin).rfind('\n'); newline != std::string_view::npos) {
      line_start_ = begin + newline + 1;
      starts_line_ = true;
    }
  }
  tokens_.comments.push_back(span_since(begin));
}

void Lexer::read_number() {
  const size_t begin = at_;
  // In `pair.0.1` there is no fraction.
  const bool is_field = begin >= 2 && text_[begin - 1] == '.' && text_[begin - 2] != '.';
  while (is_digit(peek()) || peek() == '_') ++at_;
  const auto at_exponent = [&] {
    return (peek() | 0x20) == 'e' && is_digit(peek(peek(1) == '-' || peek(1) == '+' ? 2 : 1));
  };
  const bool fraction = !is_field && peek() == '.' && is_digit(peek(1));
  if (!fraction && !at_exponent()) {
    skip_word();
    read_integer(begin);
    return;
  }
  if (fraction) ++at_;
  while (is_digit(peek())) ++at_;
  if (at_exponent()) at_ += 2;
  skip_word();
  reporter_.error("float_literal", span_since(begin), "there are no floating-point numbers",
                  "count in a smaller unit, such as cents or milliseconds");
  add(broken, begin);
}

void Lexer::read_integer(size_t begin) {
  std::string digits(since(begin));
  std::erase(digits, '_');
  const int base = digits.starts_with("0x") ? 16 : digits.starts_with("0b") ? 2 : 10;
  const char* const last = digits.data() + digits.size();
  uint64_t value = 0;
  const auto [stop, problem] =
      std::from_chars(digits.data() + (base == 10 ? 0 : 2), last, value, base);
  const std::string_view suffix(stop, last);
  const uint64_t scale = suffix.empty() ? 1 : base == 10 ? milliseconds_in(suffix) : 0;
  if (problem == std::errc::invalid_argument || scale == 0) {
    const bool typed = suffix.starts_with('u') || suffix.starts_with('i');
    reporter_.error("bad_number", span_since(begin), "this is not a number or a duration",
                    typed ? "leave out the type, or add it with `as`, as in `5 as u8`"
                          : "write one like `12`, `0x1f`, `0b101`, `250ms`, `5s`, `10min`, `24h` "
                            "or `7d`");
    add(broken, begin);
  } else if (problem != std::errc() || __builtin_mul_overflow(value, scale, &value)) {
    reporter_.error("number_too_large", span_since(begin), "this number does not fit in 64 bits",
                    "the largest is 18446744073709551615");
    add(broken, begin);
  } else {
    add(integer, begin, tokens_.integers.size());
    tokens_.integers.push_back(value);
  }
}

void Lexer::read_symbol() {
  const size_t length = symbol_length(peek(), peek(1), peek(2));
  if (length == 0) {
    read_other();
  } else {
    at_ += length;
    add(symbol, at_ - length);
  }
}

void Lexer::read_other() {
  const size_t begin = at_;
  const auto [code, length] = first_character(rest());
  const auto number = static_cast<uint32_t>(code);
  at_ += length;
  if (is_wide_space(code)) {
    if (std::exchange(saw_wide_space_, true)) return;
    reporter_.warning(
        "unusual_space", span_since(begin),
        fmt::format("this is {} (U+{:04X}), which is read as a space",
                    code == 0xa0 ? "a non-breaking space" : "an unusual space", number),
        "replace it, and any others in the file, with a plain space");
  } else if (code == '#') {
    reporter_.error("foreign_comment", span_since(begin), "`#` does not begin a comment",
                    "write `//`");
    at_ = line_end();
  } else if (code == '\'' || code == '`') {
    read_foreign_string(since(begin));
    reporter_.error("foreign_quote", span_since(begin), "a string goes in double quotes",
                    "write \"...\"");
    add(broken, begin);
  } else if (code >= U'‘' && code <= U'‟') {
    read_foreign_string("‘’“”\"");
    reporter_.error("curly_quote", span_since(begin), "a curly quote does not begin a string",
                    "write straight double quotes, \"...\"");
    add(broken, begin);
  } else {
    const bool visible = code > 0xa0 ? code < 0x200c || code > 0x206f : code > ' ' && code < 0x7f;
    reporter_.error("bad_character", span_since(begin),
                    visible ? fmt::format("`{}` means nothing here", since(begin))
                            : fmt::format("the character U+{:04X} means nothing here", number),
                    fix_for_character(code));
    add(invalid, begin);
  }
}

// Passes the next of the characters in `closers`, if the line has one.
void Lexer::read_foreign_string(std::string_view closers) {
  for (size_t next = at_; next < text_.size() && text_[next] != '\n';) {
    const std::string_view each = text_.substr(next, first_character(text_.substr(next)).length);
    next += each.size();
    if (closers.find(each) != std::string_view::npos) {
      at_ = next;
      return;
    }
  }
  skip_word();
}

void Lexer::add(Token::Kind kind, size_t begin, size_t link) {
  tokens_.all.push_back({kind, std::exchange(starts_line_, false),
                         static_cast<uint16_t>(std::min<size_t>(begin - line_start_, UINT16_MAX)),
                         static_cast<uint32_t>(begin), static_cast<uint32_t>(at_),
                         static_cast<uint32_t>(link)});
}

}  // namespace lockstep::syntax
