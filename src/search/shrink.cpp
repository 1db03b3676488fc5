#include "search/shrink.h"

#include <fmt/core.h>

namespace lockstep {
namespace {

// Plays the moves outside [first, last), passing over those that are no longer possible.
Player play_without(Machine& machine, const std::vector<Move>& moves, size_t first, size_t last) {
  const Parts& parts = machine.system.parts;
  Player player(machine);
  for (size_t index = 0; index < moves.size() && !player.failure; ++index) {
    if (index >= first && index < last) continue;
    const Move& wanted = moves[index];
    const Action& action = parts.actions[wanted.action];
    const bool acts = action.kind == ActionKind::act;
    player.play(
        [&](ActionId id) {
          const Action& other = parts.actions[id];
          return std::tie(other.kind, other.node, other.peer, other.number, other.inside) ==
                     std::tie(action.kind, action.node, action.peer, action.number,
                              action.inside) &&
                 (acts || other.body == action.body);
        },
        [&](const Move& move) {
          return move.picks_as(wanted) && (!acts || move.action == wanted.action);
        });
  }
  return player;
}

}  // namespace

void shrink(Machine& machine, Evidence& evidence) {
  if (!evidence.failure || evidence.failure->rank.urgent || evidence.failure->is_limit()) return;
  const std::string name = evidence.failure->name;
  std::vector<Move>& moves = evidence.execution.moves;
  const size_t original = moves.size();
  for (size_t run = original / 2; run > 0;) {
    const size_t before = moves.size();
    for (size_t first = 1; first < moves.size();) {
      Player player = play_without(machine, moves, first, first + run);
      if (player.failure && player.failure->name == name) {
        moves = std::move(player.execution.moves);
        evidence.failure = player.failure;
      } else {
        first += run;
      }
    }
    if (run > 1 || moves.size() == before) run /= 2;
  }
  if (moves.size() < original) {
    evidence.execution.notes.push_back(fmt::format("shrunk from {} steps", original));
  }
}

}  // namespace lockstep
