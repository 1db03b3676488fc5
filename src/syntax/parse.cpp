#include "syntax/parse.h"

#include "syntax/parser.h"

namespace lockstep::syntax {

Tree parse(const Sources& sources, uint32_t file, Diagnostics& diagnostics) {
  const std::string_view text = sources[file].text;
  Reporter reporter(file, diagnostics);
  Tree tree;
  tree.storage = std::make_unique<std::pmr::monotonic_buffer_resource>();
  try {
    Tokens tokens = tokenize(text, reporter);
    tree.comments = std::move(tokens.comments);
    tree.root = Parser(text, std::move(tokens), reporter, *tree.storage).file();
  } catch (const Abandoned&) {
    tree.abandoned = true;
  }
  tree.root.kind = Kind::file;
  tree.root.span = reporter.span(0, text.size());
  return tree;
}

}  // namespace lockstep::syntax
