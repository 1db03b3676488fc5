#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace lockstep {

// No shell sees the words. The first is the program, looked up in PATH unless it holds a slash.
struct Command {
  std::vector<std::string> words;
  std::filesystem::path folder;          // Where it runs. Empty means the current folder.
  std::vector<std::string> environment;  // "NAME=VALUE", laid over that of this process.
  std::string input;
  // If there is one, it is asked often. Once it is true, the child and its own children are killed.
  std::function<bool()> is_unwanted;
};

struct Finished {
  int exit_code = 0;  // 128 plus the number of the signal, if one ended it.
  std::string output;
  std::string errors;
};

// Runs a child, and waits for it. Throws an Error only if it cannot be started.
Finished run_process(const Command& command);

// Runs as many at once as there are usable cores. The results are in the order of the commands.
std::vector<Finished> run_processes(std::span<const Command> commands);

}  // namespace lockstep
