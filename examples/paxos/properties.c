#include <lockstep/model.h>

#include "paxos.h"

/* Clients are never told of two different values. */
static bool agreement(const lockstep_world* world) {
  const Proposal* first = NULL;
  uint32_t first_node = 0;
  for (uint32_t node = 0; node < world->nodes; ++node) {
    for (uint32_t index = 0;; ++index) {
      const Proposal* chosen = lockstep_reply_at(world, node, index);
      if (!chosen) break;
      if (!first) {
        first = chosen;
        first_node = node;
      } else if (*chosen != *first) {
        return lockstep_fail(world, "node %u says that %u was chosen, and node %u says %u",
                             first_node, *first, node, *chosen);
      }
    }
  }
  return true;
}

static bool promises_never_fall(const lockstep_world* before, const lockstep_world* after) {
  for (uint32_t node = 0; node < before->nodes; ++node) {
    const Acceptor* earlier = lockstep_disk(before, node);
    const Acceptor* later = lockstep_disk(after, node);
    if (later->promised < earlier->promised) {
      return lockstep_fail(after, "node %u went back from ballot %u to ballot %u", node,
                           earlier->promised, later->promised);
    }
  }
  return true;
}

/* Without this, a Paxos that never answers would satisfy `agreement`. */
static bool value_is_chosen(const lockstep_world* world) {
  for (uint32_t node = 0; node < world->nodes; ++node) {
    if (lockstep_reply_at(world, node, 0)) return true;
  }
  return false;
}

/* The case that makes Paxos hard. It takes two proposers. */
static bool rival_value_is_adopted(const lockstep_world* world) {
  for (uint32_t node = 0; node < world->nodes; ++node) {
    const Proposal* chosen = lockstep_reply_at(world, node, 0);
    if (chosen && *chosen != node + 1) return true;
  }
  return false;
}

LOCKSTEP_MODEL(paxos, paxos_core, {LOCKSTEP_INVARIANT(agreement)},
               {LOCKSTEP_ACTION_PROPERTY(promises_never_fall)}, {LOCKSTEP_WITNESS(value_is_chosen)},
               {LOCKSTEP_WITNESS(rival_value_is_adopted)});
