#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/files.h"

namespace lockstep::proving {

// The z3 on PATH, with what tells one build of it from another.
struct Installation {
  std::filesystem::path path;
  std::string identity;
};

// Throws an Error if there is none.
Installation find_z3();

// What it prints, and then ends, at the limit that it is given.
inline constexpr std::string_view out_of_memory = "(error \"out of memory\")\n";

// A child process, which starts when it is first spoken to.
class Z3 {
 public:
  explicit Z3(std::filesystem::path path) : path_(std::move(path)) {}
  ~Z3() { stop(); }
  Z3(const Z3&) = delete;
  Z3& operator=(const Z3&) = delete;

  // What it prints for the commands, or nothing if that takes too long, and it has been stopped.
  // Throws an Error if it cannot start, or ends.
  std::optional<std::string> exchange(std::string commands);

  // Returns its status, as `waitpid` gives it.
  int stop();

  static constexpr int patience_seconds = 20;

 private:
  void start();
  [[noreturn]] void report_end(const std::string& output);

  std::filesystem::path path_;
  pid_t child_ = 0;
  std::optional<FileDescriptor> socket_;
};

// The start of what it printed, for a message.
std::string excerpt_of(std::string_view output);

}  // namespace lockstep::proving
