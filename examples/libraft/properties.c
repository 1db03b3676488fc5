#include "adapter.h"

static bool one_leader_per_term(const lockstep_world* world) {
  for (uint32_t node = 0; node < world->nodes; ++node) {
    const Server* server = lockstep_state(world, node);
    for (uint32_t other = 0; server->role == LEADER && other < node; ++other) {
      const Server* rival = lockstep_state(world, other);
      if (rival->role == LEADER && rival->term == server->term) {
        return lockstep_fail(world, "nodes %u and %u both lead term %u", other, node, rival->term);
      }
    }
  }
  return true;
}

static bool leader_is_elected(const lockstep_world* world) {
  const Server* server = lockstep_state(world, 0);
  return server->role == LEADER;
}

/* Section 5.4.2 of the Raft paper: a leader counts replicas only of an entry of its own term. */
static bool commits_only_own_term(void* history, const lockstep_step* step) {
  const Server* before = step->before.data;
  const Server* after = step->after.data;
  if (after->role != LEADER || after->commit <= before->commit || after->commit < 2) return true;
  const uint8_t term = after->log.entries[after->commit - 2].term;
  return term == after->term ||
         lockstep_fail(step->world, "node %u, leading term %u, commits index %u, of term %u",
                       step->node, after->term, after->commit, term);
}

/* Its history is every entry that any node has committed. */
static bool committed_entries_stay(void* history, const lockstep_step* step) {
  Log* committed = history;
  const Server* server = step->after.data;
  for (uint32_t i = 0; i + 2 <= server->commit; ++i) {
    const Entry entry = server->log.entries[i];
    if (i == committed->length) committed->entries[committed->length++] = entry;
    if (entry.term != committed->entries[i].term || entry.value != committed->entries[i].value) {
      return lockstep_fail(step->world, "node %u commits %u at index %u, where %u was committed",
                           step->node, entry.value, i + 2, committed->entries[i].value);
    }
  }
  return true;
}

LOCKSTEP_MODEL(libraft, libraft_core, {LOCKSTEP_INVARIANT(one_leader_per_term)},
               {LOCKSTEP_WITNESS(leader_is_elected)},
               {LOCKSTEP_STEP_PROPERTY(commits_only_own_term)},
               {LOCKSTEP_STEP_PROPERTY(committed_entries_stay), .history = LOCKSTEP_TYPE(Log)});
