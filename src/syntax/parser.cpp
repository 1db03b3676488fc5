#include "syntax/parser.h"

#include <fmt/core.h>

#include <memory>

namespace lockstep::syntax {

bool Parser::accept(std::string_view first, std::string_view second) {
  if (!at(first) || !at(second, 1)) return false;
  at_ += 2;
  return true;
}

bool Parser::at_string(size_t ahead) const {
  return at(string, ahead) || (at(open, ahead) && text_of(peek(ahead)).ends_with('"'));
}

bool Parser::at_operand(size_t ahead) const {
  if (at(word, ahead)) {
    return !at_any({"let", "return", "else", "for", "while", "break", "continue"}, ahead);
  }
  return at(open, ahead) || at(integer, ahead) || at(string, ahead) || at(broken, ahead) ||
         at_any({"-", "!", "&"}, ahead);
}

bool Parser::at_phrase() const {
  if (!at(word) || peek(1).starts_line) return false;
  if (at(word, 1)) return !at_any({"in", "as", "implies", "and", "or", "is"}, 1);
  return at(integer, 1) || at(broken, 1) || at_string(1);
}

bool Parser::spaced(size_t ahead) const {
  return at_ + ahead == 0 || (&peek(ahead) - 1)->end != peek(ahead).begin;
}

void Parser::expect(std::string_view text, std::string_view fix) {
  if (!accept(text)) throw error("expected_symbol", fmt::format("`{}`", text), fix);
}

Node Parser::name(std::string_view what, std::string_view fix) {
  if (!at(word)) throw error("expected_name", what, fix);
  return take(Kind::name);
}

Node Parser::name_or_path(std::string_view what, std::string_view fix) {
  const size_t start = at_;
  const Node first = name(what, fix);
  if (!accept("::")) return first;
  const Node second = name("a name", "a path is written `Type::name`");
  return make(Kind::path, start, {first, second},
              keep(fmt::format("{}::{}", first.text, second.text)));
}

Parser::Failure Parser::error(const char* code, Span span, std::string cause,
                              std::string_view fix) {
  // What has been reported just ahead is most likely the cause.
  for (size_t ahead = 0; ahead < 4 && (ahead == 0 || !peek(ahead).starts_line); ++ahead) {
    if (at(invalid, ahead) && !peek(ahead).starts_line) return {};
  }
  reporter_.error(code, span, std::move(cause), fix);
  return {};
}

Parser::Failure Parser::error(const char* code, std::string_view what, std::string_view fix) {
  const Token& token = peek();
  const std::string_view found = text_of(token);
  if (at(invalid) || at(broken) || (at(close) && found.empty())) return {};
  // What follows a broken part and begins nothing is more of that part.
  if (at_ == part_start_ && at_ == recovered_at_) return {};
  if (at_ != part_start_ && token.starts_line) {
    return error(code, span_since(at_), fmt::format("expected {} before the end of the line", what),
                 fix);
  }
  if (at(stray)) {
    return error("stray_bracket", span_of(token), fmt::format("this `{}` closes nothing", found),
                 "remove it, or add the bracket that it should close");
  }
  return error(code, span_of(token),
               at_string() ? fmt::format("expected {}, found a string", what)
                           : fmt::format("expected {}, found `{}`", what, found),
               fix);
}

Setting<uint32_t> Parser::nest() {
  if (nesting_ > max_nesting) reporter_.too_deep(span_of(peek()));
  return {nesting_, nesting_ + 1};
}

Span Parser::span_since(size_t start) const {
  const uint32_t end = at_ == 0 ? 0 : tokens_.all[at_ - 1].end;
  return reporter_.span(at_ > start ? tokens_.all[start].begin : end, end);
}

Node Parser::make(Kind kind, size_t start, std::span<const Node> children, std::string_view text) {
  Node node = {.kind = kind, .span = span_since(start), .text = text};
  if (children.empty()) return node;
  auto* const copy = static_cast<Node*>(storage_.allocate(children.size_bytes(), alignof(Node)));
  std::uninitialized_copy_n(children.begin(), children.size(), copy);
  node.children = {copy, children.size()};
  node.height = std::ranges::max_element(children, {}, &Node::height)->height + 1;
  if (node.height > max_height) reporter_.too_deep(node.span);
  return node;
}

Node Parser::take(Kind kind) {
  const Token& token = tokens_.all[at_++];
  return {.kind = kind, .span = span_of(token), .text = text_of(token)};
}

std::string_view Parser::keep(std::string_view text) {
  if (text.empty()) return "";
  auto* const copy = static_cast<char*>(storage_.allocate(text.size(), 1));
  return {copy, text.copy(copy, text.size())};
}

void Parser::leave(std::string_view closer, std::string_view fix) {
  if (!at(close)) throw error("expected_symbol", fmt::format("`{}`", closer), fix);
  ++at_;
}

void Parser::separated(std::string_view opener, Rule rule, Nodes& into, std::string_view fix) {
  const Setting place(place_, Place::enclosed);
  expect(opener, fix);
  const std::string_view closer = opener == "(" ? ")" : opener == "[" ? "]" : "}";
  while (!at_close()) {
    into.push_back((this->*rule)());
    if (accept(",") || (closer == "}" && accept(";")) || at_close()) continue;
    if (!peek().starts_line) {
      throw error("expected_symbol", fmt::format("`,` or `{}`", closer), fix);
    }
  }
  ++at_;
}

void Parser::braced(Rule rule, Nodes& into, std::string_view fix) {
  const Setting place(place_, Place::statement);
  expect("{", fix);
  members(rule, into);
  ++at_;
}

Node Parser::braced(Rule rule, std::string_view fix) {
  const size_t start = at_;
  Nodes all;
  braced(rule, all, fix);
  return make(Kind::list, start, all);
}

void Parser::members(Rule rule, Nodes& into) {
  while (!at_close()) {
    if (accept(";") || accept(",")) continue;
    const Setting start(part_start_, at_);
    const Node member = or_error(at_, [&] { return (this->*rule)(); });
    if (member.is(Kind::list)) {
      into.insert(into.end(), member.children.begin(), member.children.end());
    } else if (member) {
      into.push_back(member);
    }
  }
}

// A part goes on through deeper lines, and through those that nothing could begin with.
bool Parser::ends_part(size_t start) const {
  if (at_close()) return true;
  if (!peek().starts_line || peek().column > tokens_.all[start].column) return false;
  if (at(stray)) return peek().column < tokens_.all[start].column;
  return at(symbol) ? at_any({"*", "-", "!"})
                    : !at_any({"{", "else", "elif", "requires", "ensures", "decreases"});
}

Node Parser::recover(size_t start) {
  reporter_.count_broken_part();
  const size_t reached = std::max(at_, start + 1);
  for (at_ = start; at_ < reached && !at_close();) skip();
  while (!ends_part(start) && !accept(";")) skip();
  recovered_at_ = at_;
  return make(Kind::error, start);
}

bool Parser::recover_at_body(size_t start) {
  const size_t reached = at_;
  for (at_ = start; at_ < reached && !at_close();) skip();
  for (bool same_line = true; !ends_part(part_start_); skip()) {
    same_line = same_line && !peek().starts_line;
    // A body's brace is followed by no operator, unlike that of a record in the broken part.
    if (at("{") && (same_line || peek().starts_line) && !at("{", past_group()) &&
        (!at(symbol, past_group()) || at(";", past_group()))) {
      return true;
    }
  }
  return false;
}

}  // namespace lockstep::syntax
