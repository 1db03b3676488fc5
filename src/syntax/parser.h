// Recursive descent. Brackets are paired before it starts, so a broken part can always be skipped:
// its rule reports it and throws a Failure, and the nearest list of statements, members or the like
// puts an error node in its place and goes on at the next line.
#pragma once

#include <cstring>
#include <initializer_list>
#include <utility>

#include "base/setting.h"
#include "syntax/tokens.h"
#include "syntax/tree.h"

namespace lockstep::syntax {

class Parser {
 public:
  Parser(std::string_view text, Tokens tokens, Reporter& reporter,
         std::pmr::memory_resource& storage)
      : text_(text), tokens_(std::move(tokens)), reporter_(reporter), storage_(storage) {}

  Node file();

 private:
  struct Failure {};
  using Nodes = std::vector<Node>;
  using Rule = Node (Parser::*)();
  using Texts = std::initializer_list<std::string_view>;

  // What surrounds an expression, up to the nearest bracket. It says where the expression ends.
  enum class Place : uint8_t {
    statement,
    enclosed,   // In `()` or `[]`.
    condition,  // A `{` begins the body.
    arm,        // The next arm's pattern may follow on the same line.
    bound,      // Of a range type.
  };
  enum class Level : uint8_t;
  enum class Body : uint8_t { plain, machine, test };

  // items.cpp
  Node item();
  Node use();
  Node constant();
  Node alias();
  Node opaque();
  Node data();
  Node data_member();
  Node variant();
  Node field();
  Node payload_field();
  Node domain();
  Node property();
  Node property_form();
  Node assumption();
  Node dotted_name();
  Node names(std::string_view what, std::string_view fix);
  bool accept_comma_before_name();

  // functions.cpp
  Node function(Kind kind);
  void header(Kind kind, Nodes& parts);
  Node machine_body(Node& states);
  Node machine_member();
  Node parameters();
  Node parameter();
  Node contracts(bool of_loop);
  void conditions(Kind kind, Nodes& into);
  void skip_attributes();

  // cells.cpp
  Node cell();
  Node cell_member();
  Node test_member();
  Node type_member();
  Node face_member();
  Node memory_member();
  Node attribute();
  Node command();
  Node rule();
  Node lifecycle();
  Node lifecycle_member();
  Node edges();
  Node edge_member();
  Node state_or_parent();
  Node state_name();

  // systems.cpp
  Node system();
  Node system_member();

  // statements.cpp
  Node block();
  Node block_member();
  Node statement();
  Node keyword_statement();
  Node test_statement();
  Node let();
  Node return_value();
  Node for_loop();
  Node while_loop();
  void skip_loop_bound();
  Node require();
  Node act(Kind kind);

  // branches.cpp
  Node condition(std::string_view fix);
  Node branch();
  Node match();
  Node jump();
  Node arm();
  Node condition_arm();
  Node finish_arm(size_t start, Node pattern, Node test);

  // expressions.cpp
  Node expression();
  Node operation();
  Node negated_comparison();
  Node range_bound();
  Node tighter_than(Level floor);
  Node comparison(size_t start, const Node& left, Level level);
  Node make_range(size_t start, const Node& least, const Node& sign, const Node& end);
  Node pipe(size_t start, const Node& left);
  Level operator_level() const;
  Level word_level() const;
  Level symbol_level() const;
  bool minus_begins_operand() const;
  Node operator_symbol();

  // operands.cpp
  Node operand();
  Node postfix(size_t start, Node node);
  bool at_index() const;
  bool at_arguments() const;
  bool at_next_arm() const;
  Node member(size_t start, const Node& receiver);
  Node argument();
  Node primary();
  Node literal();
  Node word_operand();
  Node call(size_t start, const Node& callee);
  bool at_record(const Node& type);
  Node entry();
  Node parenthesized(Rule rule, Kind empty, Kind tuple);
  Node sequence();
  Node array(Kind kind, Rule rule, std::string_view fix);
  Node interpolation();

  // patterns.cpp
  Node pattern();
  Node single_pattern();
  Node pattern_value();
  Node with_parts(size_t start, const Node& type);
  bool accept_rest();
  Node pattern_or_rest();
  Node entry_pattern();

  // types.cpp
  Node type();
  Node plain_type();
  bool at_range_type() const;
  Node named_type();

