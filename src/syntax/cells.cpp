#include <fmt/core.h>

#include "syntax/parser.h"

namespace lockstep::syntax {

Node Parser::cell() {
  constexpr std::string_view fix = "a cell is written `cell Name { ... }`";
  const size_t start = at_;
  const bool has_sort = at(word, 1) && at(word, 2);
  if (has_sort && at("type", 1)) return data();
  ++at_;
  Kind kind = Kind::cell;
  if (has_sort) {
    const Node sort = take(Kind::name);
    if (sort.text == "test") {
      kind = Kind::test_cell;
    } else if (sort.text == "outside") {
      kind = Kind::outside_cell;
    } else if (sort.text != "agent") {
      throw unsupported(span_since(start), fmt::format("`cell {}` items", sort.text),
                        "write `cell`, `cell agent`, `cell outside`, `cell test` or `cell type`");
    }
  }
  Nodes parts = {name("the cell's name", fix)};
  skip_attributes();
  try {
    braced(kind == Kind::test_cell ? &Parser::test_member : &Parser::cell_member, parts, fix);
  } catch (const Failure&) {
    parts.push_back(recover(start));
  }
  return make(kind, start, parts, parts[0].text);
}

Node Parser::cell_member() {
  const size_t start = at_;
  skip_attributes();
  if (at("on")) return function(Kind::handler);
  if (at_keyword("apply")) {
    Node applier = function(Kind::handler);
    applier.number = 3;
    return applier;
  }
  if (at("state")) return lifecycle();
  if (at("command")) return command();
  if (at("migrate")) return rule();
  if (at("property")) return property();
  if (at("assume")) return assumption();
  if (accept("face")) return braced(&Parser::face_member, "write `face { signal name() }`");
  const bool is_disk = accept("disk");
  if (!is_disk && !accept("memory")) throw unknown_member();
  Nodes parts;
  braced(&Parser::memory_member, parts, "write `memory { counts: Map<String, Int> }`");
  Node memory = make(Kind::memory, start, parts);
  memory.number = is_disk ? 1 : 0;
  return memory;
}

Node Parser::test_member() {
  constexpr std::string_view fix = "a test is written `cell test Name { rules { assert ... } }`";
  expect("rules", fix);
  const Setting inside(body_, Body::test);
  return braced(&Parser::block_member, fix);
}

Node Parser::type_member() {
  constexpr std::string_view fix = "write `variants { Yes  No }`, or use `data` for a record";
  expect("variants", fix);
  return braced(&Parser::variant, fix);
}

Node Parser::face_member() {
  constexpr std::string_view fix =
      "a face holds `signal name(id: String) -> Type` and `promise \"text\"`";
  const size_t start = at_;
  if (at_any({"promise", "given"})) {
    // These are documentation, in any words.
    ++at_;
    if (at_close()) throw error("expected_expression", "some text", fix);
    skip();
    while (!ends_part(start) && !at_any({"signal", "tool", "promise", "given"})) skip();
    return {};
  }
  if (at("await")) {
    throw unsupported(span_of(peek()), "`await` declarations", "declare a `signal`, and call it");
  }
  if (at_any({"reads", "writes", "moves", "calls", "requires", "ensures"})) {
    throw unsupported(span_of(peek()), fmt::format("`{}` clauses on a signal", text_of(peek())),
                      "remove it; a handler states its own conditions with `require`");
  }
  if (!accept("signal") && !accept("tool")) throw error("expected_member", "`signal`", fix);
  const Node declared = name("the signal's name", fix);
  if (!at("(")) throw error("expected_symbol", "`(`", fix);
  const Node taken = parameters();
  const Node result = accept("->") ? type() : Node();
  const Node signal = make(Kind::signal, start, {declared, taken, result}, declared.text);
  skip_attributes();
  if (at_string()) skip();
  skip_attributes();
  return signal;
}

Node Parser::memory_member() {
  constexpr std::string_view fix = "a slot is written `name: Type [persistent]`";
  const size_t start = at_;
  if (at("invariant") && !at(":", 1)) {
    ++at_;
    return make(Kind::invariant, start, {or_error(start, [&] { return expression(); })});
  }
  Nodes parts = {name("a slot or an `invariant`", fix)};
  try {
    expect(":", fix);
    parts.push_back(type());
    if (at("[")) separated("[", &Parser::attribute, parts, fix);
    if (at("=")) throw unsupported(span_of(peek()), "default values", "a slot starts zeroed");
  } catch (const Failure&) {
    const Node unknown = recover(start);
    if (parts.size() == 1) parts.push_back(unknown);
  }
  return make(Kind::slot, start, parts, parts[0].text);
}

Node Parser::attribute() {
  const Node named = name("an attribute", "write `[persistent, consistent]`");
  if (at("(")) skip();
  return named;
}

Node Parser::command() {
  constexpr std::string_view fix = "write `command name(id: String) -> Outcome then handler`";
  const size_t start = at_++;
  const Node declared = name("the command's name", fix);
  if (!at("(")) throw error("expected_symbol", "`(`", fix);
  const Node taken = parameters();
  const Node outcome = accept("->") ? or_error(start, [&] { return type(); }) : Node();
  const Node then = accept("then") ? name("a handler", fix) : Node();
  return make(Kind::command, start, {declared, taken, outcome, then}, declared.text);
}

// A handler whose `number` is 1, or 2 for `migrate a -> b`, which is a rule that returns "b".
Node Parser::rule() {
  if (!at("->", 2)) {
    Node written = function(Kind::handler);
    written.number = 1;
    return written;
  }
  const size_t start = at_++;
  const Node old_name = state_name();
  ++at_;
  Node new_name = state_name();
  new_name.kind = Kind::string;
  const Node id = make(Kind::parameter, start,
                       {Node{.kind = Kind::name, .span = old_name.span, .text = "id"},
                        Node{.kind = Kind::named_type, .span = old_name.span, .text = "String"}},
                       "id");
  const Node nothing = make(Kind::list, start);
  const Node block = make(Kind::block, start, {make(Kind::return_value, start, {new_name})});
  Node renaming =
      make(Kind::handler, start,
           {old_name, make(Kind::list, start, {id}), Node(), nothing, block, nothing, Node()},
           old_name.text);
  renaming.number = 2;
  return renaming;
}

Node Parser::lifecycle() {
  constexpr std::string_view fix = "write `state name { initial: draft  draft -> done }`";
  const size_t start = at_++;
  Nodes parts = {name("the lifecycle's name", fix), Node()};
  try {
    if (accept(":")) parts[1] = type();
    braced(&Parser::lifecycle_member, parts, fix);
  } catch (const Failure&) {
    parts.push_back(recover(start));
  }
  return make(Kind::lifecycle, start, parts, parts[0].text);
}

Node Parser::lifecycle_member() {
  const size_t start = at_;
  if (accept("initial", ":")) return make(Kind::initial, start, {state_name()});
  if (at_keyword("initial") || (at_any({"initial", "final"}) && at_any({"=", ":"}, 1))) {
    const bool is_initial = at("initial");
    throw error("expected_symbol", span_of(peek()), "this is not how to mark a state",
                is_initial ? "write `initial: draft`" : "write `final done, cancelled`");
  }
  if (at_keyword("final")) {
    ++at_;
    const Node states = names("a state", "write `final done, cancelled`");
    return make(Kind::final, start, {states, accept(":") ? type() : Node()});
  }
  return at(word) && at("{", 1) ? state_or_parent() : edges();
}

Node Parser::edges() {
  constexpr std::string_view fix = "an edge is written `from -> to`";
  const size_t start = at_;
  Nodes states = {at("*") ? take(Kind::wildcard) : state_name()};
  if (!at("->") && !at("=>")) throw error("expected_symbol", "`->`", fix);
  while (at("->") || at("=>")) {
    if (at("=>")) foreign("->");
    ++at_;
    // A name on the next line with its own arrow is that of the next edge.
    if (peek().starts_line && peek().column <= tokens_.all[start].column) {
      throw error("expected_name", "a state", fix);
    }
    states.push_back(state_name());
  }
  const Node chain = make(Kind::list, start, states);
  Node excepted = make(Kind::list, at_);
  Nodes guards;
  if (at("{")) braced(&Parser::edge_member, guards, fix);
  if (at("except") && !at("->", 1)) {
    const size_t list = ++at_;
    Nodes all;
    separated("[", &Parser::state_name, all, "write `* -> cancelled except [paid, shipped]`");
    excepted = make(Kind::list, list, all);
  }
  if (at("{")) braced(&Parser::edge_member, guards, fix);
  if (at_any({"if", "when", "guard", "["}) && !peek().starts_line && !at("->", 1)) {
    throw error("expected_member", "the next edge",
                "a guard is written `a -> b { guard { condition } }`");
  }
  if (guards.size() > 1 && !guards[0].is(Kind::error) && !guards[1].is(Kind::error)) {
    error("second_guard", guards[1].span, "this edge already has a guard",
          "join the two with `&&`");
  }
  return make(Kind::edges, start, {chain, excepted, guards.empty() ? Node() : guards[0]});
}

Node Parser::edge_member() {
  constexpr std::string_view fix = "a guard is written `a -> b { guard { condition } }`";
  if (at("effect")) {
    throw unsupported(span_of(peek()), "`effect` blocks",
                      "do this in the handler, after `transition`");
  }
  expect("guard", fix);
  expect("{", fix);
  const Node guard = expression();
  accept(";");
  leave("}", "a guard is one condition; join several with `&&`");
  return guard;
}

Node Parser::state_or_parent() {
  const size_t start = at_;
  Nodes parts = {state_name()};
  if (at("->")) {
    throw error("expected_member", "the next state", "write edges outside the parent's braces");
  }
  if (!at("{")) return parts[0];
  const auto nested = nest();
  braced(&Parser::state_or_parent, parts, "a parent state is written `active { packed, loaded }`");
  return make(Kind::parent, start, parts, parts[0].text);
}

Node Parser::state_name() { return name("a state", "a state's name is one word, with no quotes"); }

}  // namespace lockstep::syntax
