#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "source/source.h"

namespace lockstep::emit {

inline constexpr size_t line_width = 100;

// Lines of C, each from a place in the source or from none. Their braces decide their indentation.
class Code {
 public:
  // The text may hold several lines.
  template <class... Arguments>
  void add(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    add_text(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
  void add_text(std::string_view text);
  void append(Code other);
  void place_all(Span span);  // For the lines so far.

  // With `#line` directives. `name` is that of the C file.
  std::string render(const Sources& sources, std::string_view name) const;

  std::optional<Span> place;  // Of the lines to come.

 private:
  struct Line {
    std::string text;
    std::optional<Span> place;
  };
  std::vector<Line> lines_;
};

// Braces fix the order in which the arguments are made, and with it the order of what they define.
std::string call_of(std::string_view function, const std::vector<std::string>& arguments);

// A C string literal that holds exactly these bytes.
std::string literal(std::string_view text);

// One line that is a C comment, whatever the text.
std::string comment(std::string_view text);

}  // namespace lockstep::emit
