#include "source/diagnostic.h"

#include <fmt/core.h>

#include <map>

#include "base/text.h"

namespace lockstep {

std::string to_text(const Sources& sources, const Diagnostics& diagnostics) {
  constexpr size_t most_shown = 200;
  std::map<std::pair<Span, std::string_view>, const Diagnostic*> ordered;
  for (const Diagnostic& each : diagnostics.all) ordered.insert({{each.span, each.cause}, &each});
  std::string text;
  for (size_t count = 0; const auto& [key, each] : ordered) {
    if (count++ == most_shown) {
      return text + fmt::format("and {} more\n", grouped(ordered.size() - most_shown));
    }
    text += fmt::format("{}: {}\n{}\n",
                        each->severity == Diagnostic::Severity::error ? "error" : "warning",
                        printable(each->cause), sources.excerpt(each->span, each->fix));
  }
  return text;
}

}  // namespace lockstep
