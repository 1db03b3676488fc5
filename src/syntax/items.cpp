#include "syntax/parser.h"

namespace lockstep::syntax {

Node Parser::file() {
  Nodes items;
  members(&Parser::item, items);
  return make(Kind::file, 0, items);
}

Node Parser::item() {
  constexpr std::pair<std::string_view, Rule> rules[] = {
      {"cell", &Parser::cell},         {"data", &Parser::data},
      {"domain", &Parser::domain},     {"const", &Parser::constant},
      {"type", &Parser::alias},        {"opaque", &Parser::opaque},
      {"use", &Parser::use},           {"property", &Parser::property},
      {"assume", &Parser::assumption}, {"system", &Parser::system}};
  if (at_keyword("pub")) ++at_;
  for (const auto& [keyword, rule] : rules) {
    if (at(keyword)) return (this->*rule)();
  }
  if (at("fn")) return function(Kind::function);
  if (at("machine")) return function(Kind::machine);
  if (at("boundary") && at("fn", 1)) return function(Kind::boundary_function);
  if (at("boundary") && at("machine", 1)) return function(Kind::boundary_machine);
  if (accept("boundary")) {
    throw error(
        "expected_symbol", "`fn` or `machine`",
        "declare each outside call, as in `boundary machine Wire::dial(&mut self) -> bool`");
  }
  throw unknown_item();
}

Node Parser::use() {
  constexpr std::string_view fix = "write `use lib::rules` or `use \"rules.lks\"`";
  const size_t start = at_++;
  if (at(string)) {
    const Node path = literal();
    return make(Kind::use_file, start, {}, path.text);
  }
  std::string path(name("a file to use", fix).text);
  while (accept("::")) path.append("/").append(name("a name", fix).text);
  return make(Kind::use_module, start, {}, keep(path));
}

Node Parser::constant() {
  constexpr std::string_view fix = "a constant is written `const LIMIT = 3`";
  const size_t start = at_++;
  const Node declared = name("the constant's name", fix);
  Node stated;
  const Node value = or_error(start, [&] {
    if (accept(":")) stated = type();
    expect("=", fix);
    return expression();
  });
  return make(Kind::constant, start, {declared, stated, value}, declared.text);
}

Node Parser::alias() {
  constexpr std::string_view fix = "write `type Percent = 0..100`, or `data` for a record or a sum";
  const size_t start = at_++;
  const Node declared = name("the type's name", fix);
  const Node meaning = or_error(start, [&] {
    expect("=", fix);
    return type();
  });
  return make(Kind::alias, start, {declared, meaning}, declared.text);
}

Node Parser::opaque() {
  const size_t start = at_++;
  const Node declared = name("the type's name", "write `opaque Digest`");
  return make(Kind::opaque, start, {declared}, declared.text);
}

// Also `cell type`.
Node Parser::data() {
  const size_t start = at_;
  const bool is_cell = at("cell");
  const std::string_view fix = is_cell ? "write `cell type Answer { variants { Yes  No } }`"
                                       : "write `data Point { x: i32; y: i32 }`";
  at_ += is_cell ? 2 : 1;
  Nodes parts = {name("the type's name", fix)};
  try {
    if (at("<")) throw unsupported(span_of(peek()), "generic types", "declare one for each use");
    braced(is_cell ? &Parser::type_member : &Parser::data_member, parts, fix);
  } catch (const Failure&) {
    parts.push_back(recover(start));
  }
  return make(Kind::data, start, parts, parts[0].text);
}

Node Parser::data_member() {
  if (at_keyword("pub")) ++at_;
  if (!at_keyword("case")) return field();
  ++at_;
  return variant();
}

Node Parser::variant() {
  constexpr std::string_view fix = "a case is written `Busy`, `Sent(Int)` or `Paid { by: String }`";
  const size_t start = at_;
  Nodes parts = {name("the name of a case", fix)};
  try {
    if (at("(")) separated("(", &Parser::payload_field, parts, fix);
    if (at("{") && parts.size() == 1) braced(&Parser::field, parts, fix);
  } catch (const Failure&) {
    parts.push_back(recover(start));
  }
  return make(Kind::variant, start, parts, parts[0].text);
}

Node Parser::field() {
  constexpr std::string_view fix = "a field is written `name: Type`, and a case `case Name`";
  const size_t start = at_;
  const Node declared = name("a field", fix);
  expect(":", fix);
  const Node stated = or_error(start, [&] {
    const Node result = type();
    if (at("=")) throw unsupported(span_of(peek()), "default values", "a field starts zeroed");
    return result;
  });
  return make(Kind::field, start, {declared, stated}, declared.text);
}

Node Parser::payload_field() {
  const size_t start = at_;
  Node declared;
  if (at(word) && at(":", 1)) {
    declared = take(Kind::name);
    ++at_;
  }
  return make(Kind::field, start, {declared, type()}, declared.text);
}

Node Parser::domain() {
  constexpr std::string_view fix = "write `domain Point::Visible { self.x >= 0 }`";
  const size_t start = at_++;
  Nodes parts = {name_or_path("the domain's name", fix)};
  try {
    braced(&Parser::expression, parts, fix);
  } catch (const Failure&) {
    parts.push_back(recover(start));
  }
  return make(Kind::domain, start, parts, parts[0].text);
}

Node Parser::property() {
  constexpr std::string_view fix = "write `property name(id: String): always condition`";
  const size_t start = at_++;
  const Node declared = name("the property's name", fix);
  const Node taken = at("(") ? parameters() : make(Kind::list, at_);
  Node under = make(Kind::list, at_);
  const Node form = or_error(start, [&] {
    expect(":", fix);
    const Node result = property_form();
    if (accept("under")) under = names("the name of an assumption", "write `under name, other`");
    return result;
  });
  return make(Kind::property, start, {declared, taken, form, under}, declared.text);
}

Node Parser::property_form() {
  const size_t start = at_;
  const auto of_next = [&](Kind kind) { return make(kind, start, {expression()}); };
  if (at("always") && at("can", 1) && at("reach", 2)) {
    at_ += 3;
    return of_next(Kind::can_reach);
  }
  if (accept("always", "eventually")) return of_next(Kind::always_eventually);
  if (accept("every", "step")) return of_next(Kind::every_step);
  if (accept("when", "idle")) return of_next(Kind::when_idle);
  if (accept("always")) return of_next(Kind::always);
  if (accept("sometimes")) return of_next(Kind::sometimes);
  if (accept("eventually")) return of_next(Kind::eventually);
  if (accept("monotonic")) return make(Kind::monotonic, start, {dotted_name()});
  if (at("never")) {
    throw error("expected_property", span_of(peek()), "there is no `never` property",
                "write `always !(condition)`");
  }
  const Node first = expression();
  if (accept("leads", "to")) return make(Kind::leads_to, start, {first, expression()});
  if ((first.is(Kind::name) || first.is(Kind::path)) && accept("finishes")) {
    return make(Kind::finishes, start, {first});
  }
  throw error("expected_property", span_since(start), "this property does not say when it holds",
              "begin with `always`, `every step`, `sometimes`, `when idle` or `eventually`, or "
              "write `P leads to Q`");
}

Node Parser::assumption() {
  constexpr std::string_view fix =
      "write `assume name: fair handler` or `assume name: always condition`";
  const size_t start = at_++;
  const Node declared = name("the assumption's name", fix);
  const Node taken = at("(") ? parameters() : make(Kind::list, at_);
  const Node form = or_error(start, [&] {
    expect(":", fix);
    const size_t keyword = at_;
    if (accept("always")) return make(Kind::always, keyword, {expression()});
    if (!accept("fair")) throw error("expected_symbol", "`fair` or `always`", fix);
    Nodes calls = {dotted_name()};
    while (accept_comma_before_name()) calls.push_back(dotted_name());
    return make(Kind::fair, keyword, calls);
  });
  return make(Kind::assumption, start, {declared, taken, form}, declared.text);
}

Node Parser::dotted_name() {
  constexpr std::string_view fix = "write a name such as `total` or `Shop.total`";
  const size_t start = at_;
  Node node = name_or_path("a name", fix);
  while (accept(".")) {
    const Node last = at(integer) ? take(Kind::name) : name("a name", fix);
    node = make(Kind::member, start, {node, last}, last.text);
  }
  return node;
}

Node Parser::names(std::string_view what, std::string_view fix) {
  const size_t start = at_;
  Nodes all = {name(what, fix)};
  while (accept_comma_before_name()) all.push_back(name(what, fix));
  return make(Kind::list, start, all);
}

// A comma may instead end the member, before an edge or a keyword.
bool Parser::accept_comma_before_name() {
  if (!at(",") || !at(word, 1) || at("->", 2)) return false;
  ++at_;
  return !at_any({"on", "property", "assume", "final"}) || !at_phrase();
}

}  // namespace lockstep::syntax
