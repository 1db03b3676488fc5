#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "core/model.h"

namespace lockstep {

struct LinesReached {
  bool measured = false;  // That takes debug information, and x86-64.
  uint64_t total = 0;
  std::vector<SourceLine> missed;
};

// "paxos.c:41, 57-59; log.c:12". Past thirty places it gives a count.
std::string line_list(const std::vector<SourceLine>& lines);

// Finds the source lines of a core that never run, on the very code that ships. Each statement
// starts with a breakpoint that removes itself when it is hit, so a line costs one signal in the
// whole search. Needs a Containment; make and destroy it while no thread runs the core.
class LineCoverage {
 public:
  explicit LineCoverage(const Model& model);
  ~LineCoverage();
  LineCoverage(const LineCoverage&) = delete;
  LineCoverage& operator=(const LineCoverage&) = delete;

  LinesReached result() const;

 private:
  static bool on_trap(void* context);
  bool protect(int protection) const;

  std::vector<LineStart> starts_;       // By address.
  std::vector<uint8_t*> addresses_;     // The distinct ones, in order...
  std::vector<uint8_t> originals_;      // ...the bytes that were there...
  std::vector<std::atomic<bool>> hit_;  // ...and whether they ran.
};

}  // namespace lockstep
