#include "lock.h"

namespace lock {

constexpr uint64_t heartbeat_ms = 100;
constexpr uint64_t lease_ms = 5000;
constexpr uint64_t work_ms = 50;

uint8_t Queue::pop() {
  const uint8_t first = clients[0];
  --length;
  for (uint8_t i = 0; i < length; ++i) clients[i] = clients[i + 1];
  clients[length] = 0;
  return first;
}

// ---- The server ---------------------------------------------------------------------------------

void Server::on_start(Context context) { context.arm(Timer::heartbeat, heartbeat_ms); }

void Server::on_timer(Context context, Timer timer) {
  switch (timer) {
    case Timer::heartbeat:
      beat = !beat;
      context.arm(Timer::heartbeat, heartbeat_ms);
      break;
    case Timer::lease: pass_on(context); break;
  }
}

void Server::on_message(Context context, uint32_t from, Message message) {
  if (message == Message::acquire) on_acquire(context, static_cast<uint8_t>(from));
  if (message == Message::release && from == holder) pass_on(context);
}

void Server::on_acquire(Context context, uint8_t client) {
  if (holder == nobody) {
    grant(context, client);
  } else if (LOCKSTEP_BUG(deny)) {
    context.send(client, Message::deny);
  } else {
    if (waiting.length == Queue::capacity) context.out_of_room("the queue of waiting clients");
    waiting.push(client);
  }
}

// A grant has no time limit, since the server cannot tell a dead holder from a slow one.
void Server::grant(Context context, uint8_t client) {
  holder = client;
  context.send(client, Message::grant);
  if (LOCKSTEP_BUG(lease_expires)) context.arm(Timer::lease, lease_ms);
}

void Server::pass_on(Context context) {
  if (waiting.length == 0 || LOCKSTEP_BUG(lost_wake)) {
    holder = nobody;
    context.cancel(Timer::lease);
  } else {
    grant(context, waiting.pop());
  }
}

// ---- A client -----------------------------------------------------------------------------------

void Client::on_start(Context context) { context.arm(Timer::work, work_ms); }

void Client::on_timer(Context context, Timer /*timer*/) {
  if (phase == Phase::holding) {
    phase = Phase::idle;
    context.send(server_node, Message::release);
    context.arm(Timer::work, work_ms);
  } else {
    phase = Phase::waiting;
    context.send(server_node, Message::acquire);
  }
}

// After a grant the timer ends the work. After a denial it asks again.
void Client::on_message(Context context, uint32_t /*from*/, Message message) {
  if (message == Message::grant) phase = Phase::holding;
  context.arm(Timer::work, work_ms);
}

const lockstep_core core = lockstep::nodes_core<Server, Client>("lock");

}  // namespace lock
