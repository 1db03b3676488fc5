#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "project/cache.h"
#include "project/compile.h"
#include "project/inputs.h"
#include "project/link.h"
#include "project/project.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

void check_request(const Project& project, const BuildOptions& options) {
  CHECK(!project.files.empty());
  if (is_program(project)) throw Error("this command takes C or C++, and not the language");
  if (options.bug) check_bug_name(*options.bug);
  const bool has_source = std::ranges::any_of(project.files, is_source, kind_of);
  if (!has_source && (options.bug || options.sanitize)) {
    throw Error(fmt::format(
        "{} compiles the model again, but the inputs are all prebuilt; give its sources",
        options.bug ? "--bug" : "--sanitize"));
  }
}

void check_bug_is_planted(const std::string& bug, const std::set<std::string>& planted) {
  if (planted.contains(bug)) return;
  throw Error(fmt::format("no source or header mentions LOCKSTEP_BUG({}): {}", bug,
                          unknown_name("bug", bug, std::vector(planted.begin(), planted.end()))));
}

}  // namespace

Build build_project(const Project& project, const BuildOptions& options) {
  check_request(project, options);
  if (const fs::path& first = project.files[0]; kind_of(first) == FileKind::shared_object) {
    return {.library = first,
            .sha256 = sha256(read_file(first)),
            .cached = true,
            .objects = {{first, label_of(project, first)}}};
  }

  const Cache cache;
  const Compiled compiled = compile_sources(project, options, cache);
  if (options.bug) check_bug_is_planted(*options.bug, compiled.bugs);

  Build build{.warnings = compiled.warnings, .cached = compiled.cached};
  for (const fs::path& file : project.files) {
    // Prebuilt inputs are copied, so that the linker and the gate are sure to see the same bytes.
    const std::string name = is_source(kind_of(file))
                                 ? compiled.objects.at(file)
                                 : cache.store_file(read_file(file), file.extension().native());
    build.objects.push_back({cache.path_of(name), label_of(project, file)});
  }
  link_build(build, options.sanitize, cache);
  return build;
}

}  // namespace lockstep
