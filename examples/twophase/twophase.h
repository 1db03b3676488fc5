/* Two-phase commit as Gray and Lamport define it in "Consensus on Transaction Commit": guarded
 * actions over one shared state. Three managers give the published 288 states. */
#ifndef TWOPHASE_H
#define TWOPHASE_H

#include <lockstep/core.h>

/* Bit m stands for resource manager m. */
typedef uint16_t ManagerSet;
enum { TWOPHASE_MAX_MANAGERS = 16 };

typedef struct TwoPhaseSettings {
  uint32_t managers;
} TwoPhaseSettings;

typedef enum Decision { UNDECIDED, COMMIT, ABORT } Decision;

/* A manager that has neither committed nor aborted is prepared if it has offered, and is otherwise
 * still working. */
typedef struct Transaction {
  ManagerSet offered; /* Have announced that they are prepared. */
  ManagerSet heard;   /* The announcements that the coordinator has read. */
  ManagerSet committed;
  ManagerSet aborted;
  Decision decision; /* The coordinator's. A manager may read it at any time. */
} Transaction;

static inline ManagerSet all_managers(const TwoPhaseSettings* settings) {
  return (ManagerSet)((1U << settings->managers) - 1);
}

/* The set must not be empty. */
static inline int first_manager(ManagerSet set) { return __builtin_ctz(set); }

extern const lockstep_core twophase_core;

#endif
