#include "serve/batcher.h"

#include <cstdio>
#include <utility>

#include "serve/wire.h"

namespace lockstep::serve {
namespace {

constexpr int64_t trouble_lasts_ms = 10'000;
// Requests that queued while the store was locked fail together, and do not each wait again.
constexpr int64_t rest_ms = 100;

}  // namespace

Batcher::Batcher(Journal& journal, Runtime& runtime, Metrics& metrics,
                 std::function<void(const std::string&)> on_stop)
    : journal_(journal), runtime_(runtime), metrics_(metrics), on_stop_(std::move(on_stop)) {
  journal.start_serving();
  Transaction transaction(journal);
  runtime.adopt();
  transaction.commit();
  batch_.on_start(*this);
}

void Batcher::add(const std::shared_ptr<Job>& job) {
  if (!could_begin_ && std::abs(now_ms() - failed_ms_) < rest_ms) {
    job->on_failed(failure_);
    return;
  }
  held_.push_back(job);
  guard([&] {
    if (!batch_.admit(*this)) {
      fail();
      return;
    }
    steward::Output output = steward::Output::answer;
    try {
      output = job->perform();
    } catch (const Problem& problem) {
      job->response = problem.response();
    }
    batch_.hold(*this, output);
  });
}

void Batcher::add_waiting() {
  for (const std::shared_ptr<Job>& job : std::exchange(later_, {})) add(job);
}

void Batcher::on_quiet() {
  guard([&] { batch_.on_quiet(*this); });
}

void Batcher::guard(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    const bool in_sync = dynamic_cast<const SyncFailed*>(&error) != nullptr;
    if (!in_sync && (trouble() == nullptr || cause_ != error.what())) {
      std::fprintf(stderr, "error: %s\n", error.what());
    }
    cause_ = error.what();
    failure_ = error_response(503, "store_failed", cause_);
    failed_ms_ = now_ms();
    syncs_at_failure_ = journal_.counts().syncs;
    ++metrics_.failed_commits;
    batch_.on_failed(*this, in_sync ? steward::Failure::sync : steward::Failure::write);
  }
}

const net::Response* Batcher::trouble() const {
  const bool lasts =
      now_ms() - failed_ms_ < trouble_lasts_ms && journal_.counts().syncs == syncs_at_failure_;
  return lasts ? &failure_ : nullptr;
}

void Batcher::begin() {
  could_begin_ = false;
  journal_.begin();
  runtime_.adopt();
  could_begin_ = true;
}

void Batcher::commit() {
  journal_.commit();
  ++metrics_.commits;
  batch_.on_synced(*this);
}

void Batcher::release() {
  for (const std::shared_ptr<Job>& job : std::exchange(held_, {})) job->on_synced();
}

void Batcher::fail() {
  for (const std::shared_ptr<Job>& job : std::exchange(held_, {})) job->on_failed(failure_);
}

}  // namespace lockstep::serve
