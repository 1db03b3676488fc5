#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace lockstep {

// The cores that the affinity mask and the cgroup let this process use.
uint32_t usable_cores();

// How large this process can get before the machine or its cgroup runs out.
uint64_t usable_memory_bytes();

uint64_t resident_bytes();

// "512M", "4GiB", "1.5g" or plain bytes, in powers of 1024. Throws an Error.
uint64_t parse_size(std::string_view text);
std::string size_text(uint64_t bytes);

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace lockstep