  // habits.cpp
  void foreign(std::string_view instead);
  Failure unsupported(Span span, std::string_view what, std::string_view fix);
  Failure foreign_word(std::string_view what, std::string_view fix);
  Failure unknown_item();
  Failure unknown_member();
  void refuse_foreign_statement();
  void refuse_foreign_operator();

  // parser.cpp, and here what must be quick.
  const Token& peek(size_t ahead = 0) const {
    return tokens_.all[std::min(at_ + ahead, tokens_.all.size() - 1)];
  }
  std::string_view text_of(const Token& token) const {
    return {text_.data() + token.begin, token.end - token.begin};
  }
  std::string_view previous() const { return at_ == 0 ? "" : text_of(tokens_.all[at_ - 1]); }
  Span span_of(const Token& token) const { return reporter_.span(token.begin, token.end); }
  bool at(Token::Kind kind, size_t ahead = 0) const { return peek(ahead).kind == kind; }
  bool at(std::string_view text, size_t ahead = 0) const {
    const Token& token = peek(ahead);
    return token.end - token.begin == text.size() && token.kind <= Token::Kind::open &&
           std::memcmp(text_.data() + token.begin, text.data(), text.size()) == 0;
  }
  bool at_any(Texts texts, size_t ahead = 0) const {
    return std::ranges::any_of(texts, [&](std::string_view text) { return at(text, ahead); });
  }
  bool accept(std::string_view text) { return at(text) && (++at_, true); }
  bool accept(std::string_view first, std::string_view second);
  bool at_close() const { return at(Token::Kind::close) || at(Token::Kind::end_of_file); }
  bool at_string(size_t ahead = 0) const;
  bool at_operand(size_t ahead = 0) const;
  // A word, and after it on its line a word or a literal that cannot continue an expression.
  bool at_phrase() const;
  bool at_keyword(std::string_view word) const { return at(word) && at_phrase(); }
  bool spaced(size_t ahead = 0) const;                              // From the token before.
  size_t past_group() const { return peek().link + 1 - at_; }       // As `ahead`, at an opener.
  void skip() { at_ += at(Token::Kind::open) ? past_group() : 1; }  // A token or a whole group.
  void expect(std::string_view text, std::string_view fix);
  Node name(std::string_view what, std::string_view fix);
  Node name_or_path(std::string_view what, std::string_view fix);

  Failure error(const char* code, Span span, std::string cause, std::string_view fix);
  // "expected WHAT, found ...", unless what is found has been reported.
  Failure error(const char* code, std::string_view what, std::string_view fix);
  [[nodiscard]] Setting<uint32_t> nest();

  // These make nodes that reach from token `start` to the last one read.
  Node make(Kind kind, size_t start, std::span<const Node> children, std::string_view text = {});
  Node make(Kind kind, size_t start, std::initializer_list<Node> children = {},
            std::string_view text = {}) {
    return make(kind, start, std::span(children), text);
  }
  Node take(Kind kind);  // Of the next token alone.
  Span span_since(size_t start) const;
  std::string_view keep(std::string_view text);

  // Each of these three reads a whole group. The first takes commas or new lines between its parts.
  void separated(std::string_view opener, Rule rule, Nodes& into, std::string_view fix);
  void braced(Rule rule, Nodes& into, std::string_view fix);
  Node braced(Rule rule, std::string_view fix);  // As a `list`.
  void leave(std::string_view closer, std::string_view fix);
  // Up to a closing bracket. A rule may give `none`, or a `list` of several members.
  void members(Rule rule, Nodes& into);
  // Skips the rest of the broken part that began at token `start`, and gives its error node.
  Node recover(size_t start);
  // Likewise, but stops at the part's body and returns true, if it has one.
  bool recover_at_body(size_t start);
  bool ends_part(size_t start) const;
  template <class Parse>
  Node or_error(size_t start, const Parse& parse) {
    try {
      return parse();
    } catch (const Failure&) {
      return recover(start);
    }
  }

  std::string_view text_;
  Tokens tokens_;
  Reporter& reporter_;
  std::pmr::memory_resource& storage_;
  size_t at_ = 0;
  size_t part_start_ = 0;  // Of the innermost statement or member.
  size_t recovered_at_ = SIZE_MAX;
  uint32_t nesting_ = 0;
  Place place_ = Place::statement;
  Body body_ = Body::plain;
};

}  // namespace lockstep::syntax
