/* Single-decree Paxos. Every node is an acceptor, and answers only from its disk. A node that a
 * client asks to propose a value replies with the value that was chosen. */
#ifndef PAXOS_H
#define PAXOS_H

#include <lockstep/core.h>

enum { PAXOS_MAX_NODES = 64 };

/* Ballots start at 1 and are dealt to the nodes in turn, so no two nodes share one. */
typedef uint32_t Ballot;
typedef uint32_t Proposal;

typedef struct PaxosSettings {
  uint32_t proposers; /* Node p below this number is asked to propose p + 1. */
  uint32_t rounds;    /* Ballots that a proposer may try. */
} PaxosSettings;

typedef enum PaxosMessageType { PREPARE, PROMISE, ACCEPT, ACCEPTED } PaxosMessageType;

typedef struct PaxosMessage {
  PaxosMessageType type;
  Ballot ballot;
  Ballot accepted; /* In a promise: the last ballot that the acceptor accepted, or zero. */
  Proposal value;  /* In a promise, the value of that ballot. In an accept, the one to accept. */
} PaxosMessage;

/* All that must survive a crash. Each write replaces the whole of it. */
typedef struct Acceptor {
  Ballot promised;
  Ballot accepted;
  Proposal value;
} Acceptor;

typedef enum ProposerPhase { IDLE, PREPARING, ACCEPTING } ProposerPhase;

typedef struct Proposer {
  ProposerPhase phase;
  Ballot ballot;
  Proposal value;
  Ballot best;                 /* The highest accepted ballot among the promises so far. */
  bool votes[PAXOS_MAX_NODES]; /* Who has answered in this phase. */
} Proposer;

typedef struct PaxosNode {
  Acceptor acceptor; /* Ahead of the disk while a write is pending. */
  Proposer proposer;
} PaxosNode;

typedef enum PaxosTimer { NEXT_BALLOT } PaxosTimer;

extern const lockstep_core paxos_core;

#endif
