#include <fmt/core.h>

#include "syntax/parser.h"

namespace lockstep::syntax {

namespace {

// The children of a function, and those that a handler adds.
enum Part : uint8_t { declared, taken, result, contract, body, clause_states, otherwise };

std::string_view form_of(Kind kind) {
  switch (kind) {
    case Kind::function: return "a function is written `fn name(a: Int) -> Int { ... }`";
    case Kind::machine: return "a machine is written `machine Type::name(&mut self) { ... }`";
    case Kind::state: return "a state is written `state name(&mut self) { ... }`";
    case Kind::handler: return "a handler is written `on name(id: String) { ... }`";
    default: return "a boundary is written `boundary fn name(a: Int) -> Int`, with no body";
  }
}

}  // namespace

Node Parser::function(Kind kind) {
  const size_t start = at_;
  const bool is_boundary = kind == Kind::boundary_function || kind == Kind::boundary_machine;
  const bool is_member = kind == Kind::handler || kind == Kind::state;
  const Setting inside(body_,
                       kind == Kind::machine || kind == Kind::state ? Body::machine : Body::plain);
  at_ += is_boundary ? 2 : 1;
  const Node named =
      is_member ? name("a name", form_of(kind)) : name_or_path("a name", form_of(kind));
  const Node nothing = make(Kind::list, at_);
  const Node unknown = make(Kind::error, at_);
  Nodes parts = {named, Node(), Node(), nothing, Node()};
  if (kind == Kind::machine) parts.push_back(nothing);
  if (kind == Kind::handler) parts.insert(parts.end(), {nothing, Node()});
  bool has_body = !is_boundary;
  try {
    header(kind, parts);
    if (is_boundary && at("{")) throw error("expected_item", "the next item", form_of(kind));
    if (!is_boundary && !at("{")) throw error("expected_symbol", "`{`", form_of(kind));
  } catch (const Failure&) {
    if (!parts[taken]) parts[taken] = make(Kind::list, start, {unknown});
    if (!parts[result]) parts[result] = unknown;
    has_body = has_body && recover_at_body(start);
    if (!has_body) recover(start);
  }
  if (has_body) parts[body] = kind == Kind::machine ? machine_body(parts.back()) : block();
  // With parameters missing, the body's names would be reported too.
  const bool is_whole = std::ranges::count(parts[taken].children, Kind::error, &Node::kind) == 0;
  if (!is_boundary && !(has_body && is_whole)) parts[body] = unknown;
  return make(kind, start, parts, named.text);
}

void Parser::header(Kind kind, Nodes& parts) {
  if (at("<")) throw unsupported(span_of(peek()), "generic functions", "write one for each type");
  const bool may_omit = kind == Kind::state || kind == Kind::machine;
  if (!at("(") && !may_omit) throw error("expected_symbol", "`(`", form_of(kind));
  parts[taken] = at("(") ? parameters() : make(Kind::list, at_);
  skip_attributes();
  if (at(":") && at(word, 1) && !peek(1).starts_line) {
    foreign("->");
    ++at_;
    parts[result] = type();
  } else if (accept("->")) {
    parts[result] = type();
  }
  if (kind == Kind::handler) {
    if (accept("in")) parts[clause_states] = names("a state", "write `in draft, asked`");
    if (accept("else")) {
      expect("ignore", "write `else ignore \"why\"`");
      const Setting place(place_, Place::condition);
      if (at("{")) throw error("expected_expression", "a reason", "write `else ignore \"why\"`");
      parts[otherwise] = expression();
    }
    skip_attributes();
  }
  parts[contract] = contracts(false);
}

Node Parser::machine_body(Node& states) {
  const size_t start = at_;
  Nodes all;
  braced(&Parser::machine_member, all, form_of(Kind::machine));
  Nodes declared_states;
  Nodes statements;
  for (const Node& each : all) {
    (each.is(Kind::state) ? declared_states : statements).push_back(each);
  }
  states = make(Kind::list, start, declared_states);
  return make(Kind::block, start, statements);
}

Node Parser::machine_member() {
  if (at("pub") && at("state", 1)) ++at_;
  return at_keyword("state") ? function(Kind::state) : block_member();
}

Node Parser::parameters() {
  const size_t start = at_;
  const size_t after = at_ + past_group();
  Nodes all;
  try {
    separated("(", &Parser::parameter, all, "parameters are written `(id: String, count: Int)`");
  } catch (const Failure&) {
    at_ = after;
    all.push_back(make(Kind::error, start));
  }
  return make(Kind::list, start, all);
}

Node Parser::parameter() {
  constexpr std::string_view fix = "a parameter is written `name: Type`";
  const size_t start = at_;
  const auto accept_reference = [&] { return accept("&") && accept("mut"); };
  bool is_mutable = accept_reference();
  if (at_keyword("mut")) ++at_;
  const Node named = name("a parameter", fix);
  Node stated;
  if (accept(":")) {
    is_mutable = accept_reference() || is_mutable;
    stated = type();
  } else if (named.text != "self") {
    if (!at(",") && !at_close()) throw error("expected_symbol", "`:`", fix);
    error("expected_type", named.span, fmt::format("parameter `{}` has no type", named.text), fix);
    stated = make(Kind::error, start);
  }
  if (at("=")) throw unsupported(span_of(peek()), "default values", "pass it at each call");
  Node node = make(Kind::parameter, start, {named, stated}, named.text);
  node.number = is_mutable ? 1 : 0;
  return node;
}

Node Parser::contracts(bool of_loop) {
  const size_t start = at_;
  const Setting place(place_, Place::condition);
  Nodes all;
  while (true) {
    if (accept("decreases")) {
      const size_t first = at_;
      all.push_back(make(Kind::decreases, first, {expression()}));
      if (!accept(";")) accept(",");
    } else if (accept(of_loop ? "invariant" : "requires")) {
      conditions(of_loop ? Kind::invariant : Kind::precondition, all);
    } else if (!of_loop && accept("ensures")) {
      conditions(Kind::postcondition, all);
    } else {
      return make(Kind::list, start, all);
    }
  }
}

void Parser::conditions(Kind kind, Nodes& into) {
  const auto at_end = [&] {
    return at_any({"{", "requires", "ensures", "decreases", "invariant"});
  };
  if (at_end()) throw error("expected_expression", "a condition", "write one, such as `count > 0`");
  while (true) {
    const size_t start = at_;
    into.push_back(make(kind, start, {expression()}));
    if (!accept(",") && !accept(";") && !peek().starts_line) return;
    // A phrase is the item after a boundary, such as `fn next()`.
    if (at_end() || !at_operand() || (at_phrase() && !at_any({"if", "match", "not"}))) return;
  }
}

// Such as `[native]`, which changes nothing.
void Parser::skip_attributes() {
  while (at("[") && at(word, 1)) skip();
}

}  // namespace lockstep::syntax
