#include <fmt/core.h>

#include <array>
#include <ranges>

#include "syntax/tokens.h"

namespace lockstep::syntax {

namespace {

constexpr std::string_view closers = ")]}\"";
constexpr size_t brace = 2;

// The index in `closers`.
size_t shape_of(std::string_view text, const Token& token) {
  switch (text[token.begin]) {
    case '(':
    case ')': return 0;
    case '[':
    case ']': return 1;
    case '{':
    case '}': return brace;
    default: return 3;
  }
}

bool link_if_paired(std::string_view text, std::vector<Token>& tokens) {
  std::vector<Token*> opened;
  for (Token& token : tokens) {
    if (token.kind == open) opened.push_back(&token);
    if (token.kind != close) continue;
    if (opened.empty() || shape_of(text, *opened.back()) != shape_of(text, token)) return false;
    opened.back()->link = &token - tokens.data();
    opened.pop_back();
  }
  return opened.empty();
}

// Indentation is believed only about a shape of bracket whose counts differ, and only as often as
// they do, so an oddly indented part of the file seldom takes the blame.
class Repair {
 public:
  Repair(std::string_view text, Reporter& reporter) : text_(text), reporter_(reporter) {}

  std::vector<Token> run(std::vector<Token> tokens) && {
    survey(tokens);
    next_line_ = tokens.data();
    for (const Token& token : tokens) {
      if (token.starts_line) begin_line(token);
      while (token.kind == close && (next_line_ <= &token || !next_line_->starts_line)) {
        ++next_line_;
      }
      if (token.kind == close) {
        add_close(token);
        continue;
      }
      if (token.kind == open) {
        if (opened_.size() > max_height) reporter_.too_deep(reporter_.span(token.begin, token.end));
        opened_.push_back({result_.size(), shape_of(text_, token), indent_});
        ++open_counts_[opened_.back().shape];
      }
      if (token.kind == invalid && text_[token.begin] == '"') excuse_line();
      result_.push_back(token);
    }
    return std::move(result_);
  }

 private:
  struct Opened {
    size_t index;
    size_t shape;
    uint16_t indent;  // Of its line.
    bool excused = false;
  };

  // Counts each shape, and sets an opener's `link` to 1 if its closer seems to be the right one.
  void survey(std::vector<Token>& tokens) {
    std::array<std::vector<std::pair<Token*, uint16_t>>, 4> stacks;
    uint16_t indent = 0;
    for (Token& token : tokens) {
      if (token.starts_line) indent = token.column;
      if (token.kind != open && token.kind != close) continue;
      const size_t shape = shape_of(text_, token);
      surplus_[shape] += token.kind == open ? 1 : -1;
      if (token.kind == open) {
        token.link = 0;
        stacks[shape].emplace_back(&token, indent);
      } else if (!stacks[shape].empty()) {
        const auto [opener, opener_indent] = stacks[shape].back();
        opener->link = indent >= opener_indent ? 1 : 0;
        stacks[shape].pop_back();
      }
    }
  }

  void begin_line(const Token& token) {
    indent_ = token.column;
    while (!opened_.empty()) {
      const Opened& top = opened_.back();
      const bool doubtful = surplus_[top.shape] > 0 && result_[top.index].link == 0;
      const bool outside = token.kind == close ? indent_ < top.indent : indent_ <= top.indent;
      if (token.kind != end_of_file && !(doubtful && outside)) break;
      supply_close();
    }
    line_start_ = result_.size();
  }

  // An unclosed string takes the rest of its line, and so the closers of what that line opened.
  void excuse_line() {
    for (Opened& each : std::views::reverse(opened_)) {
      if (each.index < line_start_ || each.excused) return;
      each.excused = true;
    }
  }

  void add_close(Token token) {
    const size_t shape = shape_of(text_, token);
    const bool spare = surplus_[shape] < 0;
    if (spare && !opened_.empty() && surplus_[opened_.back().shape] > 0) {
      ++surplus_[shape];
      supply_close();
      return;
    }
    if (open_counts_[shape] == 0 || (spare && is_misplaced(token))) {
      ++surplus_[shape];
      token.kind = stray;
      result_.push_back(token);
      return;
    }
    while (opened_.back().shape != shape) supply_close();
    pop(token);
  }

  bool is_misplaced(const Token& closer) const {
    const Opened& top = opened_.back();
    if (top.shape != shape_of(text_, closer)) return true;
    if (top.shape != brace || top.index >= line_start_) return false;
    if (closer.starts_line && indent_ <= top.indent) return false;
    // The block seems to go on below.
    return next_line_->column > top.indent ||
           (next_line_->kind == close && next_line_->column == top.indent);
  }

  void supply_close() {
    const Opened& top = opened_.back();
    const Token& opener = result_[top.index];
    if (!top.excused) {
      reporter_.error("unclosed_bracket", reporter_.span(opener.begin, opener.end),
                      fmt::format("this `{}` is never closed", text_[opener.begin]),
                      fmt::format("add the `{}` that ends it", closers[top.shape]));
    }
    --surplus_[top.shape];
    const size_t index = top.index;
    const bool is_block = top.shape == brace && index < line_start_;
    const uint32_t end = result_.back().end;
    pop({.kind = close, .begin = end, .end = end});
    if (is_block) return;
    // Where it should have ended is only a guess, so what is inside says nothing.
    result_.resize(index + 1);
    result_.back().kind = invalid;
    result_.back().end = end;
  }

  void pop(const Token& closer) {
    result_[opened_.back().index].link = result_.size();
    result_.push_back(closer);
    --open_counts_[opened_.back().shape];
    opened_.pop_back();
  }

  std::string_view text_;
  Reporter& reporter_;
  std::vector<Token> result_;
  std::vector<Opened> opened_;
  std::array<size_t, 4> open_counts_ = {};
  std::array<int64_t, 4> surplus_ = {};  // Openers less closers, of those not yet accounted for.
  const Token* next_line_ = nullptr;     // The first token of the line after a closer.
  uint16_t indent_ = 0;
  size_t line_start_ = 0;  // In `result_`.
};

}  // namespace

void pair_brackets(std::string_view text, std::vector<Token>& tokens, Reporter& reporter) {
  if (!link_if_paired(text, tokens)) tokens = Repair(text, reporter).run(std::move(tokens));
}

}  // namespace lockstep::syntax
