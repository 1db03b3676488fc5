#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/process.h"
#include "project/cache.h"
#include "project/inputs.h"

namespace lockstep {

// $CC or cc, or $CXX or c++.
class Compiler {
 public:
  explicit Compiler(FileKind language);

  // The program and any words that came with it. Throws an Error if it is not installed.
  const std::vector<std::string>& words() const;

  // The path of libNAME.a among the system's libraries. Throws an Error if there is none.
  std::filesystem::path library_file(const std::string& name) const;

  // Changes with the program, and with the environment variables that it reads.
  Fields identity() const;

 private:
  const char* variable_;
  std::vector<std::string> words_;
  bool installed_ = false;
};

// For C and C++ alike.
std::vector<std::string> common_flags(bool sanitize);

// What a compiler says about itself under some flags.
struct Probe {
  std::vector<std::filesystem::path> search_folders;  // Those that do not exist yet, too.
  std::vector<std::filesystem::path> programs;        // Those that the driver runs, such as cc1.
  std::vector<std::string> bug_macros;                // The LOCKSTEP_BUG_ macros that are defined.
};

Command probe_command(Command compiler_with_flags, FileKind language);
Probe parse_probe(const Finished& finished, const std::filesystem::path& folder);

// "cannot WHAT:", and then the words of the tool that failed.
std::string failure_text(std::string_view what, const Finished& finished);

// Changes with the program that PATH gives for `name`, and with whether there is one.
std::string identity_of(const std::string& name);

// The folder that holds lockstep/core.h.
std::filesystem::path header_folder();

}  // namespace lockstep
