// Every decision of the durable host: when a batch commits, when anything may leave, who holds a
// lease, and what a restart does. It is pure. The server gives it SQLite and sockets, and
// tests/steward gives it a disk that crashes, under `lockstep verify`.
#pragma once

#include <cstdint>

namespace lockstep::steward {

inline constexpr uint16_t max_batch = 256;
inline constexpr uint32_t max_doublings = 9;

// ---- Batches ------------------------------------------------------------------------------------

// The store, and the outputs that wait for it.
class Store {
 public:
  virtual void begin() = 0;
  // Starts to commit. `on_synced` or `on_failed` must follow.
  virtual void commit() = 0;
  virtual void roll_back() = 0;
  // Writes all that is committed afresh, and syncs it.
  virtual void rewrite() = 0;

  // Each takes every output that waits.
  virtual void release() = 0;
  virtual void fail() = 0;

  virtual void stop() = 0;

 protected:
  ~Store() = default;
};

enum class Output : uint8_t { answer, command };
enum class Failure : uint8_t { write, sync };

// Group commit. All zero bytes is a process that has just started.
struct Batch {
  enum class Phase : uint16_t { starting, idle, open, syncing, stopped };

  void on_start(Store& store);
  // Whether an errand may run now. If so, a transaction is open.
  bool admit(Store& store);
  // An errand has run, and its output waits.
  void hold(Store& store, Output output);
  // No request is ready.
  void on_quiet(Store& store);
  void on_synced(Store& store);
  void on_failed(Store& store, Failure failure);

  Phase phase;
  uint16_t size;
};

// ---- Errands ------------------------------------------------------------------------------------

// The standing of a pending command, deadline or question.
struct Ticket {
  int64_t due_ms;  // When it may next be handed out, or fire.
  int64_t lease;   // The latest, or 0.
  int64_t attempts;
};

enum class Receipt : uint8_t { none, same_request, other_request };

enum class Step : uint8_t {
  taken,       // Done, refused or ignored.
  broken,      // It met a bug.
  asks,        // It wrote nothing, and will come again with an answer.
  unanswered,  // It wrote nothing, and no answer will come.
};

// One request, and the receipt and the ticket that it names, in the open transaction.
class Errand {
 public:
  virtual Receipt find_receipt() = 0;
  virtual void keep_receipt() = 0;
  // False if it is not pending.
  virtual bool load(Ticket& ticket) = 0;
  virtual void save(const Ticket& ticket) = 0;
  virtual void settle() = 0;
  // Runs the handler.
  virtual Step step() = 0;

 protected:
  ~Errand() = default;
};

struct Terms {
  int64_t now_ms;
  int64_t lease;  // The one that is shown, or a new one to grant. Never 0.
  int64_t lease_ms;
  int64_t backoff_ms;
};

enum class Decision : uint8_t {
  accepted,
  waits,       // For the answer to a question.
  replayed,    // The receipt holds the answer.
  key_reused,  // For another request.
  denied,      // It is not pending, not due, or under another lease.
};

Decision call(Errand& errand);
Decision fire(Errand& errand, const Terms& terms);

Decision grant(Errand& errand, const Terms& terms);
Decision report(Errand& errand, const Terms& terms);
Decision extend(Errand& errand, const Terms& terms);
Decision give_back(Errand& errand, const Terms& terms, bool has_failed);

}  // namespace lockstep::steward
