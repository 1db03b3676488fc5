/* Paxos Commit, from Jim Gray and Leslie Lamport, "Consensus on Transaction Commit" (2006). Each
 * resource manager's vote is agreed by its own instance of Paxos, so no single coordinator can
 * block the transaction.
 *
 * The actions follow their specification, specifications/transaction_commit/PaxosCommit.tla in
 * github.com/tlaplus/Examples. Its configuration there (two managers, three acceptors, two ballots)
 * has 1,321,761 states and depth 28. A message that was sent stays available for ever, so the
 * network is a record of what has been said. */
#ifndef PAXOS_COMMIT_H
#define PAXOS_COMMIT_H

#include <lockstep/core.h>

enum { MAX_MANAGERS = 3, MAX_ACCEPTORS = 5, MAX_BALLOTS = 3 };

typedef struct PaxosCommitSettings {
  int32_t managers;
  int32_t acceptors;
  int32_t ballots; /* Ballot 0 is the manager's own. Leaders use the others. */
} PaxosCommitSettings;

/* Bit a stands for acceptor a. */
typedef uint8_t AcceptorSet;

typedef enum __attribute__((packed)) ManagerPhase {
  WORKING,
  PREPARED,
  COMMITTED,
  ABORTED
} ManagerPhase;

typedef enum __attribute__((packed)) Vote { NO_VOTE, YES, NO } Vote;

/* What has been said in one ballot. An acceptor's own state follows from it: the acceptor is bound
 * by the last ballot that it promised or accepted, and its promise reported the last ballot that it
 * had accepted below this one. */
typedef struct Round {
  bool opened;          /* Phase 1a. */
  AcceptorSet promised; /* Phase 1b. */
  Vote proposed;        /* Phase 2a. */
  AcceptorSet accepted; /* Phase 2b. */
} Round;

/* One manager, and the instance of Paxos that decides its vote. */
typedef struct Instance {
  ManagerPhase phase;
  Round rounds[MAX_BALLOTS];
} Instance;

typedef struct PaxosCommit {
  bool commit_announced;
  bool abort_announced;
  Instance managers[MAX_MANAGERS];
} PaxosCommit;

extern const lockstep_core paxos_commit_core;

#endif
