#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace lockstep {

inline constexpr uint64_t max_step_bytes = uint64_t{1} << 30;

// The memory of one step. Its blocks serve the next step too, so most steps allocate nothing.
class Scratch {
 public:
  explicit Scratch(std::optional<uint8_t> junk) : junk_(junk) {}

  // Aligned to 16 bytes, and never null. Both throw Exhausted past `max_step_bytes`.
  void* take(uint64_t size);
  void charge(uint64_t size);  // For memory that the step holds elsewhere.

  void reset();

 private:
  struct Block {
    std::unique_ptr<std::byte[]> bytes;
    size_t size = 0;
  };

  std::optional<uint8_t> junk_;
  std::vector<Block> blocks_;
  size_t current_ = 0;
  size_t offset_ = 0;
  uint64_t charged_ = 0;
};

}  // namespace lockstep
