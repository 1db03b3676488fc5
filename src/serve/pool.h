#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "net/http.h"

namespace lockstep::serve {

// Threads for slow work, which start as they are needed. Its end drops the work that has not begun.
class Pool {
 public:
  // It returns what the server's own thread is to do next, and must not throw.
  using Work = std::function<std::function<void()>(const std::stop_token&)>;

  Pool(net::Server& server, size_t most_threads) : server_(server), most_threads_(most_threads) {}
  ~Pool();

  void add(Work work);

 private:
  void serve(const std::stop_token& stop);

  net::Server& server_;
  size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::deque<Work> queue_;
  std::vector<std::jthread> threads_;
};

}  // namespace lockstep::serve
