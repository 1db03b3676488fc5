#include "search/limits.h"

#include <fmt/core.h>

#include "base/error.h"

namespace lockstep {

// The default leaves a tenth for the report, and for the rest of the machine.
Limits::Limits(const Request& request)
    : request_(request),
      has_deadline_(request.seconds.has_value()),
      deadline_(request.seconds.value_or(0)),
      memory_bytes_(request.memory_bytes != 0 ? request.memory_bytes
                                              : usable_memory_bytes() / 10 * 9) {}

void Limits::check() {
  if (request_.interrupted != nullptr && *request_.interrupted) throw Exhausted("interrupted");
  const double now = seconds();
  if (has_deadline_ && now >= deadline_) {
    throw Exhausted(fmt::format("the time limit of {} s was reached", deadline_));
  }
  if (now < next_weighing_) return;
  next_weighing_ = now + 0.005;
  require_room(resident_bytes());
}

void Limits::admit(uint64_t bytes) {
  if (bytes < 1 << 20) return;
  const std::lock_guard lock(mutex_);
  if (admitted_ == 0) resident_before_ = resident_bytes();
  admitted_ += bytes;
  require_room(resident_before_ + admitted_);
}

void Limits::require_room(uint64_t bytes) const {
  if (bytes > memory_bytes_) {
    throw Exhausted(fmt::format("the memory limit of {} was reached", size_text(memory_bytes_)));
  }
}

void Limits::report(Progress progress) {
  if (!request_.on_progress) return;
  progress.seconds = seconds();
  if (progress.seconds < next_report_) return;
  next_report_ = progress.seconds + 0.1;
  progress.memory_bytes = resident_bytes();
  request_.on_progress(progress);
}

}  // namespace lockstep
