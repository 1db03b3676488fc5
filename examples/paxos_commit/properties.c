#include <lockstep/model.h>

#include "paxos_commit.h"

static int managers_in(const lockstep_world* world, ManagerPhase phase) {
  const PaxosCommitSettings* settings = world->settings;
  const PaxosCommit* now = world->shared;
  int count = 0;
  for (int manager = 0; manager < settings->managers; ++manager) {
    count += now->managers[manager].phase == phase;
  }
  return count;
}

static bool consistent(const lockstep_world* world) {
  if (managers_in(world, COMMITTED) == 0 || managers_in(world, ABORTED) == 0) return true;
  return lockstep_fail(world, "one manager has committed, and another has aborted");
}

static bool one_outcome(const lockstep_world* world) {
  const PaxosCommit* now = world->shared;
  if (!now->commit_announced || !now->abort_announced) return true;
  return lockstep_fail(world, "leaders have announced both commit and abort");
}

static bool all_commit(const lockstep_world* world) {
  const PaxosCommitSettings* settings = world->settings;
  return managers_in(world, COMMITTED) == settings->managers;
}

static bool is_announced(const lockstep_world* world) {
  const PaxosCommit* now = world->shared;
  return now->commit_announced || now->abort_announced;
}

LOCKSTEP_MODEL(paxos_commit, paxos_commit_core, {LOCKSTEP_INVARIANT(consistent)},
               {LOCKSTEP_INVARIANT(one_outcome)}, {LOCKSTEP_WITNESS(all_commit)},
               {LOCKSTEP_CAN_REACH("never_blocks", is_announced)});
