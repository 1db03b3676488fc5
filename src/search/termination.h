#pragma once

#include <mutex>
#include <vector>

#include "world/node_rules.h"

namespace lockstep {

// Tries to prove, from the moves of single nodes, that no run goes round in a circle. Liveness then
// comes down to the quiescent worlds, and needs no graph.
//
// Budgets only fall, so a cycle of worlds has no request or fault in it, and so no reset either.
// Each node comes back to its local part. If the changes of local parts form no cycle, every move
// of the cycle leaves its local part as it was. If all such moves take a message away and send
// none, there can be no cycle. On a set network nothing is taken away, but then nothing new can be
// sent, and the move matters only if it postpones a timer.
class Termination {
 public:
  explicit Termination(const System& system);

  // Must see every reaction that the search uses. Any thread may call.
  void note(ActionId action, PartId before, const Reaction& reaction);

  // No worker may be running.
  bool is_proved();

 private:
  struct Change {
    PartId before;
    PartId after;
  };

  const System& system_;
  std::atomic<bool> possible_;
  std::mutex mutex_;
  std::vector<std::vector<Change>> changes_;  // Of each node.
};

}  // namespace lockstep
