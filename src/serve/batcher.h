// Carries out the steward's decisions about batches, on the journal.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "net/http.h"
#include "runtime/runtime.h"
#include "serve/metrics.h"
#include "steward/steward.h"

namespace lockstep::serve {

// Work on the store. What it has to say waits for the sync.
class Job {
 public:
  virtual ~Job() = default;

  // Inside the batch's transaction. It may throw a Problem, which becomes its response, before it
  // has written anything. Any other exception fails the batch.
  virtual steward::Output perform() = 0;

  // One of these follows. Neither may add a job, except for later.
  virtual void on_synced() { finish(); }
  virtual void on_failed(const net::Response& failure) {
    response = failure;
    finish();
  }

  std::shared_ptr<net::Client> client;  // Null for the host's own jobs.
  net::Response response;

 protected:
  virtual void finish() {
    if (client) client->answer(std::move(response));
  }
};

class Batcher final : private steward::Store {
 public:
  // Recovers the store, and converts it for the program. `on_stop` hears of a failed sync.
  Batcher(Journal& journal, Runtime& runtime, Metrics& metrics,
          std::function<void(const std::string& cause)> on_stop);

  void add(const std::shared_ptr<Job>& job);
  void add_later(std::shared_ptr<Job> job) { later_.push_back(std::move(job)); }
  bool has_later() const { return !later_.empty(); }
  void add_waiting();

  // For reads outside a job. A failure may have ended the transaction, so it fails the batch.
  void guard(const std::function<void()>& work);

  void on_quiet();

  // Why the last batch failed, if that was lately and none has been written since.
  const net::Response* trouble() const;

 private:
  void begin() override;
  void commit() override;
  void roll_back() override { journal_.roll_back(); }
  void rewrite() override { journal_.rewrite(); }
  void release() override;
  void fail() override;
  void stop() override { on_stop_(cause_); }

  Journal& journal_;
  Runtime& runtime_;
  Metrics& metrics_;
  std::function<void(const std::string&)> on_stop_;
  steward::Batch batch_ = {};
  std::vector<std::shared_ptr<Job>> held_;
  std::deque<std::shared_ptr<Job>> later_;
  std::string cause_;
  net::Response failure_;
  int64_t failed_ms_ = 0;
  uint64_t syncs_at_failure_ = 0;
  bool could_begin_ = true;
};

}  // namespace lockstep::serve
