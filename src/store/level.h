#pragma once

#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "base/pages.h"

namespace lockstep {

// A piece of a level: keys of the width that was current when they were found.
struct Block {
  uint64_t* data = nullptr;
  uint32_t words = 0;
  uint32_t count = 0;

  std::span<const uint64_t> keys() const { return {data, size_t{count} * words}; }
};

using Level = std::vector<Block>;

// The memory of the levels. A block that has been expanded serves the next level at once, so two
// levels together take little more than the larger of them. Any thread may call.
class BlockPool {
 public:
  static constexpr size_t block_words = 4096;

  void append(Level& level, std::span<const uint64_t> keys, uint32_t words);
  void release(const Block& block);

 private:
  uint64_t* acquire();

  std::mutex mutex_;
  std::vector<Pages> slabs_;
  std::vector<uint64_t*> free_;
};

}  // namespace lockstep
