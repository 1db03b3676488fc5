#include "base/crew.h"

#include <fmt/core.h>

#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/resources.h"

namespace lockstep {

Crew::Crew(uint32_t size, const Wrapper& wrapper)
    : size_(size), spins_(size <= usable_cores() ? 4000 : 0), failures_(size) {
  try {
    for (uint32_t worker = 1; worker < size; ++worker) {
      threads_.emplace_back([this, worker, wrapper] { wrapper([&] { serve(worker); }); });
    }
  } catch (const std::system_error& error) {
    dismiss();
    throw Error(fmt::format("cannot start {} workers: {}", size, error.what()));
  }
}

void Crew::run(const Job& job) {
  job_ = &job;
  busy_ = size_ - 1;
  ++generation_;
  generation_.notify_all();
  perform(0);
  for (uint32_t busy = busy_; busy != 0; busy = busy_) await_change(busy_, busy);
  std::exception_ptr first;
  for (auto& failure : failures_) {
    if (auto taken = std::exchange(failure, nullptr); !first) first = taken;
  }
  if (first) std::rethrow_exception(first);
}

void Crew::serve(uint32_t worker) {
  for (uint32_t seen = 0;; ++seen) {
    await_change(generation_, seen);
    if (job_ == nullptr) return;
    perform(worker);
    if (--busy_ == 0) busy_.notify_one();
  }
}

void Crew::perform(uint32_t worker) {
  try {
    (*job_)(worker);
  } catch (...) {
    failures_[worker] = std::current_exception();
  }
}

void Crew::await_change(const std::atomic<uint32_t>& value, uint32_t old) const {
  for (uint32_t spin = 0; spin < spins_ && value == old; ++spin) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
  value.wait(old);
}

void Crew::dismiss() {
  job_ = nullptr;
  ++generation_;
  generation_.notify_all();
  for (auto& thread : threads_) thread.join();
}

}  // namespace lockstep
