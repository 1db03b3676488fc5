#include "project/generated.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/files.h"
#include "base/process.h"
#include "project/cache.h"
#include "project/link.h"
#include "project/toolchain.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

using Files = std::map<fs::path, std::string>;

// `folder` is where the text lies, below `root`.
void add_headers(std::string_view text, const fs::path& root, const fs::path& folder,
                 Files& headers) {
  constexpr std::string_view directive = "#include \"";
  for (size_t at = 0; (at = text.find(directive, at)) != std::string_view::npos;) {
    const bool starts_line = at == 0 || text[at - 1] == '\n';
    at += directive.size();
    if (!starts_line) continue;
    const std::string_view name = text.substr(at, text.find('"', at) - at);
    const fs::path path = (name.starts_with("lockstep/") ? name : folder / name).lexically_normal();
    if (*path.begin() != "lockstep" || headers.contains(path)) continue;
    add_headers(headers[path] = read_file(root / path), root, path.parent_path(), headers);
  }
}

struct Unit {
  std::string file;
  Fields key;
  std::string object;  // A file of the cache.
};

// Compiles, side by side, the units that have no object yet.
void compile(std::vector<Unit>& units, const Files& files, const std::vector<std::string>& words,
             const Cache& cache, Build& build) {
  const TemporaryFolder scratch = cache.scratch();
  const fs::path folder = fs::canonical(scratch.path());
  for (const auto& [path, text] : files) {
    fs::create_directories((folder / path).parent_path());
    write_file(folder / path, text);
  }
  std::vector<Command> commands;
  for (const Unit& unit : units) {
    if (!unit.object.empty()) continue;
    // The compiler takes its folder's name from PWD.
    Command& command = commands.emplace_back(Command{words, folder, {"PWD=" + folder.string()}});
    command.words.insert(command.words.end(), {"-ffile-prefix-map=" + folder.string() + "=.", "-c",
                                               unit.file, "-o", unit.file + ".o"});
  }
  const std::vector<Finished> results = run_processes(commands);
  for (auto result = results.begin(); Unit & unit : units) {
    if (!unit.object.empty()) continue;
    if (result->exit_code != 0) {
      throw Error(failure_text(fmt::format("compile the generated `{}`", unit.file), *result));
    }
    build.warnings += result++->errors;
    unit.object = cache.store_file(read_file(folder / (unit.file + ".o")), ".o");
    cache.store_record(unit.key, {unit.object});
  }
}

}  // namespace

Files headers_of(std::initializer_list<std::string_view> texts) {
  const fs::path root = header_folder();
  Files headers;
  for (const std::string_view text : texts) add_headers(text, root, "", headers);
  return headers;
}

Build build_generated(const Project& project, const std::string& name, const Emission& emission,
                      bool sanitize) {
  const Compiler compiler(FileKind::c);
  std::vector<std::string> words = compiler.words();
  for (const auto& flags :
       {{"-std=gnu11", "-iquote", "."}, common_flags(sanitize), project.flags}) {
    words.insert(words.end(), flags.begin(), flags.end());
  }
  // The compiler reads copies of the headers, so it sees exactly what the key covers.
  Files files = headers_of({emission.header, emission.source, emission.checks});
  files[name + ".h"] = emission.header;
  Fields key = compiler.identity();
  key.insert(key.end(), words.begin(), words.end());
  for (const auto& [path, text] : files) key.insert(key.end(), {path, sha256(text)});

  const Cache cache;
  Build build{.cached = true};
  std::vector<Unit> units;
  const auto add_unit = [&](const std::string& file, const std::string& text) {
    files[file] = text;
    key.insert(key.end(), {file, sha256(text)});
    const auto record = cache.find_record(key);
    units.push_back({file, key, record && cache.has_file(record->at(0)) ? record->at(0) : ""});
    build.cached = build.cached && !units.back().object.empty();
  };
  add_unit(name + ".c", emission.source);
  if (!emission.checks.empty()) add_unit(name + "_checks.c", emission.checks);
  if (!build.cached) compile(units, files, words, cache, build);

  for (const Unit& unit : units) build.objects.push_back({cache.path_of(unit.object), unit.file});
  link_build(build, sanitize, cache);
  return build;
}

}  // namespace lockstep
