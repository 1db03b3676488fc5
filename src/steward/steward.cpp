#include "steward/steward.h"

#include <lockstep/core.h>

#include <algorithm>

namespace lockstep::steward {

// A process that was killed may have left commits that can be read and are not on the disk. A batch
// that only reads them does not sync, so they are made durable before anything is answered.
void Batch::on_start(Store& store) {
  if (!LOCKSTEP_BUG(restart_trusts_the_cache)) store.rewrite();
  phase = Phase::idle;
}

bool Batch::admit(Store& store) {
  if (phase == Phase::idle) {
    store.begin();
    phase = Phase::open;
  }
  return phase == Phase::open;
}

// Even a refusal waits, since it may rest on what an earlier errand of the batch wrote.
void Batch::hold(Store& store, Output output) {
  if (output == Output::command && LOCKSTEP_BUG(dispatch_before_commit)) store.release();
  if (++size == max_batch) on_quiet(store);
}

void Batch::on_quiet(Store& store) {
  if (phase != Phase::open) return;
  if (LOCKSTEP_BUG(waits_for_a_full_batch) && size < max_batch) return;
  phase = Phase::syncing;
  size = 0;
  if (LOCKSTEP_BUG(answer_before_sync)) store.release();
  store.commit();
}

void Batch::on_synced(Store& store) {
  phase = Phase::idle;
  store.release();
}

// The kernel may drop the pages of a failed sync and report the next as a success.
void Batch::on_failed(Store& store, Failure failure) {
  const bool stops = failure == Failure::sync && !LOCKSTEP_BUG(trusts_a_failed_sync);
  if (phase != Phase::stopped) phase = stops ? Phase::stopped : Phase::idle;
  size = 0;
  store.roll_back();
  if (!LOCKSTEP_BUG(failed_batch_keeps_answers)) store.fail();
  if (stops) store.stop();
}

namespace {

// A lease that has expired is good until the next is granted: that saves repeating an effect.
bool load_as_holder(Errand& errand, const Terms& terms, Ticket& ticket) {
  return errand.load(ticket) && (ticket.lease == terms.lease || LOCKSTEP_BUG(stale_lease));
}

void put_back(Errand& errand, const Terms& terms, const Ticket& ticket, bool has_failed) {
  const int64_t doublings = std::clamp<int64_t>(ticket.attempts - 1, 0, max_doublings);
  errand.save({.due_ms = terms.now_ms + (has_failed ? terms.backoff_ms << doublings : 0),
               .attempts = ticket.attempts});
}

Decision recall(Receipt receipt) {
  return receipt == Receipt::same_request ? Decision::replayed : Decision::key_reused;
}

// The step of an outcome or a deadline, which settles its ticket in the same transaction.
Step deliver(Errand& errand, const Terms& terms, Ticket ticket, int64_t attempts_if_broken) {
  const Step step = errand.step();
  if (step == Step::asks) {
    // Nobody else takes it while the question is out.
    ticket.lease = terms.lease;
    ticket.due_ms = terms.now_ms + terms.lease_ms;
    errand.save(ticket);
  } else if (step == Step::taken || LOCKSTEP_BUG(bug_drops_the_event)) {
    if (!LOCKSTEP_BUG(stays_pending)) errand.settle();
  } else {
    ticket.attempts = attempts_if_broken;
    put_back(errand, terms, ticket, true);
  }
  return step;
}

Decision conclude(Errand& errand, Step step) {
  if (step == Step::asks) return Decision::waits;
  if (step != Step::unanswered && !LOCKSTEP_BUG(forgets_the_key)) errand.keep_receipt();
  return Decision::accepted;
}

}  // namespace

Decision call(Errand& errand) {
  if (const Receipt found = errand.find_receipt(); found != Receipt::none) return recall(found);
  return conclude(errand, errand.step());
}

Decision fire(Errand& errand, const Terms& terms) {
  Ticket ticket{};
  if (!errand.load(ticket)) return Decision::denied;
  if (ticket.due_ms > terms.now_ms && ticket.lease != terms.lease) return Decision::denied;
  const Step step = deliver(errand, terms, ticket, ticket.attempts + 1);
  return step == Step::asks ? Decision::waits : Decision::accepted;
}

Decision grant(Errand& errand, const Terms& terms) {
  Ticket ticket{};
  if (!errand.load(ticket)) return Decision::denied;
  if (ticket.due_ms > terms.now_ms && !LOCKSTEP_BUG(steals_a_lease)) return Decision::denied;
  errand.save({terms.now_ms + terms.lease_ms, terms.lease, ticket.attempts + 1});
  return Decision::accepted;
}

Decision report(Errand& errand, const Terms& terms) {
  if (const Receipt found = errand.find_receipt(); found != Receipt::none) return recall(found);
  Ticket ticket{};
  if (!load_as_holder(errand, terms, ticket)) return Decision::denied;
  return conclude(errand, deliver(errand, terms, ticket, ticket.attempts));
}

Decision extend(Errand& errand, const Terms& terms) {
  Ticket ticket{};
  if (!load_as_holder(errand, terms, ticket)) return Decision::denied;
  ticket.due_ms = terms.now_ms + terms.lease_ms;
  errand.save(ticket);
  return Decision::accepted;
}

Decision give_back(Errand& errand, const Terms& terms, bool has_failed) {
  Ticket ticket{};
  if (!load_as_holder(errand, terms, ticket)) return Decision::denied;
  put_back(errand, terms, ticket, has_failed);
  return Decision::accepted;
}

}  // namespace lockstep::steward
