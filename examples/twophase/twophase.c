#include "twophase.h"

static ManagerSet only(int manager) { return (ManagerSet)(1U << manager); }

static ManagerSet working(const lockstep_context* context, const Transaction* now) {
  return all_managers(context->settings) & ~(now->offered | now->committed | now->aborted);
}

/* ---- The resource managers ------------------------------------------------------------------- */

static void prepare(lockstep_context* context, const void* state) {
  const Transaction* now = state;
  for (ManagerSet rest = working(context, now); rest; rest &= rest - 1) {
    const int manager = first_manager(rest);
    Transaction* next = LOCKSTEP_TAKE(context, now, manager);
    next->offered |= only(manager);
  }
}

static void give_up(lockstep_context* context, const void* state) {
  const Transaction* now = state;
  for (ManagerSet rest = working(context, now); rest; rest &= rest - 1) {
    const int manager = first_manager(rest);
    Transaction* next = LOCKSTEP_TAKE(context, now, manager);
    next->aborted |= only(manager);
  }
}

/* A manager obeys the decision, whatever it had done before. */
static void learn(lockstep_context* context, const void* state) {
  const Transaction* now = state;
  if (now->decision == UNDECIDED) return;
  const bool commits = now->decision == COMMIT;
  const ManagerSet informed = commits ? now->committed : now->aborted;
  for (ManagerSet rest = all_managers(context->settings) & ~informed; rest; rest &= rest - 1) {
    const int manager = first_manager(rest);
    Transaction* next = LOCKSTEP_TAKE(context, now, manager);
    if (commits) {
      next->committed |= only(manager);
      next->aborted &= ~only(manager);
    } else {
      next->aborted |= only(manager);
    }
  }
}

/* ---- The coordinator ------------------------------------------------------------------------- */

static void hear(lockstep_context* context, const void* state) {
  const Transaction* now = state;
  if (now->decision != UNDECIDED) return;
  for (ManagerSet rest = now->offered & ~now->heard; rest; rest &= rest - 1) {
    const int manager = first_manager(rest);
    Transaction* next = LOCKSTEP_TAKE(context, now, manager);
    next->heard |= only(manager);
  }
}

static void decide(lockstep_context* context, const Transaction* now, Decision decision) {
  if (now->decision != UNDECIDED) return;
  Transaction* next = LOCKSTEP_TAKE(context, now, 0);
  next->decision = decision;
}

static void decide_commit(lockstep_context* context, const void* state) {
  const Transaction* now = state;
  const bool agreed = LOCKSTEP_BUG(commit_on_first_vote)
                          ? now->heard != 0
                          : now->heard == all_managers(context->settings);
  if (agreed) decide(context, now, COMMIT);
}

/* The coordinator may lose patience at any moment. */
static void decide_abort(lockstep_context* context, const void* state) {
  decide(context, state, ABORT);
}

const lockstep_core twophase_core = {
    .abi = LOCKSTEP_CORE_ABI,
    .name = "twophase",
    .settings = LOCKSTEP_SETTINGS(
        LOCKSTEP_SETTING(TwoPhaseSettings, managers, 3, 1, TWOPHASE_MAX_MANAGERS)),
    .actions = LOCKSTEP_ACTIONS({"Prepare", prepare, "manager", LOCKSTEP_WEAKLY_FAIR},
                                {"GiveUp", give_up, "manager", LOCKSTEP_NEVER_OWED},
                                {"Hear", hear, "manager", LOCKSTEP_WEAKLY_FAIR},
                                {"Commit", decide_commit, NULL, LOCKSTEP_WEAKLY_FAIR},
                                {"Abort", decide_abort, NULL, LOCKSTEP_WEAKLY_FAIR},
                                {"Learn", learn, "manager", LOCKSTEP_WEAKLY_FAIR}),
    .state = LOCKSTEP_TYPE(Transaction),
};
