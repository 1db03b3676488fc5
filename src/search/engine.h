#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/crew.h"
#include "base/error.h"
#include "search/limits.h"
#include "search/request.h"
#include "search/space.h"

namespace lockstep {

// Worlds that an expander is handed at once.
inline constexpr size_t batch_worlds = 128;

// For when a move that the search made cannot be made again.
inline Exhausted not_repeatable() {
  return Exhausted("the code did not make the same moves again, so it is not deterministic");
}

// The workers of one run, and the space that they share. Needs a Containment.
class Engine {
 public:
  // `starts` are the model's, none of which has failed.
  Engine(System& system, const Request& request, Limits& limits, const std::vector<Move>& starts);

  uint32_t workers() const { return crew.size(); }
  Machine& machine() { return *machines_.front(); }
  Expander& expander(uint32_t worker) { return *expanders_[worker]; }

  // The keys of the initial worlds, with repeats.
  KeyList initial_keys();

  // Calls `job` on pieces of [0, count), side by side, each at a multiple of `piece`.
  void for_pieces(size_t count, size_t piece,
                  const std::function<void(uint32_t worker, size_t first, size_t size)>& job);

  // Averaged over the workers.
  double gate_seconds() const;

  System& system;
  const Request& request;
  Limits& limits;
  std::unique_ptr<Space> space;
  Crew crew;

 private:
  const std::vector<Move>& starts_;
  std::vector<std::unique_ptr<Machine>> machines_;
  std::vector<std::unique_ptr<Expander>> expanders_;
};

}  // namespace lockstep
