#include <lockstep/model.hpp>

#include "lock.h"

namespace lock {
namespace {

using World = lockstep::World<Client>;

bool is_in(World world, uint32_t node, Phase phase) {
  return node != server_node && world.state(node).phase == phase;
}

// The first client from `node` on that believes it holds the lock, or else `world.nodes()`.
uint32_t next_holder(World world, uint32_t node) {
  while (node < world.nodes() && !is_in(world, node, Phase::holding)) ++node;
  return node;
}

bool one_holder(World world) {
  const uint32_t first = next_holder(world, 0);
  const uint32_t second = next_holder(world, first + 1);
  if (second >= world.nodes()) return true;
  return world.fail("clients %u and %u both hold the lock", first, second);
}

bool someone_holds(World world) { return next_holder(world, 0) < world.nodes(); }
bool subject_waits(World world) { return is_in(world, world.subject(), Phase::waiting); }
bool subject_holds(World world) { return is_in(world, world.subject(), Phase::holding); }

}  // namespace

LOCKSTEP_MODEL(lock, core, lockstep::invariant<one_holder>("one_holder"),
               lockstep::always_eventually<someone_holds>("lock_keeps_moving"),
               lockstep::leads_to<subject_waits, subject_holds>("nobody_starves").for_each_node(),
               lockstep::witness<someone_holds>("lock_is_taken"),
               lockstep::can_reach<someone_holds>("lock_can_be_taken"));

}  // namespace lock
