#include "syntax/characters.h"
#include "syntax/parser.h"

namespace lockstep::syntax {

namespace {

constexpr std::string_view call_form = "a call is written `name(first, second)`";

}  // namespace

Node Parser::operand() {
  const auto nested = nest();
  const size_t start = at_;
  if (at("-") || at("!")) {
    const Node sign = take(Kind::symbol);
    return make(Kind::unary, start, {operand()}, sign.text);
  }
  if (accept("&")) return accept("mut") ? make(Kind::borrow, start, {operand()}) : operand();
  if (at("not") && at_operand(1) && spaced(1) && !peek(1).starts_line) {
    foreign("!");
    ++at_;
    return make(Kind::unary, start, {negated_comparison()}, "!");
  }
  return postfix(start, primary());
}

Node Parser::postfix(size_t start, Node node) {
  while (true) {
    if (accept(".")) {
      node = member(start, node);
    } else if (at_index()) {
      const Setting place(place_, Place::enclosed);
      expect("[", "");
      const Node position = expression();
      leave("]",
            at(":") ? "for a part, write `slice(items, first, end)`" : "an index is one value");
      node = make(Kind::index, start, {node, position});
    } else if (at("?") && !peek().starts_line && !spaced() && place_ != Place::bound) {
      ++at_;
      node = make(Kind::propagate, start, {node});
    } else if (at("(") && !spaced()) {
      throw error("bad_call", span_of(peek()), "only a function can be called", call_form);
    } else {
      return node;
    }
  }
}

bool Parser::at_index() const {
  if (!at("[") || peek().starts_line) return false;
  return !spaced() || (place_ != Place::bound && !at("loop_bound", 1) && previous() != "}");
}

bool Parser::at_arguments() const { return at("(") && !peek().starts_line && !at_next_arm(); }

// Whether the next group is a pattern.
bool Parser::at_next_arm() const {
  return place_ == Place::arm && spaced() && at_any({"->", "if", "|"}, past_group());
}

Node Parser::member(size_t start, const Node& receiver) {
  constexpr std::string_view fix = "write `value.field`, `pair.0` or `value.method()`";
  if (peek().starts_line && !at_operand()) throw error("expected_name", "a field", fix);
  const Node last = at(integer) ? take(Kind::name) : name("a field", fix);
  if (!at_arguments()) return make(Kind::member, start, {receiver, last}, last.text);
  Nodes parts = {last, receiver};
  separated("(", &Parser::argument, parts, call_form);
  return make(Kind::method, start, parts, last.text);
}

Node Parser::argument() {
  if (at(word) && at_any({":", "="}, 1)) {
    throw unsupported(span_of(peek()), "named arguments", "give the values alone, in order");
  }
  return expression();
}

Node Parser::primary() {
  if (at(integer) || at(string) || at(broken) || at("true") || at("false")) return literal();
  if (at(word) && at_operand()) return word_operand();
  if (at("(")) return parenthesized(&Parser::expression, Kind::unit, Kind::tuple);
  if (at("[")) return sequence();
  if (at_string()) return interpolation();
  if (at("{")) {
    // `{}` does nothing as a statement or a result, and after `=` or `??` it was meant as a map.
    const bool is_empty_value = at(close, 1) && (previous() == "=" || previous() == "??");
    if (!is_empty_value && (!at(":", 2) || at(close, 1))) return block();
    throw error("foreign_map", span_of(peek()), "braces alone do not make a map or a record",
                "write `map()`, `map(\"key\", value)`, or a type's name before them");
  }
  throw error("expected_expression", "an expression",
              at_any({"|", "||"}) && !at_operand(2) ? "a lambda is written `x => result`"
              : at("*") && previous() == "*" ? "there is no power operator; multiply in a loop"
              : at("else")                   ? "`else` follows the `}` of an `if`"
                                             : "write a value, such as a name, a number or a call");
}

Node Parser::literal() {
  const Token& token = peek();
  if (at(broken)) return take(Kind::error);
  Node node = take(at(integer) ? Kind::integer : at(string) ? Kind::string : Kind::boolean);
  if (token.kind == string) {
    node.text = keep(tokens_.strings[token.link]);
  } else {
    node.number = token.kind == integer ? tokens_.integers[token.link]
                  : node.text == "true" ? 1
                                        : 0;
  }
  return node;
}

Node Parser::word_operand() {
  const size_t start = at_;
  if (at("if")) return branch();
  if (at("match") && at_operand(1) && !peek(1).starts_line) return match();
  if (at("try") && at("{", 1)) {
    ++at_;
    return make(Kind::attempt, start, {block()});
  }
  if (at("f") && at_string(1) && !spaced(1)) {
    throw error("foreign_word", span_of(peek()), "every string interpolates", "remove the `f`");
  }
  const Node named = name_or_path("a name", call_form);
  if (at_arguments()) return call(start, named);
  if (!at_record(named)) return named;
  Nodes parts = {named};
  separated("{", &Parser::entry, parts, "a record is written `Point { x: 1, y: 2 }`");
  return make(Kind::record, start, parts, named.text);
}

Node Parser::call(size_t start, const Node& callee) {
  Nodes parts;
  parts.reserve(4);
  parts.push_back(callee);
  separated("(", &Parser::argument, parts, call_form);
  const Node node = make(Kind::call, start, parts, callee.text);
  if (callee.text != "transition" || !at("with") || (at("(", 1) && !spaced(1))) return node;
  ++at_;
  return make(Kind::with, start, {node, expression()});
}

bool Parser::at_record(const Node& type) {
  if (!at("{") || peek().starts_line || place_ == Place::bound || at_next_arm()) return false;
  if (place_ != Place::condition) return true;
  if (!is_capital(type.text) || !at(word, 1) || !at(":", 2)) return false;
  error("record_in_condition", type.span, "a record here could be taken for the body",
        "put the record in parentheses");
  return true;
}

Node Parser::entry() {
  const size_t start = at_;
  const Node field = name("a field", "a record is written `Point { x: 1, y: 2 }`");
  if (at("=")) foreign(":");
  const Node value = accept(":") || accept("=") ? expression() : field;
  return make(Kind::entry, start, {field, value}, field.text);
}

// Also of patterns and of types.
Node Parser::parenthesized(Rule rule, Kind empty, Kind tuple) {
  const size_t start = at_;
  Nodes parts;
  separated("(", rule, parts, "close the parenthesis, or put commas between a tuple's parts");
  if (parts.size() == 1 && text_of(tokens_.all[at_ - 2]) != ",") return parts[0];
  return make(parts.empty() ? empty : tuple, start, parts);
}

Node Parser::sequence() {
  constexpr std::string_view fix = "a list is written `[1, 2]`, and an array `[0; 4]`";
  const size_t start = at_;
  ++at_;
  while (!at_close() && !at_any({",", ";"})) skip();
  const bool repeats = at(";");
  at_ = start;
  if (repeats) return array(Kind::repeat, &Parser::expression, fix);
  Nodes parts;
  separated("[", &Parser::expression, parts, fix);
  return make(Kind::sequence, start, parts);
}

// `[element; length]`
Node Parser::array(Kind kind, Rule rule, std::string_view fix) {
  const size_t start = at_;
  const Setting place(place_, Place::enclosed);
  expect("[", fix);
  const Node element = (this->*rule)();
  expect(";", fix);
  const Node length = expression();
  leave("]", fix);
  return make(kind, start, {element, length});
}

Node Parser::interpolation() {
  constexpr std::string_view fix = "put one expression in the braces, or write `{{` for a brace";
  const size_t start = at_++;
  const Setting place(place_, Place::enclosed);
  Nodes parts;
  while (!at_close()) {
    if (at(string)) {
      parts.push_back(literal());
      continue;
    }
    expect("{", fix);
    parts.push_back(expression());
    leave("}", fix);
  }
  ++at_;
  return make(Kind::interpolation, start, parts);
}

}  // namespace lockstep::syntax
