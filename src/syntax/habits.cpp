// What people bring from other languages, and what to write instead.
#include <fmt/core.h>

#include "base/text.h"
#include "syntax/characters.h"
#include "syntax/parser.h"

namespace lockstep::syntax {

namespace {

struct Habit {
  std::string_view words;  // With a space on each side of each.
  std::string_view fix;
};

constexpr Habit foreign_items[] = {
    {" def function func fun ", "write `fn name(a: Int) -> Int { ... }`"},
    {" struct class record interface ", "write `data Name { field: Type }`"},
    {" enum ", "write `data Name { case First; case Second }`"},
    {" import from include require mod ", "write `use lib::rules`"},
    {" impl trait ", "write each method as `fn Type::name(&self)`"},
    {" let var static ", "write `const NAME = value`, or keep it in a cell's `memory`"},
    {" on memory state face command ", "put it inside `cell Name { ... }`"},
};

constexpr Habit foreign_members[] = {
    {" def function func fun handler ", "write `on name(id: String) { ... }`"},
    {" fn ", "write `on` for a handler, or move the function out of the cell"},
    {" const type data domain opaque machine boundary use cell ", "move it out of the cell"},
    {" let var invariant ", "put slots and their invariants in `memory { ... }`"},
    {" signal promise tool ", "put it inside `face { ... }`"},
    {" rules ", "put it inside `cell test Name { ... }`"},
};

constexpr Habit unsupported_blocks[] = {
    {" every after ", "arm a deadline in a handler, with `schedule handler(id) after 30s`"},
    {" interior ", "move the inner cells to the top of the file"},
    {" scale cost runtime protocol law ", "remove it"},
    {" skeleton flesh ", "write one `cell`, with its handlers' bodies"},
};

constexpr Habit foreign_statements[] = {
    {" var const auto val ", "write `let`"},
    {" def function func fn ", "declare it outside this block, with `fn` or `on`"},
    {" switch when ", "write `match value { pattern -> result }`"},
    {" throw raise ", "write `fail(\"kind\", \"detail\")`"},
    {" catch except finally ", "write `let r = try { ... }`, and test `r.error`"},
    {" loop do ", "write `while true { ... }`"},
    {" foreach ", "write `for x in items { ... }`"},
    {" await async ", "remove it; a call gives its result"},
    {" requires ensures decreases ", "put a contract before the body's `{`"},
    {" transition ", "in a cell, write `transition(id, \"state\")`; only a machine jumps"},
    {" state ", "a state belongs directly in a machine, and a lifecycle in a cell"},
    {" on ", "a handler belongs directly in a cell"},
    {" assert_fails mock ", "put it in a test's `rules`"},
};

// Empty if there is none.
std::string_view fix_for(std::string_view word, std::span<const Habit> habits) {
  const std::string spaced = fmt::format(" {} ", word);
  for (const Habit& habit : habits) {
    if (habit.words.find(spaced) != std::string_view::npos) return habit.fix;
  }
  return {};
}

// "did you mean `return`?" or "choose from ...".
std::string choices(std::string_view word, const std::vector<std::string>& known) {
  const std::string both = unknown_name("", word.substr(0, 40), known);
  return both.substr(both.rfind("; ") + 2);
}

}  // namespace

void Parser::foreign(std::string_view instead) {
  error("foreign_symbol", span_of(peek()),
        fmt::format("expected `{}`, found `{}`", instead, text_of(peek())),
        fmt::format("write `{}`", instead));
}

Parser::Failure Parser::unsupported(Span span, std::string_view what, std::string_view fix) {
  return error("unsupported_syntax", span, fmt::format("there are no {}", what), fix);
}

Parser::Failure Parser::foreign_word(std::string_view what, std::string_view fix) {
  return error("foreign_word", span_of(peek()),
               fmt::format("`{}` does not begin {}", text_of(peek()), what), fix);
}

Parser::Failure Parser::unknown_item() {
  const std::string_view found = at(word) ? text_of(peek()) : "";
  if (const auto fix = fix_for(found, unsupported_blocks); !fix.empty()) {
    return unsupported(span_of(peek()), fmt::format("`{}` blocks", found), fix);
  }
  if (const auto fix = fix_for(found, foreign_items); !fix.empty()) {
    return foreign_word("an item of a file", fix);
  }
  if (found.empty()) {
    return error("expected_item", "an item", "begin with `cell`, `machine`, `fn` or `data`");
  }
  return error("expected_item", "an item",
               choices(found, {"cell", "machine", "fn", "boundary", "data", "domain", "opaque",
                               "type", "const", "use", "property", "assume"}));
}

Parser::Failure Parser::unknown_member() {
  const std::string_view found = at(word) ? text_of(peek()) : "";
  if (const auto fix = fix_for(found, unsupported_blocks); !fix.empty()) {
    return unsupported(span_of(peek()), fmt::format("`{}` blocks", found), fix);
  }
  if (const auto fix = fix_for(found, foreign_members); !fix.empty()) {
    return foreign_word("a part of a cell", fix);
  }
  if (found.empty()) {
    return error("expected_member", "a part of a cell", "begin with `on`, `state` or `memory`");
  }
  return error("expected_member", "a part of a cell",
               choices(found, {"on", "state", "memory", "face", "command", "property", "assume"}));
}

// At a word that is no keyword of a statement.
void Parser::refuse_foreign_statement() {
  if (at_any({"if", "match", "not", "try", "else", "true", "false"}) || place_ == Place::arm) {
    return;
  }
  const size_t next = at("(", 1) ? peek(1).link + 1 - at_ : 1;
  const bool has_body = at("{", next) && !peek(next).starts_line;
  if (!at_phrase() && !has_body) return;
  const std::string_view found = text_of(peek());
  if (at("emit") || at("signal")) {
    throw unsupported(span_of(peek()), fmt::format("`{}` statements", found),
                      "call the handler, as in `Cell.handler(...)`, or `dispatch` a command");
  }
  if (at("property") && body_ == Body::test) {
    throw unsupported(span_of(peek()), "`property` rules in a test",
                      "state it outside the test, as `property name(n: Int): always condition`");
  }
  if (const auto fix = fix_for(found, foreign_statements); !fix.empty()) {
    throw foreign_word("a statement here", fix);
  }
  if (has_body || (at("f") && !spaced(1))) return;
  const std::string near = choices(found, {"let", "return", "require", "ensure", "assert", "while",
                                           "match", "dispatch", "schedule", "cancel", "ignore"});
  throw error("expected_statement", span_of(peek()),
              fmt::format("`{}` does not begin a statement", found),
              at("=", 2) && is_capital(found) ? "a variable is written `let name: Type = value`"
              : near.starts_with("did")       ? near
                                              : "a call needs parentheses around its arguments");
}

// After an operand, at what is no operator.
void Parser::refuse_foreign_operator() {
  if (peek().starts_line || at(close)) return;
  if (at(invalid)) throw Failure();
  std::string_view fix;
  if (at("++")) fix = "write `+= 1`";
  if (at("--")) fix = "write `-= 1`";
  if (at("?") && place_ != Place::bound) {
    fix = "write `if condition { a } else { b }`, or `value ?? default`";
  }
  if (at("is") && at(word, 1) && !peek(1).starts_line) fix = "write `==`, or `in` to test a case";
  if (at("not") && at("in", 1)) fix = "write `!(value in items)`";
  if (fix.empty()) return;
  throw error("foreign_symbol", span_of(peek()),
              fmt::format("`{}` is no operator", text_of(peek())), fix);
}

}  // namespace lockstep::syntax
