#include "store/level.h"

#include <algorithm>

#include "base/error.h"

namespace lockstep {

void BlockPool::append(Level& level, std::span<const uint64_t> keys, uint32_t words) {
  const size_t capacity = block_words / words;
  CHECK(capacity > 0);
  while (!keys.empty()) {
    if (level.empty() || level.back().words != words || level.back().count == capacity) {
      level.push_back({acquire(), words, 0});
    }
    Block& block = level.back();
    const size_t count = std::min(keys.size() / words, capacity - block.count);
    std::copy_n(keys.data(), count * words, block.data + block.keys().size());
    block.count += count;
    keys = keys.subspan(count * words);
  }
}

void BlockPool::release(const Block& block) {
  const std::lock_guard lock(mutex_);
  free_.push_back(block.data);
}

uint64_t* BlockPool::acquire() {
  const std::lock_guard lock(mutex_);
  if (free_.empty()) {
    const Pages& slab = slabs_.emplace_back(slabs_.empty() ? huge_page_bytes / 4 : huge_page_bytes);
    for (size_t end = slab.bytes() / sizeof(uint64_t); end > 0; end -= block_words) {
      free_.push_back(slab.as<uint64_t>() + end - block_words);
    }
  }
  uint64_t* const data = free_.back();
  free_.pop_back();
  return data;
}

}  // namespace lockstep
