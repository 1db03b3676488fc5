#include <lockstep/model.hpp>

#include "election.h"

namespace election {
namespace {

using World = lockstep::World<Voter>;

bool has_led(World world, uint32_t node, Term term) {
  for (const Term won : world.replies(node)) {
    if (won == term) return true;
  }
  return false;
}

bool one_leader_per_term(World world) {
  for (uint32_t node = 0; node < world.nodes(); ++node) {
    for (const Term term : world.replies(node)) {
      for (uint32_t rival = 0; rival < node; ++rival) {
        if (has_led(world, rival, term)) {
          return world.fail("nodes %u and %u both won term %d", rival, node, term);
        }
      }
    }
  }
  return true;
}

bool terms_never_fall(World before, World after) {
  for (uint32_t node = 0; node < before.nodes(); ++node) {
    const Term earlier = before.disk(node).term;
    const Term later = after.disk(node).term;
    if (later < earlier) {
      return after.fail("node %u went back from term %d to term %d", node, earlier, later);
    }
  }
  return true;
}

bool someone_has_won(World world) {
  for (uint32_t node = 0; node < world.nodes(); ++node) {
    if (!world.replies(node).empty()) return true;
  }
  return false;
}

}  // namespace

LOCKSTEP_MODEL(election, core, lockstep::invariant<one_leader_per_term>("one_leader_per_term"),
               lockstep::action_property<terms_never_fall>("terms_never_fall"),
               lockstep::eventually<someone_has_won>("someone_is_elected"),
               lockstep::witness<someone_has_won>("someone_can_win"));

}  // namespace election
