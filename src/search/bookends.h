#pragma once

#include <optional>
#include <vector>

#include "search/limits.h"
#include "search/verdict.h"

namespace lockstep {

// What comes before and after any search or simulation.
class Bookends {
 public:
  // Plays the prefix, if there is one, and makes its last world the one that the system starts in.
  // If that or a start fails, `evidence` says so. Throws an Error for a move that is not possible.
  Bookends(System& system, const Options& options, Evidence& evidence, Outcome& outcome);

  // Puts the prefix before the trace. Of a hosted model it tests the merges, and the trace.
  void close(Limits& limits, Evidence& evidence);

  std::vector<Move> starts;

 private:
  System& system_;
  std::vector<Move> prefix_;
};

// Makes the moves of a hosted model's failure again with no memory merged. If they go differently,
// the failure becomes that of the merge.
void confirm_on_real_heaps(System& system, Evidence& evidence);

}  // namespace lockstep
