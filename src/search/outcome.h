#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/options.h"
#include "schema/value.h"

namespace lockstep {

// The numbers are the exit codes.
enum class Verdict : uint8_t { pass = 0, violation = 1, incomplete = 2, error = 3 };

enum class Standing : uint8_t {
  undecided,  // The search stopped first.
  holds,
  violated,
  vacuous,  // Nothing that it speaks of ever happened.
  skipped,  // This mode cannot decide its kind.
};

struct PropertyResult {
  std::string name;
  std::string kind;
  Standing standing = Standing::undecided;
};

// One world of a trace, and how it came about.
struct TraceStep {
  Value action;
  std::string words;
  std::vector<std::string> effects;
  Value world;
};

struct Trace {
  std::vector<TraceStep> steps;  // The initial world first.
  // In a lasso, the index of the step whose world the last one repeats.
  std::optional<size_t> loop_start;
  std::vector<std::string> notes;  // Such as why the loop is fair.
};

// All that a run found. Text, JSON and the exit code are made from this and nothing else.
struct Outcome {
  Verdict verdict = Verdict::error;
  std::string violated;  // A property's name, or a built-in one: "determinism", "no_crash"...
  std::string reason;    // For anything but a pass.
  uint64_t states = 0;
  uint64_t transitions = 0;
  uint64_t depth = 0;
  Trace trace;
  std::vector<PropertyResult> properties;
};

}  // namespace lockstep
