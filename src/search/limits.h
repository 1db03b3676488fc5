#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "base/resources.h"
#include "search/request.h"

namespace lockstep {

// Ends a run that is interrupted, or out of time or memory, by throwing Exhausted. Any thread may
// call.
class Limits {
 public:
  explicit Limits(const Request& request);

  // Cheap enough to call for each batch.
  void check();

  // Asks for memory that is about to be filled. It counts as used until `settle`.
  void admit(uint64_t bytes);
  void settle() { admitted_ = 0; }

  // Once a violation is known, finding its trace is worth going over the time.
  void lift_deadline() { has_deadline_ = false; }

  bool out_of_time() const { return has_deadline_ && seconds() >= deadline_; }
  double seconds() const { return watch_.seconds(); }

  // Tells the user how far the run has come, if it is time to.
  void report(Progress progress);

 private:
  void require_room(uint64_t bytes) const;

  const Request& request_;
  Stopwatch watch_;
  bool has_deadline_;
  double deadline_;
  uint64_t memory_bytes_;
  std::atomic<double> next_weighing_ = 0;
  double next_report_ = 0.1;
  std::mutex mutex_;
  uint64_t admitted_ = 0;
  uint64_t resident_before_ = 0;
};

}  // namespace lockstep
