#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "source/diagnostic.h"
#include "syntax/tree.h"

namespace lockstep::syntax {

// Thrown after an error, to give up on the file. It never leaves `parse`.
struct Abandoned {};

// The errors of one file.
class Reporter {
 public:
  Reporter(uint32_t file, Diagnostics& diagnostics) : file_(file), diagnostics_(diagnostics) {}

  Span span(size_t begin, size_t end) const {
    return {file_, static_cast<uint32_t>(begin), static_cast<uint32_t>(end)};
  }

  void error(const char* code, Span span, std::string cause, std::string_view fix) {
    diagnostics_.error(code, span, std::move(cause), std::string(fix));
    if (++errors_ == most_errors) throw Abandoned();
  }

  void warning(const char* code, Span span, std::string cause, std::string_view fix) {
    diagnostics_.warning(code, span, std::move(cause), std::string(fix));
  }

  // One error may break many parts, and each is slow to leave.
  void count_broken_part() {
    CHECK(errors_ != 0);
    if (++broken_parts_ == 10 * most_errors) throw Abandoned();
  }

  [[noreturn]] void too_deep(Span span) {
    error("too_deep", span,
          "this is nested too deeply; the limit is " + std::to_string(max_nesting) + " levels",
          "move an inner part into a variable or a function");
    throw Abandoned();
  }

 private:
  // Far more than are shown. A file with so many is in some other language.
  static constexpr size_t most_errors = 1000;

  uint32_t file_;
  Diagnostics& diagnostics_;
  size_t errors_ = 0;
  size_t broken_parts_ = 0;
};

}  // namespace lockstep::syntax
