#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <thread>
#include <vector>

namespace lockstep {

// Threads that do one job together, again and again. Jobs follow each other within microseconds,
// so a waiting thread spins for a moment before it sleeps.
class Crew {
 public:
  using Job = std::function<void(uint32_t worker)>;
  // Runs a thread's whole life, so that it can set the thread up first.
  using Wrapper = std::function<void(const std::function<void()>& life)>;

  // The calling thread is worker 0.
  Crew(uint32_t size, const Wrapper& wrapper);
  ~Crew() { dismiss(); }
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  uint32_t size() const { return size_; }

  // Returns once every worker has done `job`, and rethrows the first exception.
  void run(const Job& job);

 private:
  void serve(uint32_t worker);
  void perform(uint32_t worker);
  void await_change(const std::atomic<uint32_t>& value, uint32_t old) const;
  void dismiss();

  uint32_t size_;
  uint32_t spins_;
  const Job* job_ = nullptr;  // Null tells the threads to end.
  std::vector<std::exception_ptr> failures_;
  std::vector<std::thread> threads_;
  std::atomic<uint32_t> generation_ = 0;
  std::atomic<uint32_t> busy_ = 0;
};

}  // namespace lockstep
