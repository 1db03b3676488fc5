#include <lockstep/model.hpp>

#include "chain.h"

namespace chain {
namespace {

using World = lockstep::World<Replica>;

constexpr uint32_t head = 0;

bool is_prefix(const Log& part, const Log& whole) {
  if (part.length > whole.length) return false;
  for (Index i = 0; i < part.length; ++i) {
    if (part.values[i] != whole.values[i]) return false;
  }
  return true;
}

bool contains(const Log& log, Value value) {
  for (Index i = 0; i < log.length; ++i) {
    if (log.values[i] == value) return true;
  }
  return false;
}

bool is_answered(World world, Value value) {
  for (const Value reply : world.replies(head)) {
    if (reply == value) return true;
  }
  return false;
}

bool logs_are_prefixes(World world) {
  for (uint32_t node = 1; node < world.nodes(); ++node) {
    if (!is_prefix(world.disk(node), world.disk(node - 1))) {
      return world.fail("node %u has an entry on disk that node %u lacks", node, node - 1);
    }
  }
  return true;
}

bool acked_everywhere(World world) {
  for (const Value value : world.replies(head)) {
    for (uint32_t node = 0; node < world.nodes(); ++node) {
      if (!contains(world.disk(node), value)) {
        return world.fail("%d was acknowledged, but is not on the disk of node %u", value, node);
      }
    }
  }
  return true;
}

bool disks_only_grow(World before, World after) {
  for (uint32_t node = 0; node < before.nodes(); ++node) {
    if (!is_prefix(before.disk(node), after.disk(node))) {
      return after.fail("node %u lost or changed an entry on its disk", node);
    }
  }
  return true;
}

bool all_answered(World world) {
  const Log& log = world.disk(head);
  for (Index i = 0; i < log.length; ++i) {
    if (!is_answered(world, log.values[i])) {
      return world.fail("%d is on the head's disk, and its client has no answer", log.values[i]);
    }
  }
  return true;
}

bool write_is_acked(World world) { return !world.replies(head).empty(); }

}  // namespace

LOCKSTEP_MODEL(chain, core, lockstep::invariant<logs_are_prefixes>("logs_are_prefixes"),
               lockstep::invariant<acked_everywhere>("acked_everywhere"),
               lockstep::action_property<disks_only_grow>("disks_only_grow"),
               lockstep::when_quiescent<all_answered>("answered_when_idle"),
               lockstep::always_eventually<all_answered>("always_answers"),
               lockstep::witness<write_is_acked>("write_is_acked"),
               lockstep::can_reach<all_answered>("can_answer"));

}  // namespace chain
