#pragma once

#include "explore/inquiry.h"

namespace lockstep::exploration {

// Runs a machine or a function straight through, with no search, and says what happens.
struct MachineStory {
  using Answers = std::function<std::optional<std::string>(ir::OutsideId)>;

  // It stops early when there is no answer, or after `most_steps`.
  MachineStory(const Inquiry& inquiry, ir::FunctionId machine, const std::string& arguments,
               const Answers& answers, size_t most_steps);

  // For a run that ends in a bug.
  Objection objection(const Inquiry& inquiry) const;

  std::string path_text() const;

  std::string call;
  Trace trace;
  std::vector<std::string> path;  // Of states.
  Returned last;
};

}  // namespace lockstep::exploration
