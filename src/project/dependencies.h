#pragma once

#include <chrono>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/process.h"
#include "project/facts.h"
#include "project/toolchain.h"

namespace lockstep {

// All that a finished compile depended on, beside its command.
struct Dependencies {
  // The same answers mean the same object. They cover each file that was read, and each place where
  // a header might have been sought, since a new file there could shadow one that was read.
  std::map<Question, std::string> answers;
  // False if the answers may not tell everything, so that the object must not be used again.
  bool complete = true;
  std::set<std::string> bugs;  // Those that the files mention.
};

// `files` are those that the compiler read, in a run of `command` that began after `started`.
Dependencies find_dependencies(const Command& command, const Probe& probe,
                               const std::vector<std::string>& files,
                               std::chrono::nanoseconds started);

}  // namespace lockstep
