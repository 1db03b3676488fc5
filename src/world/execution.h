#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "world/machine.h"

namespace lockstep {

// Moves that have really been made, from a start on.
struct Execution {
  std::vector<Move> moves;
  std::optional<size_t> loop_start;  // The move whose world the last one comes back to.
  std::vector<std::string> notes;

  const World& world() const { return moves.back().to; }
};

// Makes chosen moves on the real code, and asks the safety properties as it goes.
class Player {
 public:
  using ActionTest = std::function<bool(ActionId)>;
  using MoveTest = std::function<bool(const Move&)>;

  explicit Player(Machine& machine) : machine_(machine) {}

  // Makes the first move that passes both tests, or else one on which the core faults under an
  // action that passes the first. The first move is a start. Returns false if there is none.
  bool play(const ActionTest& action_fits, const MoveTest& move_fits);

  Execution execution;
  std::optional<Failure> failure;  // Of the last move, or of the world that it reached.

 private:
  bool pick(std::vector<Move> moves, const MoveTest& move_fits);

  Machine& machine_;
};

}  // namespace lockstep
