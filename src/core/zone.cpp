#include "core/zone.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <new>

#include "core/sanitizer.h"

namespace lockstep {
namespace {

constexpr size_t fence_bytes = size_t{64} << 10;
constexpr size_t margin_bytes = 64;

[[gnu::no_sanitize_address]] bool holds_only(std::span<const char> bytes, unsigned char junk) {
  unsigned char difference = 0;
  for (const char byte : bytes) difference |= static_cast<unsigned char>(byte) ^ junk;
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
  return std::less_equal<const void*>()(mapping_.data(), address) &&
         std::less<const void*>()(address, mapping_.data() + mapping_.size());
}

void Zone::poison_margins(bool poisoned) const {
  set_poisoned(before_.data(), before_.size(), poisoned);
  set_poisoned(after_.data(), after_.size(), poisoned);
}

void Zone::unmap() {
  poison_margins(false);
  if (!mapping_.empty()) munmap(mapping_.data(), mapping_.size());
  mapping_ = before_ = payload_ = after_ = {};
}

}  // namespace lockstep
