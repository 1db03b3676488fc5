#include "syntax/parser.h"

namespace lockstep::syntax {

Node Parser::block() {
  const size_t start = at_;
  Nodes all;
  braced(&Parser::block_member, all, "a block goes in braces");
  return make(Kind::block, start, all);
}

Node Parser::block_member() {
  const size_t start = at_;
  const Node node = statement();
  const Token& last = tokens_.all[at_ - 1];
  if (!peek().starts_line) {
    const bool two_literals =
        (last.kind == string || last.kind == integer) && (at_string() || at(integer));
    const bool leftover =
        (at(symbol) && !at_any({";", "-", "!", ","})) || (at(",") && !peek(1).starts_line);
    if (two_literals || leftover) {
      throw error("expected_statement", "the end of the statement",
                  two_literals ? "put an operator, such as `+`, between the two"
                               : "remove it, or finish the expression");
    }
  } else if (at("-") && spaced(1) && peek().column > tokens_.all[start].column) {
    reporter_.warning("leading_minus", span_of(peek()), "this `-` begins a new statement",
                      "to subtract, move it to the end of the line before");
  }
  return node;
}

Node Parser::statement() {
  if (at(word)) {
    if (const Node node = keyword_statement()) return node;
    refuse_foreign_statement();
  }
  const size_t start = at_;
  const Node target = expression();
  if (!at(symbol) || !at_any({"=", "+=", "-=", "*=", "/=", "%="})) return target;
  const Node sign = take(Kind::symbol);
  return make(Kind::assign, start, {target, expression()}, sign.text);
}

// `none` if the next word begins an expression.
Node Parser::keyword_statement() {
  const size_t start = at_;
  if (at("let")) return let();
  if (at("return")) return return_value();
  if (at("for")) return for_loop();
  if (at("while")) return while_loop();
  if (accept("break")) return make(Kind::break_loop, start);
  if (accept("continue")) return make(Kind::next_turn, start);
  if (at("transition") && body_ == Body::machine) return jump();
  if (at_any({"require", "ensure"}) && at_operand(1)) return require();
  if (at("assert") && at_operand(1)) {
    ++at_;
    return make(Kind::assertion, start, {expression()});
  }
  if (body_ == Body::test && at_any({"assert_fails", "mock"}) && at_operand(1)) {
    return test_statement();
  }
  // In an arm, a phrase may be a name and then the next arm's pattern.
  if (!at_phrase() || (place_ == Place::arm && at("->", 2))) return {};
  if (accept("ignore")) return make(Kind::ignore, start, {expression()});
  if (at("dispatch")) return act(Kind::dispatch);
  if (at("schedule")) return act(Kind::schedule);
  if (at("cancel")) return act(Kind::cancel);
  return {};
}

Node Parser::test_statement() {
  const size_t start = at_;
  if (accept("assert_fails")) {
    const Node call = expression();
    return make(Kind::assert_fails, start, {call, accept("matching") ? expression() : Node()});
  }
  ++at_;
  const Node mocked = name("what to mock", "write `mock think \"answer\"`");
  if (at(".")) {
    throw unsupported(span_since(start), "mocks of a handler", "let the test call the real one");
  }
  const Kind kind = at_keyword("error") && accept("error") ? Kind::mock_error : Kind::mock;
  return make(kind, start, {mocked, expression()}, mocked.text);
}

Node Parser::let() {
  const size_t start = at_++;
  const Node bound = pattern();
  Node stated;
  const Node value = or_error(start, [&] {
    if (accept(":")) stated = type();
    if (stated && !at("=")) return Node();
    expect("=", "a variable is written `let name = value`");
    return expression();
  });
  return make(Kind::let, start, {bound, stated, value});
}

Node Parser::return_value() {
  const size_t start = at_++;
  const bool has_value = peek().starts_line
                             ? at_operand() && peek().column > tokens_.all[start].column
                             : !at_close() && !at_any({";", ","});
  return make(Kind::return_value, start, {has_value ? expression() : Node()});
}

Node Parser::for_loop() {
  constexpr std::string_view fix = "write `for x in items { ... }` or `for i in 0..<n { ... }`";
  const auto nested = nest();
  const size_t start = at_++;
  skip_loop_bound();
  if (at("(") && !at("in", past_group())) throw error("expected_pattern", "a name", fix);
  const Node bound = pattern();
  expect("in", fix);
  const Node subject = condition(fix);
  if (subject.is(Kind::range) && subject.text == "..") {
    error("unclear_range", subject.span, "this loop does not say whether it includes its end",
          "write `..=` to include it, or `..<` to leave it out");
  }
  return make(Kind::for_loop, start, {bound, subject, block()});
}

Node Parser::while_loop() {
  const auto nested = nest();
  const size_t start = at_++;
  skip_loop_bound();
  const Node test = condition("write `while condition { ... }`");
  const Node promises = contracts(true);
  return make(Kind::while_loop, start, {test, promises, block()});
}

// Every loop has the same limit, so a bound of its own changes nothing.
void Parser::skip_loop_bound() {
  if (at("[") && at("loop_bound", 1)) skip();
}

Node Parser::require() {
  constexpr std::string_view fix = "write `require condition else Tag` or `else \"text\"`";
  const size_t start = at_;
  Node tag = take(Kind::name);
  const Node test = expression();
  if (tag.text == "ensure" && !at("else")) return make(Kind::require, start, {test, tag, Node()});
  expect("else", fix);
  tag = at_string() ? Node() : name("a tag or a string", fix);
  const bool has_text = at_string() && (!tag || !peek().starts_line);
  const Node text = has_text ? primary() : Node();
  if (at("(") && !spaced()) throw error("expected_statement", "the end of the statement", fix);
  return make(Kind::require, start, {test, tag, text});
}

Node Parser::act(Kind kind) {
  const std::string_view fix = kind == Kind::dispatch ? "write `dispatch command(arguments)`"
                               : kind == Kind::cancel
                                   ? "write `cancel handler(arguments)`"
                                   : "write `schedule handler(arguments) after 10min`";
  const size_t start = at_++;
  const Node target = name("a name", fix);
  const size_t list = at_;
  Nodes all;
  if (kind == Kind::dispatch || (at("(") && !peek().starts_line)) {
    separated("(", &Parser::argument, all, fix);
  }
  const Node arguments = make(Kind::list, list, all);
  if (kind != Kind::schedule) return make(kind, start, {target, arguments}, target.text);
  expect("after", fix);
  return make(kind, start, {target, arguments, expression()}, target.text);
}

}  // namespace lockstep::syntax
