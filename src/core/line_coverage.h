#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "core/breakpoints.h"
#include "core/flow.h"
#include "core/model.h"

namespace lockstep {

struct LinesReached {
  bool measured = false;  // That takes debug information, and x86-64.
  uint64_t total = 0;
  std::vector<SourceLine> missed;
};

// "paxos.c:41, 57-59; log.c:12". Past thirty places it gives a count.
std::string line_list(const std::vector<SourceLine>& lines);

// Finds the source lines of a core that never run. Optimised code blurs its lines, and where it
// leaves doubt a line is not reported. Needs what Breakpoints need.
class LineCoverage {
 public:
  explicit LineCoverage(const Model& model);

  LinesReached result() const;

 private:
  // The statements of each compiled function.
  using Bodies = std::map<const void*, std::vector<LineStart>>;

  std::set<SourceLine> reached_lines() const;
  std::set<SourceLine> lines_of_idle(const Bodies& bodies,
                                     const std::set<SourceLine>& reached) const;
  // Of the instructions in the blocks whose first is wanted.
  std::set<std::string> places_in(const std::function<bool(const void*)>& wanted) const;

  const Model& model_;
  std::vector<LineStart> starts_;  // By address.
  ControlFlow flow_;
  Breakpoints breakpoints_;
};

}  // namespace lockstep
