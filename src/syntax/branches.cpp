// `if`, `match`, and a machine's `transition`.
#include "syntax/parser.h"

namespace lockstep::syntax {

// What stands before a body. If it is broken, the body is still read.
Node Parser::condition(std::string_view fix) {
  const size_t start = at_;
  const Setting place(place_, Place::condition);
  try {
    if (at("{") && !at("{", past_group())) throw error("expected_expression", "an expression", fix);
    const Node node = expression();
    skip_loop_bound();
    if (at("=")) {
      throw error("foreign_symbol", span_of(peek()), "`=` assigns", "to compare, write `==`");
    }
    if (!at_any({"{", "invariant", "decreases"})) throw error("expected_symbol", "`{`", fix);
    return node;
  } catch (const Failure&) {
    if (!recover_at_body(start)) throw;
    return make(Kind::error, start);
  }
}

Node Parser::branch() {
  const size_t start = at_++;
  Nodes parts;
  while (true) {
    if (at("let")) {
      throw unsupported(span_since(start), "`if let` conditions", "use `match`, or `??`");
    }
    parts.push_back(condition("write `if condition { ... }`"));
    parts.push_back(block());
    if (at_any({"elif", "elsif", "elseif"}) && at_operand(1)) {
      foreign("else if");
      ++at_;
    } else if (!accept("else", "if")) {
      break;
    }
  }
  if (accept("else")) parts.push_back(block());
  return make(Kind::branch, start, parts);
}

Node Parser::match() {
  constexpr std::string_view fix = "write `match value { pattern -> result }`";
  const size_t start = at_++;
  Nodes parts = {condition(fix)};
  braced(&Parser::arm, parts, fix);
  return make(Kind::match, start, parts);
}

Node Parser::jump() {
  constexpr std::string_view fix =
      "in a machine, write `transition value { pattern -> state() }` "
      "or `transition { _ -> state() }`";
  const auto nested = nest();
  const size_t start = at_++;
  Nodes parts = {at("{") ? Node() : condition(fix)};
  braced(parts[0] ? &Parser::arm : &Parser::condition_arm, parts, fix);
  return make(Kind::jump, start, parts);
}

Node Parser::arm() {
  const size_t start = at_;
  if (at_keyword("case")) {
    throw error("foreign_word", span_of(peek()), "an arm does not begin with `case`",
                "write `pattern -> result`");
  }
  const Node matched = pattern();
  return finish_arm(start, matched, accept("if") ? operation() : Node());
}

Node Parser::condition_arm() {
  const size_t start = at_;
  if (at("_")) return arm();
  const Node test = operation();
  return finish_arm(start, make(Kind::wildcard, start), test);
}

Node Parser::finish_arm(size_t start, Node pattern, Node test) {
  if (at("=>")) {
    foreign("->");
    ++at_;
  } else {
    expect("->", "an arm is written `pattern -> result`");
  }
  const Setting place(place_, Place::arm);
  const Node body = or_error(start, [&] {
    const size_t first = at_;
    const Node node = statement();
    const bool is_statement = node.kind >= Kind::let && node.kind <= Kind::mock_error;
    return is_statement ? make(Kind::block, first, {node}) : node;
  });
  return make(Kind::arm, start, {pattern, test, body});
}

}  // namespace lockstep::syntax
