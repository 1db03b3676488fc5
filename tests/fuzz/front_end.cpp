// A libFuzzer target: any bytes give diagnostics or C, and never a crash. See scripts/fuzz.
#include <random>

#include "base/error.h"
#include "emit/emit.h"
#include "sema/sema.h"
#include "syntax/parse.h"

namespace lockstep {
namespace {

void check_tree(const syntax::Node& node, size_t size, bool has_errors) {
  CHECK(node.span.begin <= node.span.end);
  CHECK(node.span.end <= size);
  if (node.is(syntax::Kind::error)) CHECK(has_errors);
  for (const syntax::Node& child : node.children) {
    CHECK(child.height < node.height);
    check_tree(child, size, has_errors);
  }
}

void check_syntax(std::string_view bytes) {
  Sources sources;
  Diagnostics diagnostics;
  const syntax::Tree tree = syntax::parse(sources, sources.add("input.lks", bytes), diagnostics);
  if (tree.abandoned) CHECK(diagnostics.has_errors());
  check_tree(tree.root, sources[0].text.size(), diagnostics.has_errors());
}

void compile(std::string_view bytes) {
  // No other file exists, so `use` never reads the disk.
  const auto read = [&](const std::filesystem::path& path) {
    return path.filename() == "input.lks" ? std::optional<std::string>(bytes) : std::nullopt;
  };
  const Analysis analysis = analyse({"input.lks"}, {.read = read});
  for (const Diagnostic& each : analysis.diagnostics.all) CHECK(!each.fix.empty());
  to_text(analysis.sources, analysis.diagnostics);
  if (!analysis.diagnostics.has_errors()) emit_c(analysis.program, analysis.sources);
}

void collect_spans(const syntax::Node& node, std::vector<std::pair<int, Span>>& spans) {
  using syntax::Kind;
  const bool is_expression = node.kind >= Kind::name && node.kind <= Kind::propagate;
  const bool is_statement = node.kind >= Kind::let && node.kind <= Kind::mock_error;
  const bool is_type = node.kind >= Kind::named_type && node.kind <= Kind::array_type;
  const Kind family = is_expression  ? Kind::name
                      : is_statement ? Kind::let
                      : is_type      ? Kind::named_type
                                     : node.kind;
  if (node.span.begin != node.span.end) spans.emplace_back(static_cast<int>(family), node.span);
  for (const syntax::Node& child : node.children) collect_spans(child, spans);
}

// Changed bytes seldom parse. This puts one part of the program in the place of a like one, or
// removes it, so that the later passes get their share. Empty if there are no parts.
std::string graft(std::string_view bytes, std::minstd_rand& random) {
  Sources sources;
  Diagnostics diagnostics;
  const syntax::Tree tree = syntax::parse(sources, sources.add("input.lks", bytes), diagnostics);
  std::vector<std::pair<int, Span>> spans;
  collect_spans(tree.root, spans);
  if (spans.empty()) return {};
  const auto [family, place] = spans[random() % spans.size()];
  std::erase_if(spans, [&](const auto& each) { return each.first != family; });
  const std::string_view other =
      random() % 8 == 0 ? "" : sources.text_of(spans[random() % spans.size()].second);
  return std::string(sources[0].text).replace(place.begin, place.end - place.begin, other);
}

}  // namespace
}  // namespace lockstep

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  lockstep::check_syntax(bytes);
  lockstep::compile(bytes);
  return 0;
}

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  auto* const bytes = reinterpret_cast<char*>(data);
  const std::string grafted = random() % 4 == 0 ? "" : lockstep::graft({bytes, size}, random);
  return grafted.empty() ? LLVMFuzzerMutate(data, size, most) : grafted.copy(bytes, most);
}
