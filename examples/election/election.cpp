#include "election.h"

namespace election {
namespace {

constexpr uint64_t election_timeout_ms = 300;

void tell_others(Voter::Context context, Message message) {
  for (uint32_t peer = 0; peer < context.nodes(); ++peer) {
    if (peer != context.node()) context.send(peer, message);
  }
}

}  // namespace

void Voter::on_start(Context context, Ballot disk) {
  if (context.nodes() > max_nodes) context.out_of_room("the set of votes");
  become(Role::follower, LOCKSTEP_BUG(forget_vote) ? Ballot::blank(disk.term) : disk);
  watch(context);
}

void Voter::on_timer(Context context, Timer /*timer*/) {
  become(Role::candidate, Ballot::cast(ballot.term + 1, context.node()));
  save(context);
}

// A vote counts from the moment that it is durable, even a node's vote for itself.
void Voter::on_written(Context context, Ballot written) {
  if (written != ballot || !ballot.has_voted) return;
  if (ballot.candidate != context.node()) {
    if (!LOCKSTEP_BUG(vote_before_write)) {
      context.send(ballot.candidate, {MessageType::vote, ballot.term});
    }
  } else if (role == Role::candidate) {
    tell_others(context, {MessageType::ask, ballot.term});
    count_vote(context, context.node());
  }
}

void Voter::on_message(Context context, uint32_t from, Message message) {
  switch (message.type) {
    case MessageType::ask: on_ask(context, from, message.term); break;
    case MessageType::heartbeat: on_heartbeat(context, message.term); break;
    case MessageType::vote:
      if (role == Role::candidate && message.term == ballot.term) count_vote(context, from);
      break;
  }
}

void Voter::on_ask(Context context, uint32_t candidate, Term term) {
  if (term < ballot.term || (term == ballot.term && ballot.has_voted)) return;
  become(Role::follower, Ballot::cast(term, candidate));
  save(context);
  if (LOCKSTEP_BUG(vote_before_write)) context.send(candidate, {MessageType::vote, term});
}

void Voter::on_heartbeat(Context context, Term term) {
  if (term > ballot.term) {
    become(Role::follower, Ballot::blank(term));
    save(context);
  } else if (term == ballot.term && role == Role::candidate) {
    become(Role::follower, ballot);
  }
}

void Voter::count_vote(Context context, uint32_t voter) {
  votes[voter] = true;
  uint32_t count = 0;
  for (const bool vote : votes) count += vote ? 1 : 0;
  if (2 * count <= context.nodes()) return;
  become(Role::leader, ballot);
  context.cancel(Timer::election);
  context.reply(ballot.term);
  tell_others(context, {MessageType::heartbeat, ballot.term});
}

// Votes belong to one candidacy, so every change of role clears them.
void Voter::become(Role next_role, Ballot next_ballot) {
  *this = {.ballot = next_ballot, .role = next_role, .votes = {}};
}

void Voter::watch(Context context) const {
  if (ballot.term < context.settings().terms) {
    context.arm(Timer::election, election_timeout_ms);
  } else {
    context.cancel(Timer::election);
  }
}

void Voter::save(Context context) const {
  context.persist(ballot);
  watch(context);
}

const lockstep_core core = lockstep::nodes_core<Voter>("election");

}  // namespace election
