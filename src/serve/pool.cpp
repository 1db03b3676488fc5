#include "serve/pool.h"

namespace lockstep::serve {

Pool::~Pool() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

void Pool::add(Work work) {
  const std::lock_guard lock(mutex_);
  queue_.push_back(std::move(work));
  has_work_.notify_one();
  if (threads_.size() == most_threads_) return;
  threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
}

void Pool::serve(const std::stop_token& stop) {
  for (;;) {
    std::unique_lock lock(mutex_);
    has_work_.wait(lock, stop, [&] { return !queue_.empty(); });
    if (stop.stop_requested()) return;
    const Work work = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    server_.post(work(stop));
  }
}

}  // namespace lockstep::serve
