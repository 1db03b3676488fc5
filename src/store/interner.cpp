#include "store/interner.h"

#define XXH_INLINE_ALL
#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace lockstep {

Interner::Interner(size_t alignment, bool constant_hash, uint32_t id_limit)
    : alignment_(alignment), constant_hash_(constant_hash), id_limit_(id_limit) {}

Interner::~Interner() {
  for (auto& segment : segments_) operator delete(segment.load());
}

uint32_t Interner::intern(std::string_view bytes) {
  const uint64_t wide_hash = constant_hash_ ? 0 : XXH3_64bits(bytes.data(), bytes.size());
  const auto hash = static_cast<uint32_t>(wide_hash);
  Shard& shard = shards_[wide_hash >> 60];
  auto& published = slots_[wide_hash >> 60];
  if (Slots* const slots = published.load(std::memory_order_acquire)) {
    if (const Slot found = probe(*slots, hash, bytes).second; found.id_plus_one != 0) {
      return found.id_plus_one - 1;
    }
  }
  const std::lock_guard lock(shard.mutex);
  if (shard.tables.empty() || 4 * shard.used >= 3 * shard.tables.front().size()) {
    published.store(&grow(shard), std::memory_order_release);
  }
  auto [place, found] = probe(shard.tables.front(), hash, bytes);
  if (found.id_plus_one == 0) {
    found = {hash, add(shard, bytes) + 1};
    place->store(found, std::memory_order_release);
    ++shard.used;
  }
  return found.id_plus_one - 1;
}

// Finds the string's slot, or else the empty one where it belongs.
std::pair<std::atomic<Interner::Slot>*, Interner::Slot> Interner::probe(
    Slots& slots, uint32_t hash, std::string_view bytes) const {
  const size_t mask = slots.size() - 1;
  for (size_t index = hash & mask;; index = (index + 1) & mask) {
    const Slot slot = slots[index].load(std::memory_order_acquire);
    if (slot.id_plus_one == 0 || (slot.hash == hash && get(slot.id_plus_one - 1) == bytes)) {
      return {&slots[index], slot};
    }
  }
}

// Relaxed: the lock orders the writers, and readers see the new table only once it is published.
Interner::Slots& Interner::grow(Shard& shard) {
  const Slots none;
  const Slots& old = shard.tables.empty() ? none : shard.tables.front();
  Slots& slots = shard.tables.emplace_front(std::max<size_t>(8, 2 * old.size()));
  const size_t mask = slots.size() - 1;
  for (const auto& place : old) {
    const Slot slot = place.load(std::memory_order_relaxed);
    if (slot.id_plus_one == 0) continue;
    size_t index = slot.hash & mask;
    while (slots[index].load(std::memory_order_relaxed).id_plus_one != 0) {
      index = (index + 1) & mask;
    }
    slots[index].store(slot, std::memory_order_relaxed);
  }
  return slots;
}

uint32_t Interner::add(Shard& shard, std::string_view bytes) {
  const size_t needed = (std::max<size_t>(bytes.size(), 1) + alignment_ - 1) & -alignment_;
  if (shard.room.size() < needed) {
    const size_t size = std::max(needed, size_t{256} << std::min<size_t>(shard.chunks.size(), 10));
    shard.chunks.push_back(std::make_unique_for_overwrite<char[]>(size));
    shard.room = {shard.chunks.back().get(), size};
  }
  char* const copy = shard.room.data();
  std::ranges::copy(bytes, copy);
  shard.room = shard.room.subspan(needed);

  // The entry is written before `size_` says that it exists.
  const std::lock_guard lock(directory_mutex_);
  const uint32_t id = size_;
  if (id >= id_limit_) {
    throw Exhausted(fmt::format("one part of the world has over {} distinct values", grouped(id)));
  }
  const auto [segment, offset] = place_of(id);
  if (offset == 0) {
    segments_[segment] = static_cast<std::string_view*>(operator new(sizeof(std::string_view) *
                                                                     (size_t{64} << segment)));
  }
  std::construct_at(segments_[segment].load() + offset, copy, bytes.size());
  size_.store(id + 1, std::memory_order_release);
  return id;
}

}  // namespace lockstep
