#include "program/scratch.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/resources.h"

namespace lockstep {
namespace {

constexpr size_t block_bytes = size_t{256} << 10;
constexpr size_t kept_bytes = size_t{8} << 20;

static_assert(__STDCPP_DEFAULT_NEW_ALIGNMENT__ >= 16);

}  // namespace

void Scratch::charge(uint64_t size) {
  if (size > max_step_bytes - charged_) {
    throw Exhausted("one step needs more than " + size_text(max_step_bytes) + " of memory");
  }
  charged_ += size;
}

void* Scratch::take(uint64_t size) {
  charge(size);
  const size_t padded = (size + 15) & ~size_t{15};
  charge(padded - size);
  while (current_ < blocks_.size() && blocks_[current_].size - offset_ < padded) {
    ++current_;
    offset_ = 0;
  }
  if (current_ == blocks_.size()) {
    const size_t bytes = std::max(padded, block_bytes);
    blocks_.push_back({std::make_unique_for_overwrite<std::byte[]>(bytes), bytes});
  }
  std::byte* const memory = blocks_[current_].bytes.get() + offset_;
  offset_ += padded;
  if (junk_) std::memset(memory, *junk_, padded);
  return memory;
}

void Scratch::reset() {
  size_t total = 0;
  std::erase_if(blocks_, [&](const Block& block) { return (total += block.size) > kept_bytes; });
  current_ = offset_ = charged_ = 0;
}

}  // namespace lockstep
