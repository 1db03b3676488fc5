// A `system`. Its cells, machines and properties become items of the file, as do its two types.
#include <lockstep/core.h>

#include <algorithm>

#include "syntax/parser.h"

namespace lockstep::syntax {

Node Parser::system() {
  constexpr std::string_view fix = "write `system Name { nodes 3: Role  cell Role { ... } }`";
  const size_t start = at_++;
  Nodes own = {name("the system's name", fix)};
  Nodes members;
  braced(&Parser::system_member, members, fix);
  const auto implied = [&](Kind kind, std::string_view text, const Nodes& parts) {
    Node node = make(kind, start, parts, text);
    node.span = own[0].span;
    return node;
  };
  const auto named = [&](std::string_view text) { return implied(Kind::name, text, {}); };
  const Node number = implied(Kind::named_type, "Int", {});
  Nodes events = {named("Event"),
                  implied(Kind::variant, "reset",
                          {named("reset"), implied(Kind::field, "peer", {named("peer"), number})})};
  events.back().number = LOCKSTEP_RESET;
  Nodes items = {implied(Kind::alias, "Node", {named("Node"), number})};
  for (const Node& member : members) {
    const bool is_own = member.kind >= Kind::setting && member.kind <= Kind::clients;
    (member.is(Kind::variant) ? events : is_own ? own : items).push_back(member);
    if (member.is(Kind::error)) events.push_back(member);
  }
  items.push_back(implied(Kind::data, "Event", events));
  own.insert(own.begin() + 1, items.back());
  items.push_back(make(Kind::system, start, own, own[0].text));
  return make(Kind::list, start, items);
}

Node Parser::system_member() {
  constexpr std::pair<std::string_view, uint32_t> events[] = {{"message", LOCKSTEP_MESSAGE},
                                                              {"request", LOCKSTEP_REQUEST},
                                                              {"record", LOCKSTEP_WRITTEN},
                                                              {"timer", LOCKSTEP_TIMER}};
  const size_t start = at_;
  for (const auto& [keyword, kind] : events) {
    if (!accept(keyword)) continue;
    Node event = variant();
    event.number = kind;
    return event;
  }
  if (accept("reply")) return make(Kind::reply, start, {type()});
  if (accept("clients")) return make(Kind::clients, start, {block()});
  if (accept("setting")) {
    constexpr std::string_view fix = "write `setting writes: 0..10 = 2`";
    const Node declared = name("the setting's name", fix);
    expect(":", fix);
    const Node range = type();
    expect("=", fix);
    return make(Kind::setting, start, {declared, range, expression()}, declared.text);
  }
  if (accept("nodes")) {
    constexpr std::string_view fix = "write `nodes 3: Server, Client`";
    if (!at(integer)) throw error("expected_expression", "a number", fix);
    Nodes parts = {literal()};
    expect(":", fix);
    parts.push_back(name_or_path("a cell or a machine", fix));
    while (accept(",")) parts.push_back(name_or_path("a cell or a machine", fix));
    return make(Kind::roles, start, parts);
  }
  if (at_any({"cell", "machine", "fn", "data", "type", "const", "opaque", "domain", "property",
              "assume"})) {
    return item();
  }
  throw error("expected_member", "a part of a system",
              "begin with `nodes`, `setting`, `message`, `request`, `reply`, `record`, `timer`, "
              "`clients`, `cell`, `machine` or `property`");
}

}  // namespace lockstep::syntax
