/* examples/paxos with all that a node knows on the heap, and its votes in a linked list. The blocks
 * are allocated in the order in which messages arrive, yet the two must have the same worlds. */
#include <lockstep/hosted.h>
#include <stdlib.h>

#include "../../../examples/paxos/paxos.h"

typedef struct Vote {
  struct Vote* next;
  uint32_t from;
} Vote;

typedef struct Attempt {
  ProposerPhase phase;
  Ballot ballot;
  Ballot best;
  Proposal value;
  Vote* votes; /* Sorted. */
} Attempt;

static Acceptor* acceptor;
static Attempt* attempt; /* Null while idle. */

static void broadcast(lockstep_context* context, PaxosMessage message) {
  for (uint32_t peer = 0; peer < context->nodes; ++peer) {
    lockstep_send(context, peer, &message, sizeof message);
  }
}

static void become(Acceptor next) {
  free(acceptor);
  acceptor = malloc(sizeof *acceptor);
  *acceptor = next;
}

static void save(lockstep_context* context, Acceptor next) {
  become(next);
  lockstep_persist(context, acceptor, sizeof *acceptor);
}

static void answer(lockstep_context* context, const Acceptor* saved) {
  const PaxosMessage message =
      saved->accepted == saved->promised
          ? (PaxosMessage){ACCEPTED, saved->promised}
          : (PaxosMessage){PROMISE, saved->promised, saved->accepted, saved->value};
  lockstep_send(context, (saved->promised - 1) % context->nodes, &message, sizeof message);
}

static void give_up(void) {
  while (attempt && attempt->votes) {
    Vote* const first = attempt->votes;
    attempt->votes = first->next;
    free(first);
  }
  free(attempt);
  attempt = NULL;
}

static void begin(ProposerPhase phase, Ballot ballot, Proposal value) {
  give_up();
  attempt = malloc(sizeof *attempt);
  *attempt = (Attempt){phase, ballot, 0, value};
}

static void propose(lockstep_context* context, Ballot ballot, Proposal value) {
  const PaxosSettings* settings = context->settings;
  begin(PREPARING, ballot, value);
  broadcast(context, (PaxosMessage){PREPARE, ballot});
  if (ballot + context->nodes <= settings->rounds * context->nodes) {
    lockstep_arm(context, NEXT_BALLOT, 500);
  }
}

/* Returns whether that makes a majority. */
static bool count_vote(const lockstep_context* context, uint32_t from) {
  Vote** place = &attempt->votes;
  while (*place && (*place)->from < from) place = &(*place)->next;
  if (!*place || (*place)->from != from) {
    Vote* const vote = malloc(sizeof *vote);
    vote->next = *place;
    vote->from = from;
    *place = vote;
  }
  uint32_t votes = 0;
  for (const Vote* vote = attempt->votes; vote; vote = vote->next) ++votes;
  return 2 * votes > context->nodes;
}

static void receive(lockstep_context* context, uint32_t from, const PaxosMessage* message) {
  const Ballot ballot = message->ballot;
  const ProposerPhase phase = attempt && attempt->ballot == ballot ? attempt->phase : IDLE;
  if (message->type == PREPARE && ballot > acceptor->promised) {
    save(context, (Acceptor){ballot, acceptor->accepted, acceptor->value});
  } else if (message->type == ACCEPT && ballot >= acceptor->promised &&
             ballot > acceptor->accepted) {
    save(context, (Acceptor){ballot, ballot, message->value});
  } else if (message->type == PROMISE && phase == PREPARING) {
    if (message->accepted > attempt->best) {
      attempt->best = message->accepted;
      attempt->value = message->value;
    }
    if (!count_vote(context, from)) return;
    begin(ACCEPTING, ballot, attempt->value);
    broadcast(context, (PaxosMessage){ACCEPT, ballot, 0, attempt->value});
  } else if (message->type == ACCEPTED && phase == ACCEPTING && count_vote(context, from)) {
    lockstep_cancel(context, NEXT_BALLOT);
    lockstep_reply(context, 0, &attempt->value, sizeof attempt->value);
    give_up();
  }
}

static void step(lockstep_context* context, void* state, const lockstep_event* event) {
  (void)state;
  switch (event->kind) {
    case LOCKSTEP_START: become(*(const Acceptor*)event->data); break;
    case LOCKSTEP_REQUEST:
      propose(context, context->node + 1, *(const Proposal*)event->data);
      break;
    case LOCKSTEP_TIMER: propose(context, attempt->ballot + context->nodes, attempt->value); break;
    case LOCKSTEP_WRITTEN: answer(context, event->data); break;
    case LOCKSTEP_MESSAGE: receive(context, event->peer, event->data); break;
    default: break;
  }
}

static void requests(lockstep_context* context) {
  const PaxosSettings* settings = context->settings;
  for (Proposal value = 1; value <= settings->proposers; ++value) {
    lockstep_offer(context, value - 1, &value, sizeof value);
  }
}

LOCKSTEP_HOSTED();

const lockstep_core paxos_core = {
    .abi = LOCKSTEP_CORE_ABI,
    .name = "linked_paxos",
    .settings = LOCKSTEP_SETTINGS(LOCKSTEP_SETTING(PaxosSettings, proposers, 2, 0, PAXOS_MAX_NODES),
                                  LOCKSTEP_SETTING(PaxosSettings, rounds, 1, 1, 1000000)),
    .roles = LOCKSTEP_ROLES({
        .name = "node",
        .step = step,
        .disk = LOCKSTEP_TYPE(Acceptor),
        .timer = LOCKSTEP_TYPE(PaxosTimer),
    }),
    .requests = requests,
    .message = LOCKSTEP_TYPE(PaxosMessage),
    .request = LOCKSTEP_TYPE(Proposal),
    .reply = LOCKSTEP_TYPE(Proposal),
};
