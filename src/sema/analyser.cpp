#include "sema/analyser.h"

#include <cctype>
#include <utility>

#include "base/text.h"

namespace lockstep::sema {
namespace {

constexpr size_t most_listed = 8;

bool is_letter(char byte) {
  return byte < 0 || byte == '_' || std::isalnum(static_cast<unsigned char>(byte)) != 0;
}

}  // namespace

void for_each_node(const Node& node, const std::function<void(const Node&)>& visit) {
  visit(node);
  for (const Node& child : node.children) for_each_node(child, visit);
}

Speller& Speller::consider(std::string_view known) {
  if (few_.size() <= most_listed) few_.emplace(known);
  const size_t allowed = wrong_.size() <= 3 ? 1 : std::max<size_t>(2, wrong_.size() / 3);
  budget_ -= 10;
  if (known.size() > wrong_.size() + allowed || wrong_.size() > known.size() + allowed) {
    return *this;
  }
  budget_ -= static_cast<int64_t>(known.size() * wrong_.size());
  if (budget_ < 0) return *this;
  const size_t distance = edit_distance(wrong_, known);
  const bool is_near = distance > 0 && distance <= allowed && distance < wrong_.size();
  if (is_near && (distance < distance_ || (distance == distance_ && known < nearest_))) {
    nearest_ = known;
    distance_ = distance;
  }
  return *this;
}

std::string Speller::fix(std::string_view otherwise) const {
  return nearest_.empty() ? std::string(otherwise) : fmt::format("did you mean `{}`?", nearest_);
}

std::string Speller::fix_or_list(std::string_view otherwise) const {
  if (few_.empty() || few_.size() > most_listed || budget_ <= 0) return fix(otherwise);
  return fix(
      fmt::format("choose from `{}`", joined(std::vector(few_.begin(), few_.end()), "`, `")));
}

Analyser::Analyser(Analysis& analysis, const AnalysisOptions& options)
    : sources(analysis.sources),
      options(options),
      diagnostics(analysis.diagnostics),
      sink(&diagnostics),
      program(analysis.program),
      system(analysis.system) {
  for (uint32_t file = 0; file < sources.size(); ++file) {
    term_budget += 4 * static_cast<int64_t>(sources[file].text.size());
  }
}

void Analyser::error(const char* code, Span span, std::string cause, std::string fix) {
  if (!excused.empty() && std::string_view(code).starts_with("unknown_")) {
    std::string_view name = sources.text_of(span);
    if (name.size() > 2 && name.starts_with('"')) name = name.substr(1, name.size() - 2);
    if (excused.contains(name.substr(name.rfind(':') + 1))) return;
  }
  sink->error(code, span, std::move(cause), std::move(fix));
}

void Analyser::warning(const char* code, Span span, std::string cause, std::string fix) const {
  sink->warning(code, span, std::move(cause), std::move(fix));
}

std::string Analyser::quote(Span span) const {
  constexpr size_t longest = 100;
  std::string line;
  int open = 0;
  size_t unopened = 0;
  bool in_text = false;
  for (const char byte : sources.text_of(span)) {
    if (line.size() >= longest && (byte & 0xc0) != 0x80) return fmt::format("`{}...`", line);
    const bool is_space = byte == ' ' || byte == '\n' || byte == '\t';
    if (!is_space || in_text || !line.ends_with(' ')) line += is_space ? ' ' : byte;
    in_text ^= byte == '"';
    open += static_cast<int>(!in_text && byte == '(') - static_cast<int>(!in_text && byte == ')');
    if (open < 0) unopened += -std::exchange(open, 0);
  }
  // A node's span leaves out the parentheses of its first and last operands.
  return fmt::format("`{}{}{}`", std::string(unopened, '('), line, std::string(open, ')'));
}

void Analyser::spend(size_t terms) {
  term_budget -= static_cast<int64_t>(terms);
  if (term_budget < 0) throw Excess{"the program's code grows too large here"};
}

void Analyser::excuse_errors(const Node& root) {
  for_each_node(root, [&](const Node& node) {
    if (!node.is(Kind::error)) return;
    const std::string_view text = sources.text_of(node.span);
    for (const auto* at = text.begin(); at != text.end();) {
      const auto* first = std::find_if(at, text.end(), is_letter);
      at = std::find_if_not(first, text.end(), is_letter);
      excused.emplace(first, at);
    }
  });
}

bool Analyser::is_first(bool inserted, const Node& name, std::string_view what) {
  if (!inserted) {
    error("duplicate_name", name.span, fmt::format("there is already {} `{}`", what, name.text),
          "rename or remove one of the two");
  }
  return inserted;
}

Analyser::Level::Level(Analyser& analyser, Span span) : analyser_(analyser) {
  analyser.place = span;
  if (++analyser.depth > syntax::max_height + 60) {
    throw Excess{"definitions and expressions here rest on each other more than 700 deep"};
  }
}

}  // namespace lockstep::sema
