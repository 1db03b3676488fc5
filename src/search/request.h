#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>

#include "base/options.h"
#include "search/tuning.h"

namespace lockstep {

struct Progress {
  uint64_t states = 0;
  uint64_t transitions = 0;
  uint64_t depth = 0;
  uint64_t memory_bytes = 0;
  double seconds = 0;
  uint64_t walks = 0;  // In a simulation.
};

// One run of the checker: what to search, and within which limits.
struct Request {
  Options options;
  uint32_t workers = 0;       // Zero means every core that the process may use.
  uint64_t memory_bytes = 0;  // Zero means what the machine or the cgroup allows.
  std::optional<double> seconds;
  std::optional<uint64_t> max_states;
  const std::atomic<bool>* interrupted = nullptr;
  std::function<void(const Progress&)> on_progress;  // Called about ten times a second.
  bool line_coverage = false;  // Patches the core's code in memory while the search runs.
  bool gate_all = false;       // In an actions model, run every step twice and not just a sample.
  bool strict = false;
  std::vector<std::string> warnings;  // From before the model was loaded.
  Tuning tuning;

  // Takes a key of Options, or property, prefix, settings.NAME, workers, memory, time or
  // max_states. Throws an Error for any other, for a bad value, and for a key that was set before.
  void set(std::string_view key, std::string_view value);

  std::set<std::string, std::less<>> keys_set;
};

}  // namespace lockstep
