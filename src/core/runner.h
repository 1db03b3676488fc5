#pragma once

#include <span>
#include <vector>

#include "base/resources.h"
#include "core/call.h"
#include "core/model.h"

namespace lockstep {

// The determinism gate. It makes a call under every sequence of choices, twice each: at other
// addresses and over other junk. Whatever differs between the two is not a function of the inputs.
// One thread at a time may use a Runner.
class Runner {
 public:
  explicit Runner(const Model& model)
      : model_(model), first_(model, Side::first), second_(model, Side::second) {}

  // The runs last until the next call. They end with the first fault, if there is one.
  std::span<const Run> run(const Call& call);

  // Spent on second runs and comparisons.
  double gate_seconds = 0;

 private:
  const Model& model_;
  Caller first_;
  Caller second_;
  std::vector<Run> runs_;
  Run repeat_;
  uint64_t repeats_ = 0;
  Stopwatch watch_;
};

// For when `what` is not the same in two runs.
Fault differs(std::string_view what);

// How the results of two runs betray that they are not a function of the inputs, if they do.
std::optional<Fault> compare_bytes(const TypeRef& type, std::string_view what,
                                   std::string_view first, std::string_view second);

}  // namespace lockstep
