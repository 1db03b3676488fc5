#include "core/zone.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>

#include "core/sanitizer.h"

namespace lockstep {
namespace {

constexpr size_t fence_bytes = size_t{64} << 10;
constexpr size_t margin_bytes = 64;

[[gnu::no_sanitize_address]] bool holds_only(std::span<const char> bytes, unsigned char junk) {
  // A margin has from 64 to 79 bytes, so its first 64 and its last 16 are all of it.
  const uint64_t expected = junk * uint64_t{0x0101010101010101};
  uint64_t difference = 0;
  const auto compare = [&](const char* at) __attribute__((always_inline, no_sanitize_address)) {
    uint64_t word = 0;
    __builtin_memcpy(&word, at, sizeof word);
    difference |= word ^ expected;
  };
  for (size_t offset = 0; offset < margin_bytes; offset += 8) compare(bytes.data() + offset);
  compare(bytes.data() + bytes.size() - 16);
  compare(bytes.data() + bytes.size() - 8);
  return difference == 0;
}

}  // namespace

std::span<char> Zone::place(size_t size) {
  const size_t padded = (size + 15) & ~size_t{15};
  const size_t needed = padded + (2 * margin_bytes);
  poison_margins(false);
  if (mapping_.size() < needed + (2 * fence_bytes)) {
    unmap();
    const size_t room = std::max(std::bit_ceil(needed), fence_bytes);
    const size_t total = room + (2 * fence_bytes);
    void* start = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    mapping_ = {static_cast<char*>(start), total};
    if (mprotect(&mapping_[fence_bytes], room, PROT_READ | PROT_WRITE) != 0) {
      unmap();
      throw std::bad_alloc();
    }
  }
  const auto all = mapping_.subspan(
      side_ == Side::first ? mapping_.size() - fence_bytes - needed : fence_bytes, needed);
  before_ = all.first(margin_bytes);
  payload_ = all.subspan(margin_bytes, size);
  after_ = all.subspan(margin_bytes + size);
  std::memset(before_.data(), junk_of(side_), margin_bytes);
  std::memset(after_.data(), junk_of(side_), after_.size());
  poison_margins(true);
  return payload_;
}

char* Zone::hold(std::string_view bytes) {
  std::ranges::copy(bytes, place(bytes.size()).data());
  return payload_.data();
}

bool Zone::margins_intact() const {
  return holds_only(before_, junk_of(side_)) && holds_only(after_, junk_of(side_));
}

bool Zone::surrounds(const void* address) const {
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(mapping_.data()) <
         mapping_.size();
}

void Zone::poison_margins(bool poisoned) const {
  static const bool sanitized = has_sanitizer();
  if (!sanitized) return;
  set_poisoned(before_.data(), before_.size(), poisoned);
  set_poisoned(after_.data(), after_.size(), poisoned);
}

void Zone::unmap() {
  poison_margins(false);
  if (!mapping_.empty()) munmap(mapping_.data(), mapping_.size());
  mapping_ = before_ = payload_ = after_ = {};
}

}  // namespace lockstep
