#include "project/dependencies.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "project/cache.h"
#include "project/scan.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

// Each makes the compiler read a file that it does not list.
constexpr std::string_view opaque_flags[] = {
    "@",           "-B",        "-specs",         "--specs",        "--config",
    "-fplugin",    "-fprofile", "-fauto-profile", "-fmodule",       "-include-pch",
    "-Wp,",        "-Wa,",      "-Xclang",        "-Xpreprocessor", "-fsanitize-ignorelist",
    "-ivfsoverlay"};

class Finder {
 public:
  Finder(const Probe& probe, std::chrono::nanoseconds started) : probe_(probe), started_(started) {
    found_.complete = !probe.search_folders.empty();
    for (const fs::path& program : probe.programs) ask(Aspect::stamp, program);
  }

  void add_flags(const Command& command) {
    for (size_t i = 1; i < command.words.size(); ++i) {
      const std::string& word = command.words[i];
      const auto begins = [&](std::string_view start) { return word.starts_with(start); };
      if (std::ranges::any_of(opaque_flags, begins)) found_.complete = false;
      for (const std::string_view flag : {"-include", "-imacros"}) {
        if (!begins(flag)) continue;
        const bool apart = word == flag && i + 1 < command.words.size();
        add_quoted(command.folder, apart ? command.words[i + 1] : word.substr(flag.size()));
      }
    }
  }

  void add_file(const fs::path& path) {
    std::string text;
    try {
      text = read_file(path);
    } catch (const Error&) {
      found_.complete = false;
    }
    found_.answers[question(Aspect::content, path)] = sha256(text);
    // Asked after the read, so that an unchanged file is known to be what the compiler saw.
    if (changed_since(path, started_)) found_.complete = false;

    Mentions mentions = scan_source(text);
    if (mentions.hides_files) found_.complete = false;
    for (const std::string& name : mentions.quoted_headers) add_quoted(path.parent_path(), name);
    headers_.merge(mentions.angled_headers);
    found_.bugs.merge(mentions.bugs);
  }

  Dependencies finish() {
    for (const std::string& name : headers_) {
      for (const fs::path& folder : probe_.search_folders) places_.insert(folder / name);
    }
    for (const std::string& place : places_) add_place(place);
    return std::move(found_);
  }

 private:
  void add_quoted(const fs::path& first_folder, const std::string& name) {
    places_.insert(first_folder / name);
    headers_.insert(name);
  }

  void add_place(fs::path place) {
    if (found_.answers.contains(question(Aspect::content, place))) return;
    // One missing folder stands for every place below it.
    while (is_absent(place.parent_path()) && place.has_relative_path()) place = place.parent_path();
    ask(Aspect::presence, place);
    if (!is_absent(place) && changed_since(place, started_)) found_.complete = false;
  }

  bool is_absent(const fs::path& path) {
    return facts_.answer(question(Aspect::presence, path)) == Facts::absent;
  }

  void ask(Aspect aspect, const fs::path& path) {
    const Question asked = question(aspect, path);
    found_.answers[asked] = facts_.answer(asked);
  }

  const Probe& probe_;
  std::chrono::nanoseconds started_;
  Facts facts_;
  std::set<std::string> headers_;
  std::set<std::string> places_;
  Dependencies found_;
};

}  // namespace

Dependencies find_dependencies(const Command& command, const Probe& probe,
                               const std::vector<std::string>& files,
                               std::chrono::nanoseconds started) {
  Finder finder(probe, started);
  finder.add_flags(command);
  for (const std::string& file : std::set(files.begin(), files.end())) {
    finder.add_file(command.folder / file);
  }
  return finder.finish();
}

}  // namespace lockstep
