#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "base/process.h"

namespace lockstep {

using Words = std::vector<std::string>;

// A temporary folder in which tests build objects. Commands wait until `run` starts them together.
class Workshop {
 public:
  std::filesystem::path path(std::string_view name) const { return folder_.path() / name; }
  void write(std::string_view name, std::string_view content) const;

  // A file of tests/object/fixtures, and a copy of it here.
  static std::filesystem::path fixture(std::string_view name);
  void fetch(std::string_view name) const;

  // The words of `line` are separated by spaces.
  void queue(std::string_view line);

  // As `queue`, for a compiler, with debug information and Lockstep's headers.
  void compile(std::string_view line);

  // Throws if a command fails.
  void run();

 private:
  TemporaryFolder folder_;
  std::vector<Command> commands_;
};

}  // namespace lockstep
