#include "project/link.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/process.h"
#include "hosted/link_text.h"
#include "project/facts.h"
#include "project/symbols.h"
#include "project/toolchain.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

// Reading libstdc++ doubles the time of a link, and most C++ cores use none of it.
bool needs_cpp_runtime(const Symbols& symbols) {
  return std::ranges::any_of(symbols.undefined, [&](const std::string& name) {
    const bool is_cpp = name.starts_with("_Z") || name.starts_with("__cxa_") ||
                        name.starts_with("__gxx_") || name == "__dynamic_cast";
    return is_cpp && !symbols.defined.contains(name);
  });
}

std::string with_labels(std::string text, const std::vector<Build::Object>& objects) {
  for (const auto& [path, label] : objects) {
    for (size_t at = 0; (at = text.find(path.native(), at)) != std::string::npos;
         at += label.size()) {
      text.replace(at, path.native().size(), label);
    }
  }
  return text;
}

std::string explain_failure(const Finished& finished, const std::vector<Build::Object>& objects) {
  std::string text = with_labels(failure_text("link the model", finished), objects);
  if (text.find("-fPIC") != std::string::npos || text.find("R_X86_64_TPOFF") != std::string::npos) {
    text +=
        "\nLockstep loads the model as a shared object: compile that file with -fPIC, or give its "
        "source instead.";
  }
  return text;
}

// Writes what a hosted model is linked with into the command's folder, and names it.
void add_hosting(Command& command, Symbols symbols, const Compiler& cpp) {
#ifndef __x86_64__
  throw Error("hosted cores need x86-64");
#endif
  if (std::ranges::any_of(symbols.undefined, hosted::is_string_code)) {
    const std::string code = "string-inst.o";
    const Finished finished = run_process(
        {.words = {"ar", "x", cpp.library_file("stdc++"), code}, .folder = command.folder});
    if (finished.exit_code != 0) {
      throw Error(failure_text("find the code of std::string", finished));
    }
    add_symbols(command.folder / code, code, symbols);
    command.words.push_back(code);
  }
  std::erase_if(symbols.undefined,
                [&](const auto& name) { return symbols.defined.contains(name); });
  write_file(command.folder / "imports.s", hosted::stub_text(symbols.undefined));
  write_file(command.folder / "hosted.ld", hosted::script_text());
  command.words.insert(command.words.end(),
                       {"imports.s", "-u", hosted::hosting_symbol, "-nostartfiles", "-T",
                        "hosted.ld", "-Wl,-z,now,-z,relro"});
}

struct Linked {
  std::string library;  // A file of the cache.
  std::string warnings;
  bool cached = true;
};

Linked link_objects(const std::vector<Build::Object>& objects, bool sanitize, const Cache& cache) {
  // -Bsymbolic keeps a model from binding to a namesake in the checker, and is what lets objects
  // compiled as PIE into a shared object. Undefined symbols are left for the purity gate to
  // explain.
  std::vector<std::string> arguments = {"-shared", "-Wl,-Bsymbolic", "-Wl,-z,undefs"};
  const fs::path runtime = sanitize ? sanitizer_runtime() : "";
  if (sanitize) arguments.insert(arguments.end(), {"-Wl,--no-as-needed", runtime});
  arguments.emplace_back("-Wl,--start-group");
  for (const Build::Object& object : objects) arguments.push_back(object.path);
  arguments.insert(arguments.end(), {"-Wl,--end-group", "-Wl,--as-needed", "-lm"});

  const Compiler c(FileKind::c);
  const Compiler cpp(FileKind::cpp);
  Fields key = arguments;
  for (const Fields& part :
       {c.identity(), cpp.identity(), Fields{stamp_of(runtime), hosted::link_version()}}) {
    key.insert(key.end(), part.begin(), part.end());
  }
  if (const auto record = cache.find_record(key); record && cache.has_file(record->at(0))) {
    return {.library = record->at(0)};
  }

  Symbols symbols;
  for (const Build::Object& object : objects) add_symbols(object.path, object.label, symbols);
  const TemporaryFolder scratch = cache.scratch();
  Command command{.words = (needs_cpp_runtime(symbols) ? cpp : c).words(),
                  .folder = scratch.path()};
  // Nothing refers to a model, so the linker would leave it in its archive.
  for (const std::string& name : symbols.defined) {
    if (name.starts_with(model_prefix)) command.words.insert(command.words.end(), {"-u", name});
  }
  if (symbols.defined.contains(hosted::hosting_symbol)) add_hosting(command, symbols, cpp);
  command.words.insert(command.words.end(), arguments.begin(), arguments.end());
  command.words.insert(command.words.end(), {"-o", "model.so"});
  const Finished finished = run_process(command);
  if (finished.exit_code != 0) throw Error(explain_failure(finished, objects));

  const std::string library = cache.store_file(read_file(scratch.path() / "model.so"), ".so");
  cache.store_record(key, {library});
  return {.library = library, .warnings = with_labels(finished.errors, objects), .cached = false};
}

}  // namespace

void link_build(Build& build, bool sanitize, const Cache& cache) {
  const Linked linked = link_objects(build.objects, sanitize, cache);
  build.library = cache.path_of(linked.library);
  build.sha256 = build.library.stem();
  build.warnings += linked.warnings;
  build.cached = build.cached && linked.cached;
  if (!build.cached) cache.trim();
}

}  // namespace lockstep
