#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>

#include "base/options.h"
#include "search/tuning.h"

namespace lockstep {

struct Progress {
  uint64_t states = 0;
  uint64_t transitions = 0;
  uint64_t depth = 0;
  uint64_t memory_bytes = 0;
  double seconds = 0;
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
  Tuning tuning;
};

}  // namespace lockstep
