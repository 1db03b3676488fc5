#include "paxos.h"

enum { BALLOT_TIMEOUT_MS = 500 };

static void broadcast(lockstep_context* context, PaxosMessage message) {
  for (uint32_t peer = 0; peer < context->nodes; ++peer) {
    lockstep_send(context, peer, &message, sizeof message);
  }
}

/* ---- The acceptor ---------------------------------------------------------------------------- */

/* Tells the owner of the promised ballot where this acceptor stands. */
static void answer(lockstep_context* context, const Acceptor* acceptor) {
  PaxosMessage message = {.type = ACCEPTED, .ballot = acceptor->promised};
  if (acceptor->accepted != acceptor->promised) {
    message.type = PROMISE;
    message.accepted = acceptor->accepted;
    message.value = acceptor->value;
  }
  const uint32_t owner = (acceptor->promised - 1) % context->nodes;
  lockstep_send(context, owner, &message, sizeof message);
}

/* The answer waits for the write: a promise that a crash can erase is no promise. */
static void save(lockstep_context* context, const Acceptor* acceptor) {
  lockstep_persist(context, acceptor, sizeof *acceptor);
  if (LOCKSTEP_BUG(answer_before_write)) answer(context, acceptor);
}

static void on_prepare(lockstep_context* context, Acceptor* acceptor, const PaxosMessage* message) {
  if (message->ballot <= acceptor->promised) return;
  acceptor->promised = message->ballot;
  save(context, acceptor);
}

static void on_accept(lockstep_context* context, Acceptor* acceptor, const PaxosMessage* message) {
  if (message->ballot < acceptor->promised || message->ballot <= acceptor->accepted) return;
  *acceptor =
      (Acceptor){.promised = message->ballot, .accepted = message->ballot, .value = message->value};
  save(context, acceptor);
}

/* ---- The proposer ---------------------------------------------------------------------------- */

static void propose(lockstep_context* context, Proposer* proposer, Ballot ballot, Proposal value) {
  const PaxosSettings* settings = context->settings;
  *proposer = (Proposer){.phase = PREPARING, .ballot = ballot, .value = value};
  broadcast(context, (PaxosMessage){.type = PREPARE, .ballot = ballot});
  if (ballot + context->nodes <= settings->rounds * context->nodes) {
    lockstep_arm(context, NEXT_BALLOT, BALLOT_TIMEOUT_MS);
  }
}

static bool has_majority(const lockstep_context* context, const Proposer* proposer) {
  uint32_t votes = 0;
  for (uint32_t peer = 0; peer < context->nodes; ++peer) votes += proposer->votes[peer];
  return 2 * votes > context->nodes;
}

static void on_promise(lockstep_context* context, Proposer* proposer, uint32_t from,
                       const PaxosMessage* message) {
  if (proposer->phase != PREPARING || proposer->ballot != message->ballot) return;
  proposer->votes[from] = true;
  /* An earlier ballot may have chosen its value already, so the latest one must be carried on. */
  if (message->accepted > proposer->best && !LOCKSTEP_BUG(ignore_accepted)) {
    proposer->best = message->accepted;
    proposer->value = message->value;
  }
  if (!has_majority(context, proposer)) return;
  const PaxosMessage accept = {
      .type = ACCEPT, .ballot = proposer->ballot, .value = proposer->value};
  *proposer = (Proposer){.phase = ACCEPTING, .ballot = accept.ballot, .value = accept.value};
  broadcast(context, accept);
}

static void on_accepted(lockstep_context* context, Proposer* proposer, uint32_t from,
                        const PaxosMessage* message) {
  if (proposer->phase != ACCEPTING || proposer->ballot != message->ballot) return;
  proposer->votes[from] = true;
  if (!has_majority(context, proposer)) return;
  lockstep_cancel(context, NEXT_BALLOT);
  lockstep_reply(context, 0, &proposer->value, sizeof proposer->value);
  *proposer = (Proposer){.phase = IDLE};
}

/* ---- The node -------------------------------------------------------------------------------- */

static void receive(lockstep_context* context, PaxosNode* node, uint32_t from,
                    const PaxosMessage* message) {
  switch (message->type) {
    case PREPARE: on_prepare(context, &node->acceptor, message); break;
    case ACCEPT: on_accept(context, &node->acceptor, message); break;
    case PROMISE: on_promise(context, &node->proposer, from, message); break;
    case ACCEPTED: on_accepted(context, &node->proposer, from, message); break;
  }
}

static void step(lockstep_context* context, void* state, const lockstep_event* event) {
  PaxosNode* node = state;
  Proposer* proposer = &node->proposer;
  switch (event->kind) {
    case LOCKSTEP_START:
      if (context->nodes > PAXOS_MAX_NODES) lockstep_out_of_room(context, "the set of votes");
      node->acceptor = *(const Acceptor*)event->data;
      break;
    case LOCKSTEP_REQUEST:
      propose(context, proposer, context->node + 1, *(const Proposal*)event->data);
      break;
    case LOCKSTEP_TIMER:
      propose(context, proposer, proposer->ballot + context->nodes, proposer->value);
      break;
    case LOCKSTEP_WRITTEN:
      if (!LOCKSTEP_BUG(answer_before_write)) answer(context, event->data);
      break;
    case LOCKSTEP_MESSAGE: receive(context, node, event->peer, event->data); break;
    default: break; /* The next ballot makes up for whatever a reset lost. */
  }
}

static void requests(lockstep_context* context) {
  const PaxosSettings* settings = context->settings;
  for (uint32_t node = 0; node < settings->proposers; ++node) {
    const Proposal value = node + 1;
    lockstep_offer(context, node, &value, sizeof value);
  }
}

const lockstep_core paxos_core = {
    .abi = LOCKSTEP_CORE_ABI,
    .name = "paxos",
    .settings = LOCKSTEP_SETTINGS(LOCKSTEP_SETTING(PaxosSettings, proposers, 2, 0, PAXOS_MAX_NODES),
                                  LOCKSTEP_SETTING(PaxosSettings, rounds, 1, 1, 1000000)),
    .roles = LOCKSTEP_ROLES({
        .name = "node",
        .step = step,
        .state = LOCKSTEP_TYPE(PaxosNode),
        .disk = LOCKSTEP_TYPE(Acceptor),
        .record = LOCKSTEP_TYPE(Acceptor),
        .timer = LOCKSTEP_TYPE(PaxosTimer),
    }),
    .requests = requests,
    .message = LOCKSTEP_TYPE(PaxosMessage),
    .request = LOCKSTEP_TYPE(Proposal),
    .reply = LOCKSTEP_TYPE(Proposal),
};
