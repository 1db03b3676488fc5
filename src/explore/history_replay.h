// Judges a store's history by the checker's rules for calls, commands and deadlines.
#pragma once

#include <set>
#include <string>

#include "program/invoker.h"
#include "program/json.h"

namespace lockstep {

struct HistoryVerdict {
  // The numbers are the exit codes.
  enum class Kind : uint8_t { legal, violation, illegal };

  Kind kind = Kind::legal;
  uint64_t rows = 0;  // Unless it is legal, the last of them is at fault.
  std::string reason;
  // The names of the `always` and `every step` properties.
  std::set<std::string> checked;
  std::set<std::string> unchecked;
};

// `history` is what `lockstep history --json` gives. Throws an Error if it is not.
HistoryVerdict replay_history(const ir::Program& program, Entries entries, const JsonNode& history);

}  // namespace lockstep
