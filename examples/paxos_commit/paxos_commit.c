#include "paxos_commit.h"

typedef PaxosCommitSettings Settings;

static int size_of(AcceptorSet set) {
  int size = 0;
  for (; set; set &= set - 1) ++size;
  return size;
}

static int quorum_size(const Settings* settings) { return (settings->acceptors / 2) + 1; }

/* The acceptors that have taken part in no ballot from `ballot` on. */
static AcceptorSet unbound(const Settings* settings, const Instance* instance, int ballot) {
  AcceptorSet set = (AcceptorSet)((1U << settings->acceptors) - 1);
  for (; ballot < settings->ballots; ++ballot) {
    set &= ~(instance->rounds[ballot].promised | instance->rounds[ballot].accepted);
  }
  return set;
}

/* ---- The resource managers ------------------------------------------------------------------- */

/* A manager owns ballot 0 of its instance, and needs no first phase for it. */
static void cast(lockstep_context* context, const PaxosCommit* now, ManagerPhase phase, Vote vote) {
  const Settings* settings = context->settings;
  for (int manager = 0; manager < settings->managers; ++manager) {
    if (now->managers[manager].phase != WORKING) continue;
    PaxosCommit* next = LOCKSTEP_TAKE(context, now, manager);
    next->managers[manager].phase = phase;
    next->managers[manager].rounds[0].proposed = vote;
  }
}

static void prepare(lockstep_context* context, const void* state) {
  cast(context, state, PREPARED, YES);
}

static void give_up(lockstep_context* context, const void* state) {
  cast(context, state, ABORTED, NO);
}

static void obey(lockstep_context* context, const PaxosCommit* now, ManagerPhase phase) {
  const Settings* settings = context->settings;
  for (int manager = 0; manager < settings->managers; ++manager) {
    if (now->managers[manager].phase == phase) continue;
    PaxosCommit* next = LOCKSTEP_TAKE(context, now, manager);
    next->managers[manager].phase = phase;
  }
}

static void learn(lockstep_context* context, const void* state) {
  const PaxosCommit* now = state;
  if (now->commit_announced) obey(context, now, COMMITTED);
  if (now->abort_announced) obey(context, now, ABORTED);
}

/* ---- Whoever believes itself the leader ------------------------------------------------------ */

static void open_ballot(lockstep_context* context, const void* state) {
  const Settings* settings = context->settings;
  const PaxosCommit* now = state;
  for (int manager = 0; manager < settings->managers; ++manager) {
    for (int ballot = 1; ballot < settings->ballots; ++ballot) {
      if (now->managers[manager].rounds[ballot].opened) continue;
      PaxosCommit* next = LOCKSTEP_TAKE(context, now, manager, ballot);
      next->managers[manager].rounds[ballot].opened = true;
    }
  }
}

/* The latest vote that the quorum's promises report. If there is none, nothing can have been chosen
 * and the leader is free to abort. */
static Vote safe_vote(const Instance* instance, int ballot, AcceptorSet quorum) {
  if (LOCKSTEP_BUG(ignore_accepted)) return NO;
  for (int earlier = ballot - 1; earlier >= 0; --earlier) {
    if (instance->rounds[earlier].accepted & quorum) return instance->rounds[earlier].proposed;
  }
  return NO;
}

static void propose(lockstep_context* context, const void* state) {
  const Settings* settings = context->settings;
  const PaxosCommit* now = state;
  for (int manager = 0; manager < settings->managers; ++manager) {
    const Instance* instance = &now->managers[manager];
    for (int ballot = 1; ballot < settings->ballots; ++ballot) {
      if (instance->rounds[ballot].proposed != NO_VOTE) continue;
      /* Every subset of those who promised. */
      const AcceptorSet promised = instance->rounds[ballot].promised;
      for (AcceptorSet quorum = promised; quorum; quorum = (quorum - 1) & promised) {
        if (size_of(quorum) != quorum_size(settings)) continue;
        PaxosCommit* next = LOCKSTEP_TAKE(context, now, manager, ballot, quorum);
        next->managers[manager].rounds[ballot].proposed = safe_vote(instance, ballot, quorum);
      }
    }
  }
}

