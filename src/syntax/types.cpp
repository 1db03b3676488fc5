#include "syntax/characters.h"
#include "syntax/parser.h"

namespace lockstep::syntax {

Node Parser::type() {
  const auto nested = nest();
  const size_t start = at_;
  const Node plain = plain_type();
  if (!at("?") || peek().starts_line) return plain;
  ++at_;
  return make(Kind::optional_type, start, {plain});
}

Node Parser::plain_type() {
  const size_t start = at_;
  if (at_range_type()) {
    const Node least = range_bound();
    if (!at_any({"..", "..=", "..<"})) {
      if (least.is(Kind::error)) return least;
      throw error("expected_type", span_since(start), "this is a value, not a type",
                  "a range is written `0..10`");
    }
    const Node sign = take(Kind::symbol);
    return make_range(start, least, sign, range_bound());
  }
  if (at("(")) return parenthesized(&Parser::type, Kind::tuple_type, Kind::tuple_type);
  if (at("[")) return array(Kind::array_type, &Parser::type, "write `[T; 4]`, or `List<T>`");
  if (at("&")) {
    throw error("expected_type", span_of(peek()), "only a parameter can be a reference",
                "remove it; values are copied");
  }
  // A name and a colon on the next line are the next field.
  if (!at(word) || (peek().starts_line && at(":", 1))) {
    throw error("expected_type", "a type", "write one such as `Int`, `String` or `List<Int>`");
  }
  return named_type();
}

bool Parser::at_range_type() const {
  if (at(integer) || at(broken) || at("-")) return true;
  if (!at(word) && !at("(")) return false;
  const size_t next = at("(") ? past_group() : at("::", 1) ? 3 : 1;
  return at(symbol, next) && !peek(next).starts_line && !at("->", next + 1) &&
         at_any({"..", "..=", "..<", "+", "-", "*", "/"}, next);
}

Node Parser::named_type() {
  constexpr std::string_view fix = "write `List<Int>` or `Map<String, Int>`";
  const size_t start = at_;
  const Node named = name_or_path("a type", fix);
  if (at("[") && !spaced() && is_capital(text_of(peek(1)))) {
    throw error("expected_symbol", "`<`", fix);
  }
  if (!accept("<")) return make(Kind::named_type, start, {}, named.text);
  Nodes arguments = {type()};
  while (accept(",")) arguments.push_back(type());
  const bool is_half = at(">>") || at(">=");
  if (!is_half) expect(">", fix);
  Node node = make(Kind::named_type, start, arguments, named.text);
  if (is_half) node.span.end = ++tokens_.all[at_].begin;
  return node;
}

}  // namespace lockstep::syntax
