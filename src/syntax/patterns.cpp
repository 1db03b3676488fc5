#include "syntax/parser.h"

namespace lockstep::syntax {

namespace {

constexpr std::string_view pattern_form =
    "a pattern is `_`, a name, a literal, a range, a tuple or a case";

}  // namespace

Node Parser::pattern() {
  const auto nested = nest();
  const size_t start = at_;
  const Node first = single_pattern();
  if (!at("|") && !at("||")) return first;
  Nodes parts = {first};
  while (accept("|") || accept("||")) parts.push_back(single_pattern());
  return make(Kind::alternatives, start, parts);
}

Node Parser::single_pattern() {
  const size_t start = at_;
  if (at_keyword("mut")) ++at_;
  if (at("_")) return take(Kind::wildcard);
  if (at("(")) return parenthesized(&Parser::pattern, Kind::unit, Kind::tuple);
  if (at("{")) return with_parts(start, Node());
  if (at("[")) {
    throw unsupported(span_of(peek()), "list patterns", "test `len`, and index the list");
  }
  const Node first = pattern_value();
  if (at_any({"..", "..=", "..<"})) {
    const Node sign = take(Kind::symbol);
    return make_range(start, first, sign, pattern_value());
  }
  if (first.is(Kind::string) && at("+")) {
    throw unsupported(span_since(start), "string prefix patterns, as in HTTP routes",
                      "write `text if starts_with(text, \"prefix\")`");
  }
  const bool is_named = first.is(Kind::name) || first.is(Kind::path);
  return is_named && (at("(") || at("{")) && !peek().starts_line ? with_parts(start, first) : first;
}

Node Parser::pattern_value() {
  const size_t start = at_;
  if (at("-") && (at(integer, 1) || at(broken, 1))) {
    ++at_;
    return make(Kind::unary, start, {literal()}, "-");
  }
  if (at(integer) || at(string) || at(broken) || at("true") || at("false")) return literal();
  if (at_string()) {
    throw error("expected_pattern", span_of(peek()), "a string in a pattern cannot interpolate",
                "compare it in a condition: `text if text == \"...\"`");
  }
  if (!at(word) || !at_operand()) throw error("expected_pattern", "a pattern", pattern_form);
  return name_or_path("a pattern", pattern_form);
}

Node Parser::with_parts(size_t start, const Node& type) {
  const bool is_record = at("{");
  Nodes parts = {type};
  separated(is_record ? "{" : "(", is_record ? &Parser::entry_pattern : &Parser::pattern_or_rest,
            parts, "write `Case(a, b)` or `Case { field, other: 3, .. }`");
  const bool has_rest = parts.size() > 1 && !parts.back();
  if (has_rest) parts.pop_back();
  Node node = make(is_record ? Kind::record_pattern : Kind::case_pattern, start, parts, type.text);
  node.number = has_rest ? 1 : 0;
  return node;
}

bool Parser::accept_rest() {
  if (!accept("..")) return false;
  accept(",");
  if (!at_close()) throw error("expected_symbol", "the pattern's end", "put `..` last");
  return true;
}

Node Parser::pattern_or_rest() { return accept_rest() ? Node() : pattern(); }

Node Parser::entry_pattern() {
  const size_t start = at_;
  if (accept_rest()) return {};
  const Node field = name("a field", "write `Case { field, other: 3, .. }`");
  return make(Kind::entry, start, {field, accept(":") ? pattern() : field}, field.text);
}

}  // namespace lockstep::syntax
