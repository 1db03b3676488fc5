// A libFuzzer target: any bytes give diagnostics or C, and never a crash. See scripts/fuzz.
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

}  // namespace
}  // namespace lockstep

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  lockstep::check_syntax(bytes);
  lockstep::compile(bytes);
  return 0;
}
