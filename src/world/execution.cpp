#include "world/execution.h"

#include <algorithm>

namespace lockstep {

bool Player::play(const ActionTest& action_fits, const MoveTest& move_fits) {
  if (execution.moves.empty()) return pick(machine_.starts(), move_fits);
  return std::ranges::any_of(machine_.openings(execution.world()), [&](const Opening& opening) {
    return action_fits(opening.offer.action) &&
           pick(machine_.take(execution.world(), opening), move_fits);
  });
}

bool Player::pick(std::vector<Move> moves, const MoveTest& move_fits) {
  auto chosen = std::ranges::find_if(moves, move_fits);
  if (chosen == moves.end()) chosen = std::ranges::find_if_not(moves, &Move::arrives);
  if (chosen == moves.end()) return false;
  if (!execution.moves.empty()) machine_.check_move(execution.world(), *chosen);
  failure = chosen->failure ? chosen->failure : machine_.check_world(chosen->to);
  execution.moves.push_back(std::move(*chosen));
  return true;
}

}  // namespace lockstep
