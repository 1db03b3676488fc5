#include "sema/sema.h"

#include <cctype>

#include "base/error.h"
#include "base/files.h"
#include "sema/analyser.h"
#include "syntax/parse.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;
using syntax::Kind;
using syntax::Node;

constexpr size_t max_files = 1000;

// Parses each file once, however many paths lead to it.
class Loader {
 public:
  Loader(Analysis& analysis, const AnalysisOptions& options)
      : analysis_(analysis), options_(options) {}

  // False if part of the program is missing.
  bool load(const std::vector<fs::path>& files) {
    for (const fs::path& path : files) {
      if (!add(path)) fail_to("read", path, ENOENT);
    }
    bool is_whole = true;
    for (uint32_t file = 0; file < trees.size(); ++file) {
      is_whole &= !trees[file].abandoned;
      for (const Node& item : trees[file].root.children) {
        if (item.is(Kind::use_module) || item.is(Kind::use_file)) is_whole &= use(item, file);
      }
    }
    return is_whole;
  }

  std::deque<syntax::Tree> trees;

 private:
  bool add(const fs::path& path) {
    std::error_code ignored;
    fs::path identity = options_.read ? fs::path() : fs::canonical(path, ignored);
    if (identity.empty()) identity = fs::absolute(path).lexically_normal();
    if (seen_.contains(identity)) return true;
    if (seen_.size() == max_files) throw Error("a program may have at most 1,000 files");
    const auto bytes = options_.read ? options_.read(path) : read_file(path);
    if (!bytes) return false;
    const uint32_t file = analysis_.sources.add(path, *bytes);
    seen_.insert(identity);
    trees.push_back(syntax::parse(analysis_.sources, file, analysis_.diagnostics));
    return true;
  }

  bool use(const Node& item, uint32_t file) {
    const std::vector<std::string> endings =
        item.is(Kind::use_file) ? std::vector<std::string>{""}
                                : std::vector<std::string>{".lks", ".cell", ".omg"};
    std::string cause = fmt::format("there is no file `{}{}`", item.text, endings[0]);
    try {
      for (const uint32_t beside : {file, 0U}) {
        for (const std::string& ending : endings) {
          const fs::path folder = analysis_.sources[beside].path.parent_path();
          const fs::path path = (folder / (std::string(item.text) + ending)).lexically_normal();
          std::error_code ignored;
          if ((options_.read || fs::is_regular_file(path, ignored)) && add(path)) return true;
        }
      }
    } catch (const Error& problem) {
      cause = problem.what();
    }
    analysis_.diagnostics.error("missing_file", item.span, cause,
                                "a path starts beside this file, or beside the first one");
    return false;
  }

  Analysis& analysis_;
  const AnalysisOptions& options_;
  std::set<fs::path> seen_;
};

std::string identifier_from(const fs::path& path) {
  std::string name = path.stem();
  for (char& byte : name) byte = std::isalnum(static_cast<unsigned char>(byte)) != 0 ? byte : '_';
  const bool starts_well = !name.empty() && std::isalpha(static_cast<unsigned char>(name[0])) != 0;
  return starts_well ? name : "program_" + name;
}

}  // namespace

Analysis analyse(const std::vector<fs::path>& files, const AnalysisOptions& options) {
  CHECK(!files.empty());
  Analysis analysis;
  analysis.program.name = identifier_from(files[0]);
  Loader loader(analysis, options);
  if (!loader.load(files)) return analysis;

  sema::Analyser analyser(analysis, options);
  std::vector<const Node*> items;
  const bool has_errors = analysis.diagnostics.has_errors();
  for (const syntax::Tree& tree : loader.trees) {
    if (has_errors) analyser.excuse_errors(tree.root);
    for (const Node& item : tree.root.children) items.push_back(&item);
  }
  try {
    analyser.declare(items);
    analyser.lower_routines();
    analyser.check_calls();
    analyser.finish();
  } catch (const sema::Excess& excess) {
    analysis.diagnostics.error("too_large", analyser.place, excess.cause,
                               "split it up, or make it smaller");
  }
  return analysis;
}

}  // namespace lockstep
