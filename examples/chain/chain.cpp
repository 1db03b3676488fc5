#include "chain.h"

namespace chain {
namespace {

bool is_head(Replica::Context context) { return context.node() == 0; }
bool is_tail(Replica::Context context) { return context.node() + 1 == context.nodes(); }

void forward(Replica::Context context, Entry entry) {
  context.send(context.node() + 1, {MessageType::entry, entry.index, entry.value});
}

void send_ack(Replica::Context context, Index index) {
  context.send(context.node() - 1, {MessageType::ack, index, 0});
}

}  // namespace

void Replica::requests(lockstep::Clients<Replica> clients) {
  for (uint32_t value = 1; value <= clients.settings().writes; ++value) {
    clients.offer(0, static_cast<Value>(value));
  }
}

// A record after a hole is unreadable, so recovery drops it.
void Replica::apply(Log& disk, Entry entry) {
  if (disk.is_next(entry)) disk.append(entry.value);
}

void Replica::on_start(Context context, const Log& disk) {
  log = disk;
  stable = disk.length;
  if (is_tail(context)) {
    acknowledge(context, stable);
  } else {
    resend(context);
  }
}

void Replica::on_request(Context context, Value value) { accept(context, value); }

// An entry moves on only from disk, so no node ever holds more than the one before it.
void Replica::on_written(Context context, Entry entry) {
  stable = entry.index;
  if (is_tail(context)) {
    acknowledge(context, stable);
  } else if (!LOCKSTEP_BUG(forward_early)) {
    forward(context, entry);
  }
}

void Replica::on_message(Context context, uint32_t /*from*/, Message message) {
  switch (message.type) {
    case MessageType::entry:
      if (log.is_next({message.index, message.value})) accept(context, message.value);
      break;
    case MessageType::ack: acknowledge(context, message.index); break;
  }
}

// Whatever was in flight to that neighbour may be lost, so it is said again.
void Replica::on_reset(Context context, uint32_t peer) const {
  if (peer == context.node() + 1 && !LOCKSTEP_BUG(no_resend)) resend(context);
  if (peer + 1 == context.node() && acked > 0) send_ack(context, acked);
}

void Replica::accept(Context context, Value value) {
  if (log.length == max_entries) context.out_of_room("the log");
  log.append(value);
  const Entry entry = log.at(log.length);
  context.persist(entry);
  if (LOCKSTEP_BUG(forward_early) && !is_tail(context)) forward(context, entry);
}

void Replica::acknowledge(Context context, Index index) {
  if (index <= acked) return;
  if (is_head(context)) {
    for (Index next = acked + 1; next <= index; ++next) context.reply(log.at(next).value);
  } else {
    send_ack(context, index);
  }
  acked = index;
}

void Replica::resend(Context context) const {
  for (Index next = acked + 1; next <= stable; ++next) forward(context, log.at(next));
}

const lockstep_core core = lockstep::nodes_core<Replica>("chain");

}  // namespace chain
