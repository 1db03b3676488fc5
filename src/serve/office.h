// What the jobs of one server share. Only the server's own thread uses it.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <unordered_map>

#include "serve/batcher.h"
#include "serve/questions.h"
#include "serve/serve.h"

namespace lockstep::serve {

struct Office {
  Office(const ir::Program& served, Entries entries, const Settings& given, net::Server& server);

  // Of a command, a deadline or a question.
  std::optional<Pending> pending_with(int64_t id);
  void update(const Pending& pending);

  // Something may fall due at that time.
  void wake_by(int64_t time_ms) { wake_ms = std::min(wake_ms, time_ms); }

  std::string new_lease();

  const ir::Program& program;
  const Settings& settings;
  std::map<std::string, const ir::Command*, std::less<>> commands;  // By their stored names...
  std::map<std::string, ir::FunctionId, std::less<>> events;        // ...and likewise.
  std::unique_ptr<Journal> journal;
  Runtime runtime;
  Metrics metrics;
  std::optional<std::string> fatal;  // Why the server must stop.
  Batcher batcher;
  Questions questions;
  // For each idempotency key whose first request awaits an answer, its repeats.
  std::unordered_map<std::string, std::vector<std::shared_ptr<Job>>> repeats;
  int64_t wake_ms = 0;
  bool has_pulls = false;
  uint64_t steps = 0;  // Since history was last removed.
  std::random_device chance;
};

// What the store keeps of a lease. It binds the lease to its holder, and is never 0.
int64_t lease_digest(std::string_view lease, const Identity& holder);

// The steward's view of the office, for one request.
class Errand : public Job, public steward::Errand {
 public:
  explicit Errand(Office& office) : office_(office) {}

  steward::Receipt find_receipt() override;
  void keep_receipt() override;
  bool load(steward::Ticket& ticket) override;
  void save(const steward::Ticket& ticket) override;
  void settle() override;
  steward::Step step() override;

 protected:
  steward::Terms terms(int64_t lease_ms) const;

  Office& office_;
  std::string key_;      // Of the receipt. Empty if it wants none.
  std::string request_;  // A digest.
  int64_t id_ = 0;
  int64_t lease_ = 0;
  Pending pending_;                   // As it was last loaded or saved.
  std::optional<std::string> error_;  // For `save` to keep.
};

net::Response lease_lost();

}  // namespace lockstep::serve
