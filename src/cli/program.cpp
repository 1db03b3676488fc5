#include "cli/program.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdio>
#include <ranges>

#include "base/text.h"
#include "emit/system.h"
#include "project/cache.h"
#include "project/generated.h"

namespace lockstep {
namespace {

std::string message_of(const Sources& sources, const Diagnostics& errors) {
  std::string text = to_text(sources, errors).substr(std::string_view("error: ").size());
  return text.erase(text.find_last_not_of('\n') + 1);
}

lockstep_entry* entry_named(void* library, const std::string& symbol) {
  void* const entry = library != nullptr ? dlsym(library, symbol.c_str()) : nullptr;
  if (entry == nullptr) throw Error(fmt::format("cannot load the program: {}", dlerror()));
  return reinterpret_cast<lockstep_entry*>(entry);
}

}  // namespace

SourceError::SourceError(const Sources& sources, const Diagnostics& errors)
    : Error(message_of(sources, errors)) {}

LoadedProgram::LoadedProgram(Project project_to_load, BuildOptions build_options)
    : project(std::move(project_to_load)), options(std::move(build_options)) {
  if (!is_program(project)) {
    throw Error(fmt::format("`{}` is not in the language; this command takes .lks, .cell or .omg",
                            project.files.front().filename().string()));
  }
  analysis = analyse(project.files, {.bug = options.bug});
  Diagnostics errors;
  Diagnostics warnings;
  for (const Diagnostic& each : analysis.diagnostics.all) {
    (each.severity == Diagnostic::Severity::error ? errors : warnings).all.push_back(each);
  }
  std::fputs(to_text(analysis.sources, warnings).c_str(), stderr);
  if (errors.has_errors()) throw SourceError(analysis.sources, errors);
  if (analysis.system && !project.brief.place.empty()) {
    throw Error(fmt::format("`verify` at {} is for stored cells; give a system a `property`",
                            project.brief.place));
  }
  if (const auto& bugs = analysis.program.bugs; options.bug && !bugs.contains(*options.bug)) {
    throw Error(
        fmt::format("no source mentions bug({}): {}", *options.bug,
                    unknown_name("bug", *options.bug, std::vector(bugs.begin(), bugs.end()))));
  }
}

void LoadedProgram::load() {
  if (entries.program != nullptr) return;
  const std::string& name = analysis.program.name;
  emission = analysis.system ? emit_system(analysis.program, *analysis.system, analysis.sources)
                             : emit_c(analysis.program, analysis.sources);
  build = build_generated(project, name, emission, options.sanitize);
  std::fputs(build.warnings.c_str(), stderr);
  void* const library = dlopen(build.library.c_str(), RTLD_NOW | RTLD_LOCAL);
  entries.program = entry_named(library, "lockstep_program_" + name);
  if (!emission.checks.empty()) entries.checks = entry_named(library, "lockstep_checks_" + name);
}

ProofCache LoadedProgram::proof_cache() {
  // A record's fields hold no zero byte, so an answer is kept as the parts between its own.
  return {.find = [cache = Cache()](const std::string& key) -> std::optional<std::string> {
            const auto parts = cache.find_record({"proof", sha256(key)});
            if (!parts) return std::nullopt;
            return joined(*parts, std::string(1, '\0'));
          },
          .store =
              [cache = Cache()](const std::string& key, const std::string& answer) {
                Fields parts;
                for (const auto part : std::views::split(answer, '\0')) {
                  parts.emplace_back(part.begin(), part.end());
                }
                cache.store_record({"proof", sha256(key)}, parts);
              }};
}

}  // namespace lockstep
