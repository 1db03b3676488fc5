// Init and Next of an actions model.
#include <algorithm>

#include "reference/world.h"

namespace reference {

std::vector<Move> init_actions(const System& system) {
  const auto init = [&](lockstep_context* context, void* state) {
    if (system.core.init) system.core.init(context, state);
  };
  std::vector<Move> moves;
  for (const Run& run : system.machine.runs(0, {Blob(system.core.state.size, '\0'), {}}, init)) {
    Move& move = moves.emplace_back(Move{.world = system.blank_world(), .threw = run.threw});
    move.world.visible.nodes[0].memory = run.memory;
  }
  return moves;
}

namespace {

Move take(const System& system, const World& world, uint32_t index, const Successor& successor) {
  const uint32_t fairness = items_of<lockstep_action>(system.core.actions)[index].fairness;
  Move move{world, fairness == LOCKSTEP_FAULT ? Cause::fault : Cause::progress};
  move.world.visible.nodes[0].memory = successor.memory;
  if (fairness == LOCKSTEP_WEAKLY_FAIR || fairness == LOCKSTEP_STRONGLY_FAIR) {
    move.obligation = {.owner = index,
                       .detail = successor.arguments,
                       .strong = fairness == LOCKSTEP_STRONGLY_FAIR ||
                                 system.options.fairness == lockstep::Fairness::strong};
  }
  const Blob& before = world.visible.nodes[0].memory.state;
  const Blob& after = successor.memory.state;
  lockstep_step step{.action = index,
                     .before = {before.data(), before.size()},
                     .after = {after.data(), after.size()}};
  std::ranges::copy(successor.arguments, step.arguments.values);
  system.observe(step, move);
  return move;
}

}  // namespace

std::vector<Move> action_moves(const System& system, const World& world) {
  const auto actions = items_of<lockstep_action>(system.core.actions);
  std::vector<Move> moves;
  for (uint32_t index = 0; index < actions.size(); ++index) {
    const Memory& memory = world.visible.nodes[0].memory;
    for (const Run& run : system.machine.runs(0, memory, actions[index].next)) {
      if (run.threw) moves.push_back({.world = world, .threw = true});
      for (const Successor& successor : run.taken) {
        moves.push_back(take(system, world, index, successor));
      }
    }
  }
  return moves;
}

}  // namespace reference
