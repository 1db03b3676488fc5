// Operators, by precedence climbing.
#include <fmt/core.h>

#include "syntax/parser.h"

namespace lockstep::syntax {

// From loosest to tightest.
enum class Parser::Level : uint8_t {
  none,
  implication,
  disjunction,
  conjunction,
  comparison,
  range,
  fallback,
  pipe,
  bit_or,
  bit_xor,
  bit_and,
  shift,
  sum,
  product,
  cast,
};

Node Parser::expression() {
  const size_t start = at_;
  if (!at("=>", at(open) ? past_group() : 1) || !(at(word) || at("("))) return operation();
  const auto nested = nest();
  const Node taken = pattern();
  expect("=>", "a lambda is written `x => result`");
  return make(Kind::lambda, start, {taken, expression()});
}

Node Parser::operation() { return tighter_than(Level::none); }
Node Parser::negated_comparison() { return tighter_than(Level::conjunction); }

Node Parser::range_bound() {
  const Setting place(place_, Place::bound);
  return tighter_than(Level::shift);
}

Node Parser::tighter_than(Level floor) {
  const size_t start = at_;
  Node left = operand();
  while (true) {
    const Level level = operator_level();
    if (level == Level::none) refuse_foreign_operator();
    if (level <= floor) return left;
    if (level == Level::pipe) {
      left = postfix(start, pipe(start, left));
    } else if (level == Level::cast) {
      ++at_;
      // `as u8 < 3` and `as u8 - 1` go on as expressions.
      const Node target = at(word) ? take(Kind::named_type) : type();
      left = make(Kind::cast, start, {left, target});
    } else if (level == Level::comparison || level == Level::range) {
      left = comparison(start, left, level);
    } else {
      Nodes parts = {left};
      while (operator_level() == level) {
        parts.push_back(operator_symbol());
        parts.push_back(tighter_than(level));
      }
      left = make(Kind::binary, start, parts, parts[1].text);
    }
  }
}

// Or a range, which does not chain either.
Node Parser::comparison(size_t start, const Node& left, Level level) {
  const Node sign = operator_symbol();
  const Node right = tighter_than(level);
  if (operator_level() == level) {
    throw error("chained_comparison", span_of(peek()),
                fmt::format("`{}` cannot follow `{}`", text_of(peek()), sign.text),
                "join two comparisons with `&&`, or add parentheses");
  }
  if (level == Level::range) return make_range(start, left, sign, right);
  if (sign.text == "in") return make(Kind::membership, start, {left, right});
  return make(Kind::binary, start, {left, sign, right}, sign.text);
}

Node Parser::make_range(size_t start, const Node& least, const Node& sign, const Node& end) {
  Node node = make(Kind::range, start, {least, end}, sign.text);
  node.number = sign.text == "..<" ? 1 : 0;
  return node;
}

Node Parser::pipe(size_t start, const Node& left) {
  constexpr std::string_view fix = "write `value |> function(arguments)`";
  ++at_;
  Nodes parts = {name_or_path("a function", fix), left};
  if (at_arguments()) separated("(", &Parser::argument, parts, fix);
  return make(Kind::pipe, start, parts, parts[0].text);
}

// Of the next token, if it continues the expression.
Parser::Level Parser::operator_level() const {
  return at(symbol) ? symbol_level() : at(word) ? word_level() : Level::none;
}

Parser::Level Parser::word_level() const {
  if (at("implies")) return Level::implication;
  if (at_any({"and", "or"}) && at_operand(1) && (spaced(1) || !at("(", 1))) {
    return at("or") ? Level::disjunction : Level::conjunction;
  }
  if (peek().starts_line && place_ != Place::enclosed) return Level::none;
  return at("in") ? Level::comparison : at("as") ? Level::cast : Level::none;
}

Parser::Level Parser::symbol_level() const {
  const std::string_view text = text_of(peek());
  const char second = text.size() > 1 ? text[1] : '\0';
  const auto alone = [&](Level level) { return second == '\0' ? level : Level::none; };
  switch (text[0]) {
    case '=':
    case '!': return second == '=' ? Level::comparison : Level::none;
    case '<':
    case '>': return second == text[0] ? Level::shift : Level::comparison;
    case '|':
      return second == '|' ? Level::disjunction : second == '>' ? Level::pipe : Level::bit_or;
    case '&': return second == '&' ? Level::conjunction : Level::bit_and;
    case '^': return Level::bit_xor;
    case '.': return second == '.' ? Level::range : Level::none;
    case '?': return second == '?' ? Level::fallback : Level::none;
    case '+': return alone(Level::sum);
    case '-': return minus_begins_operand() ? Level::none : alone(Level::sum);
    case '*':
      return (peek().starts_line && place_ != Place::enclosed) || at("->", 1)
                 ? Level::none
                 : alone(Level::product);
    case '/':
    case '%': return alone(Level::product);
    default: return Level::none;
  }
}

bool Parser::minus_begins_operand() const {
  const bool clings = spaced() && !spaced(1);
  if (peek().starts_line) return place_ != Place::enclosed || clings;
  if (place_ == Place::arm && at(integer, 1)) {
    return at("->", 2) || (clings && at_any({"..", "..=", "..<", "if", "|", "||"}, 2));
  }
  return clings && place_ == Place::statement && previous() == "}";
}

// Another language's spelling is reported, and read as ours.
Node Parser::operator_symbol() {
  constexpr std::pair<std::string_view, std::string_view> spellings[] = {
      {"and", "&&"}, {"or", "||"}, {"===", "=="}, {"!==", "!="}};
  for (const auto& [theirs, ours] : spellings) {
    if (!at(theirs)) continue;
    foreign(ours);
    Node sign = take(Kind::symbol);
    sign.text = ours;
    return sign;
  }
  return take(Kind::symbol);
}

}  // namespace lockstep::syntax