static bool is_chosen(const Settings* settings, const Instance* instance, Vote vote) {
  for (int ballot = 0; ballot < settings->ballots; ++ballot) {
    const Round* round = &instance->rounds[ballot];
    if (round->proposed == vote && size_of(round->accepted) >= quorum_size(settings)) return true;
  }
  return false;
}

static void announce_commit(lockstep_context* context, const void* state) {
  const Settings* settings = context->settings;
  const PaxosCommit* now = state;
  if (now->commit_announced) return;
  for (int manager = 0; manager < settings->managers; ++manager) {
    if (!is_chosen(settings, &now->managers[manager], YES)) return;
  }
  PaxosCommit* next = LOCKSTEP_TAKE(context, now, 0);
  next->commit_announced = true;
}

static void announce_abort(lockstep_context* context, const void* state) {
  const Settings* settings = context->settings;
  const PaxosCommit* now = state;
  if (now->abort_announced) return;
  for (int manager = 0; manager < settings->managers; ++manager) {
    if (!is_chosen(settings, &now->managers[manager], NO)) continue;
    PaxosCommit* next = LOCKSTEP_TAKE(context, now, 0);
    next->abort_announced = true;
    return;
  }
}

/* ---- The acceptors --------------------------------------------------------------------------- */

static void promise(lockstep_context* context, const void* state) {
  const Settings* settings = context->settings;
  const PaxosCommit* now = state;
  for (int manager = 0; manager < settings->managers; ++manager) {
    const Instance* instance = &now->managers[manager];
    for (int ballot = 1; ballot < settings->ballots; ++ballot) {
      if (!instance->rounds[ballot].opened) continue;
      for (AcceptorSet rest = unbound(settings, instance, ballot); rest; rest &= rest - 1) {
        const int acceptor = __builtin_ctz(rest);
        PaxosCommit* next = LOCKSTEP_TAKE(context, now, manager, ballot, acceptor);
        next->managers[manager].rounds[ballot].promised |= 1U << acceptor;
      }
    }
  }
}

static void accept(lockstep_context* context, const void* state) {
  const Settings* settings = context->settings;
  const PaxosCommit* now = state;
  for (int manager = 0; manager < settings->managers; ++manager) {
    const Instance* instance = &now->managers[manager];
    for (int ballot = 0; ballot < settings->ballots; ++ballot) {
      const Round* round = &instance->rounds[ballot];
      if (round->proposed == NO_VOTE) continue;
      const AcceptorSet willing = unbound(settings, instance, ballot + 1) & ~round->accepted;
      for (AcceptorSet rest = willing; rest; rest &= rest - 1) {
        const int acceptor = __builtin_ctz(rest);
        PaxosCommit* next = LOCKSTEP_TAKE(context, now, manager, ballot, acceptor);
        next->managers[manager].rounds[ballot].accepted |= 1U << acceptor;
      }
    }
  }
}

const lockstep_core paxos_commit_core = {
    .abi = LOCKSTEP_CORE_ABI,
    .name = "paxos_commit",
    .settings = LOCKSTEP_SETTINGS(LOCKSTEP_SETTING(Settings, managers, 2, 1, MAX_MANAGERS),
                                  LOCKSTEP_SETTING(Settings, acceptors, 3, 1, MAX_ACCEPTORS),
                                  LOCKSTEP_SETTING(Settings, ballots, 2, 1, MAX_BALLOTS)),
    .actions = LOCKSTEP_ACTIONS({"Prepare", prepare, "manager"}, {"GiveUp", give_up, "manager"},
                                {"OpenBallot", open_ballot, "manager, ballot"},
                                {"Promise", promise, "manager, ballot, acceptor"},
                                {"Propose", propose, "manager, ballot, quorum"},
                                {"Accept", accept, "manager, ballot, acceptor"},
                                {"AnnounceCommit", announce_commit},
                                {"AnnounceAbort", announce_abort}, {"Learn", learn, "manager"}),
    .state = LOCKSTEP_TYPE(PaxosCommit),
};
