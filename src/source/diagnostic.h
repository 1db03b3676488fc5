#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "source/source.h"

namespace lockstep {

struct Diagnostic {
  enum class Severity : uint8_t { error, warning };

  Severity severity = Severity::error;
  const char* code = "";  // Such as "unknown_state". Each has a file test.
  Span span;
  std::string cause;
  std::string fix;  // Shown after the carets. Never empty.
};

struct Diagnostics {
  void error(const char* code, Span span, std::string cause, std::string fix) {
    all.push_back({Diagnostic::Severity::error, code, span, std::move(cause), std::move(fix)});
  }
  void warning(const char* code, Span span, std::string cause, std::string fix) {
    all.push_back({Diagnostic::Severity::warning, code, span, std::move(cause), std::move(fix)});
  }
  bool has_errors() const {
    return std::ranges::count(all, Diagnostic::Severity::error, &Diagnostic::severity) != 0;
  }

  std::vector<Diagnostic> all;
};

// In the order of the source, each once.
std::string to_text(const Sources& sources, const Diagnostics& diagnostics);

}  // namespace lockstep
