#include "project/compile.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "project/dependencies.h"
#include "project/inputs.h"
#include "project/scan.h"
#include "project/toolchain.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

// How every source of one language is compiled.
struct Recipe {
  Command command;
  Fields key;
};

struct Job {
  fs::path source;
  std::string argument;  // The source as the compiler is told it.
  Fields key;
};

std::string bug_macro(const BuildOptions& options) {
  return options.bug ? "LOCKSTEP_BUG_" + *options.bug : "";
}

Recipe recipe_for(FileKind language, const Project& project, const BuildOptions& options) {
  const Compiler compiler(language);
  std::vector<std::string> words = compiler.words();
  const auto add = [&](const std::vector<std::string>& more) {
    words.insert(words.end(), more.begin(), more.end());
  };
  if (language == FileKind::c) {
    // LOCKSTEP_TYPE names a type only through sizeof, which does not count as a use. The C++ layer
    // anchors its types instead, since this flag would describe the whole standard library.
    add({"-std=gnu11", "-fno-eliminate-unused-debug-types"});
  } else {
    add({"-std=gnu++20"});
  }
  add(common_flags(options.sanitize));
  if (options.bug) add({"-D" + bug_macro(options) + "=1"});
  add(project.flags);

  Fields key = compiler.identity();
  key.insert(key.end(), words.begin(), words.end());
  key.insert(key.end(), {bug_macro(options), project.folder});
  return {.command = {.words = words, .folder = project.folder}, .key = key};
}

// A record is the object's name, the bugs mentioned, and then pairs of question and answer.
Fields to_record(const std::string& object, const Dependencies& dependencies) {
  Fields record = {object, fmt::format("{}", fmt::join(dependencies.bugs, " "))};
  for (const auto& [asked, answer] : dependencies.answers) {
    record.insert(record.end(), {asked, answer});
  }
  return record;
}

bool reuse(const Job& job, const Cache& cache, Facts& facts, Compiled& compiled) {
  const auto record = cache.find_record(job.key);
  if (!record) return false;
  for (size_t i = 2; i < record->size(); i += 2) {
    if (facts.answer(record->at(i)) != record->at(i + 1)) return false;
  }
  if (!cache.has_file(record->at(0))) return false;
  compiled.objects[job.source] = record->at(0);
  std::istringstream bugs(record->at(1));
  for (std::string bug; bugs >> bug;) compiled.bugs.insert(bug);
  return true;
}

// The compiler is asked, since a macro can also come from $CC, a response file or -include.
void refuse_other_bugs(const Probe& probe, const BuildOptions& options) {
  for (const std::string& macro : probe.bug_macros) {
    if (macro == bug_macro(options)) continue;
    throw Error(
        fmt::format("the compiler flags define {}; only --bug may switch on a planted bug", macro));
  }
}

void run_jobs(const std::vector<Job>& jobs, const std::map<FileKind, Recipe>& recipes,
              const BuildOptions& options, const Cache& cache, Compiled& compiled) {
  const TemporaryFolder scratch = cache.scratch();
  const auto output = [&](size_t job, std::string_view extension) {
    return scratch.path() / fmt::format("{}.{}", job, extension);
  };
  std::vector<Command> commands;
  for (size_t i = 0; i < jobs.size(); ++i) {
    auto& words = commands.emplace_back(recipes.at(kind_of(jobs[i].source)).command).words;
    words.insert(words.end(), {"-MD", "-MT", "object", "-MF", output(i, "d"), "-o", output(i, "o"),
                               "-c", jobs[i].argument});
  }
  for (const auto& [language, recipe] : recipes) {
    commands.push_back(probe_command(recipe.command, language));
  }

  const auto started = dividing_moment();
  const std::vector<Finished> results = run_processes(commands);
  std::map<FileKind, Probe> probes;
  for (size_t i = jobs.size(); const auto& [language, recipe] : recipes) {
    probes[language] = parse_probe(results[i++], recipe.command.folder);
    refuse_other_bugs(probes[language], options);
  }

  std::vector<std::string> failures;
  for (size_t i = 0; i < jobs.size(); ++i) {
    const Job& job = jobs[i];
    if (results[i].exit_code != 0) {
      failures.push_back(failure_text(fmt::format("compile `{}`", job.argument), results[i]));
      continue;
    }
    const std::string object = cache.store_file(read_file(output(i, "o")), ".o");
    std::vector<std::string> files = parse_make_rule(read_file(output(i, "d")));
    files.push_back(job.argument);
    Dependencies dependencies =
        find_dependencies(commands[i], probes.at(kind_of(job.source)), files, started);
    if (dependencies.complete) cache.store_record(job.key, to_record(object, dependencies));
    compiled.objects[job.source] = object;
    compiled.bugs.merge(dependencies.bugs);
    compiled.warnings += results[i].errors;
  }
  if (!failures.empty()) throw Error(joined(failures, "\n"));
}

}  // namespace

Compiled compile_sources(const Project& project, const BuildOptions& options, const Cache& cache) {
  Compiled compiled;
  Facts facts;
  std::map<FileKind, Recipe> recipes;
  std::vector<Job> jobs;
  for (const fs::path& source : project.files) {
    const FileKind language = kind_of(source);
    if (!is_source(language)) continue;
    if (!recipes.contains(language)) recipes[language] = recipe_for(language, project, options);
    Job job{.source = source, .argument = label_of(project, source), .key = recipes[language].key};
    if (job.argument.starts_with('-') || job.argument.starts_with('@')) job.argument = source;
    // With the content in the key, going back to an earlier version is a hit.
    job.key.insert(job.key.end(), {job.argument, facts.answer(question(Aspect::content, source))});
    if (!reuse(job, cache, facts, compiled)) jobs.push_back(std::move(job));
  }
  compiled.cached = jobs.empty();
  if (!jobs.empty()) run_jobs(jobs, recipes, options, cache, compiled);
  return compiled;
}

}  // namespace lockstep
