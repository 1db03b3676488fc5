#include "object/toolchain.h"

#include <sstream>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace lockstep {

void Workshop::write(std::string_view name, std::string_view content) const {
  std::filesystem::create_directories(path(name).parent_path());
  write_file(path(name), content);
}

std::filesystem::path Workshop::fixture(std::string_view name) {
  return std::filesystem::path(LOCKSTEP_SOURCE_DIR "/tests/object/fixtures") / name;
}

void Workshop::fetch(std::string_view name) const { write(name, read_file(fixture(name))); }

void Workshop::queue(std::string_view line) {
  Command command{.folder = folder_.path()};
  std::istringstream stream{std::string(line)};
  for (std::string word; stream >> word;) command.words.push_back(word);
  commands_.push_back(std::move(command));
}

void Workshop::compile(std::string_view line) {
  queue(line);
  Words& words = commands_.back().words;
  words.insert(words.begin() + 1, {"-g", "-w", "-I" LOCKSTEP_SOURCE_DIR "/include"});
}

void Workshop::run() {
  const std::vector<Command> commands = std::exchange(commands_, {});
  const std::vector<Finished> results = run_processes(commands);
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].exit_code == 0) continue;
    throw Error(joined(commands[i].words, " ") + "\n" + results[i].errors);
  }
}

}  // namespace lockstep
