// Node 0 hands one lock to clients that ask for it again and again, so runs are infinite. The
// server's heartbeat never stops, so no world is quiescent: only a search for fair cycles can see a
// client starve. Nothing is kept on disk or sent twice, so the protocol survives no fault.
#pragma once

#include <lockstep/core.hpp>

namespace lock {

constexpr uint32_t server_node = 0;

enum class Message : uint8_t { acquire, release, grant, deny };

// Clients in the order in which they asked.
struct Queue {
  static constexpr uint8_t capacity = 126;

  uint8_t length;
  uint8_t clients[capacity];  // Zero past `length`, so that equal queues have equal bytes.

  void push(uint8_t client) { clients[length++] = client; }
  uint8_t pop();
};

struct Server {
  enum class Timer : uint8_t { heartbeat, lease };
  using Message = lock::Message;
  using Context = lockstep::Context<Server>;

  static constexpr const char* role_name = "server";
  static constexpr uint8_t nobody = server_node;

  uint8_t holder;
  bool beat;
  Queue waiting;

  static void on_start(Context context);
  void on_timer(Context context, Timer timer);
  void on_message(Context context, uint32_t from, Message message);

 private:
  void on_acquire(Context context, uint8_t client);
  void grant(Context context, uint8_t client);
  void pass_on(Context context);
};

enum class Phase : uint8_t { idle, waiting, holding };

struct Client {
  enum class Timer : uint8_t { work };  // Ends the time spent with the lock, or without it.
  using Message = lock::Message;
  using Context = lockstep::Context<Client>;

  static constexpr const char* role_name = "client";

  Phase phase;

  static void on_start(Context context);
  void on_timer(Context context, Timer timer);
  void on_message(Context context, uint32_t from, Message message);
};

extern const lockstep_core core;

}  // namespace lock
