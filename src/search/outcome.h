#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "base/options.h"
#include "object/debug_info.h"
#include "object/gate.h"
#include "schema/value.h"

namespace lockstep {

// The numbers are the exit codes.
enum class Verdict : uint8_t { pass = 0, violation = 1, incomplete = 2, error = 3 };

// Only a search can say that a property holds. In a simulation `pass` means that nothing was found.
// In a replay it means that the bug is gone.
enum class Mode : uint8_t { search, simulation, replay };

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
  std::vector<std::string> notes;     // Such as why the loop is fair.
  bool shortest = false;              // No shorter one leads to this failure.
  std::vector<std::string> commands;  // Of the shell, that make the same calls.
};

// One line of the report on a program.
struct Remark {
  enum class Mark : uint8_t { holds, fails, warning, undecided, plain };

  Mark mark = Mark::plain;
  std::string words;
  std::vector<std::string> details;
};

struct Chapter {
  std::string title;
  std::vector<Remark> remarks;
};

struct LifecycleFacts {
  std::string name;  // The cell's, or "Cell.region" after its first.
  uint64_t states = 0;
  uint64_t transitions = 0;
  std::vector<std::string> terminal;
};

struct ObligationResult {
  enum class Result : uint8_t { proved, refuted, checked };

  std::string place;
  std::string function;
  std::string words;
  Result result = Result::checked;
  std::string note;  // The values that refute it, or what would prove it.
};

// What is said only of a program in the language.
struct ProgramReport {
  std::vector<Chapter> chapters;
  std::vector<LifecycleFacts> lifecycles;
  std::vector<std::string> bounds;
  Value values;  // Those that were explored, by "function.parameter".
  std::vector<ObligationResult> obligations;
  std::string proof_trouble;  // Why the solver could not be used.
  uint64_t proofs_reused = 0;
  double proof_seconds = 0;
};

// All that a run found. Text, JSON and the exit code are made from this and nothing else.
struct Outcome {
  Verdict verdict = Verdict::error;
  std::string violated;  // A property's name, or a built-in one: "determinism", "no_crash"...
  std::string reason;    // For anything but a pass.
  uint32_t subject = 0;  // For which a liveness property failed.
  uint64_t states = 0;
  uint64_t transitions = 0;
  uint64_t depth = 0;
  Trace trace;
  std::vector<PropertyResult> properties;

  std::string model;
  Options options;  // With nothing left unsaid.
  Mode mode = Mode::search;
  bool diverged = false;  // A replay is `incomplete` because the trace no longer applies.
  uint64_t walks = 0;
  uint64_t seed = 0;
  uint32_t workers = 0;
  std::vector<std::string> assumptions;  // Of the liveness properties.
  std::vector<std::string> growth;       // What was still growing when a limit ended the search.
  std::vector<std::string> never_seen;   // Kinds of event, and actions, that no world had.
  uint64_t line_count = 0;               // Zero unless lines were measured.
  std::vector<SourceLine> missed_lines;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;

  std::optional<ProgramReport> program;

  // Known only to whoever built the model.
  std::string bug;
  bool sanitized = false;
  std::string object_sha256;
  std::vector<GateFinding> impurities;
  double build_seconds = 0;
  double search_seconds = 0;
  double gate_seconds = 0;
};

// Of a run that ended in an exception: `incomplete` if it ran out of something, and else `error`.
Outcome outcome_of(const std::exception& error);

}  // namespace lockstep
