// A string that interpolates becomes its opening quote, then text and `{` tokens `}` in any order,
// then its closing quote.
#include <fmt/core.h>

#include <charconv>

#include "syntax/characters.h"
#include "syntax/lexer.h"

namespace lockstep::syntax {

namespace {

constexpr size_t npos = std::string_view::npos;

// The length of the string on one line that `text` begins with, in plain or escaped quotes.
size_t inner_string_length(std::string_view text) {
  const std::string_view quote = text[0] == '"' ? "\"" : "\\\"";
  for (size_t at = quote.size(); at < text.size() && text[at] != '\n'; ++at) {
    if (text.substr(at).starts_with(quote)) return at + quote.size();
    if (text[at] == '"') break;
    if (text[at] == '\\' && !text.substr(at).starts_with("\\\n")) ++at;
  }
  return npos;
}

// Whether `text`, which follows a `{`, may be an expression, unlike `{}` and `{"key": 1}`.
bool may_interpolate(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  if (text.starts_with("\\\"")) {
    const size_t next = text.find_first_not_of(' ', inner_string_length(text));
    return next != npos && text[next] != ':' && text[next] != '"';
  }
  return !text.empty() && (is_letter(first_character(text).code) || is_digit(text[0]) ||
                           std::string_view("([-!").find(text[0]) != npos);
}

// Where the `}` is that ends the interpolation in `text`, or else the `:` or `;` that shows it to
// be plain text, as in `{color: red}`. `npos` if the line has neither.
size_t interpolation_end(std::string_view text) {
  size_t depth = 0;
  for (size_t at = 0; at < text.size() && text[at] != '\n' && depth <= max_nesting; ++at) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with('"') || rest.starts_with("\\\"")) {
      const size_t length = inner_string_length(rest);
      if (length == npos) break;
      at += length - 1;
    } else if (rest.starts_with("::")) {
      ++at;
    } else if (depth == 0 && (rest[0] == '}' || rest[0] == ':' || rest[0] == ';')) {
      return at;
    } else if (rest[0] == '{') {
      ++depth;
    } else if (rest[0] == '}') {
      --depth;
    }
  }
  return npos;
}

}  // namespace

void Lexer::read_string(std::string_view quote) {
  const size_t begin = at_;
  const size_t first = tokens_.all.size();
  at_ += quote.size();
  add(open, begin);
  if (!read_pieces(quote, begin)) {
    if (quote.size() == 3) throw Abandoned();
    // The rest of the line is of no use.
    at_ = line_end();
    tokens_.all.resize(first + 1);
    tokens_.all.back().kind = invalid;
    tokens_.all.back().end = at_;
    return;
  }
  at_ += quote.size();
  if (tokens_.all.size() > first + 2) {
    add(close, at_ - quote.size());
    return;
  }
  // With no interpolation, the quotes and the text are one token.
  const uint32_t link = tokens_.all.back().link;
  tokens_.all.pop_back();
  tokens_.all.back().kind = string;
  tokens_.all.back().end = at_;
  tokens_.all.back().link = link;
}

// Up to the closing quote, of which a lack is reported. It adds at least one token.
bool Lexer::read_pieces(std::string_view quote, size_t begin) {
  const bool is_long = quote.size() == 3;
  size_t piece = at_;
  std::string decoded;
  while (peek() != quote[0] || !rest().starts_with(quote)) {
    const char byte = peek();
    if (byte == '\0' || (byte == '\n' && !is_long)) {
      reporter_.error(
          "unclosed_string", span_since(begin), "this string never ends",
          is_long ? R"(end it with `"""`)" : R"(end it with `"`, or put several lines in `"""`)");
      return false;
    }
    const bool doubled = (byte == '{' || byte == '}') && peek(1) == byte;
    const bool opens = byte == '{' && !doubled && may_interpolate(rest().substr(1));
    const size_t length = opens ? interpolation_end(rest().substr(1)) : 0;
    if (length == npos) {
      reporter_.error("unclosed_interpolation", reporter_.span(at_, at_ + 1),
                      "this `{` begins an interpolation that never ends",
                      "end it with `}`, or write `{{` for a brace");
      return false;
    }
    if (opens && peek(length + 1) == '}') {
      if (!decoded.empty()) add_string(piece, std::exchange(decoded, {}));
      read_interpolation(at_ + length + 1);
      piece = at_;
    } else if (byte == '\\' && !is_long) {
      read_escape(decoded);
    } else {
      decoded += byte;
      at_ += doubled ? 2 : 1;
    }
  }
  if (!decoded.empty() || piece == begin + quote.size()) add_string(piece, std::move(decoded));
  return true;
}

void Lexer::read_escape(std::string& decoded) {
  constexpr std::string_view letters = "nrt\\\"'{}";
  constexpr std::string_view meanings = "\n\r\t\\\"'{}";
  const size_t begin = at_++;
  if (peek() == '\n' || peek() == '\0') return;
  if (const size_t which = letters.find(peek()); which != npos) {
    decoded += meanings[which];
    ++at_;
    return;
  }
  if (rest().starts_with("u{")) {
    const std::string_view digits = rest().substr(2, 7);
    uint32_t code = 0;
    at_ += 2 + (std::from_chars(digits.begin(), digits.end(), code, 16).ptr - digits.begin());
    const bool closed = peek() == '}';
    at_ += closed ? 1 : 0;
    if (closed && code != 0 && code <= 0x10ffff && first_character(to_utf8(code)).length != 0) {
      decoded += to_utf8(code);
      return;
    }
  } else {
    at_ += first_character(rest()).length;
  }
  reporter_.error(
      "bad_escape", span_since(begin), fmt::format("`{}` is no escape", since(begin)),
      R"(write `\\` for a backslash; the others are `\n`, `\r`, `\t`, `\"` and `\u{e9}`)");
}

void Lexer::read_interpolation(size_t last) {
  if (++interpolations_ > max_nesting) reporter_.too_deep(reporter_.span(at_, at_ + 1));
  ++at_;
  add(open, at_ - 1);
  const std::string_view whole = std::exchange(text_, text_.substr(0, last));
  read_tokens();
  text_ = whole;
  ++at_;
  add(close, last);
  --interpolations_;
}

void Lexer::add_string(size_t begin, std::string decoded) {
  add(string, begin, tokens_.strings.size());
  tokens_.strings.push_back(std::move(decoded));
}

}  // namespace lockstep::syntax
