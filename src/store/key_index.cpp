#include "store/key_index.h"

#include <array>
#include <atomic>
#include <bit>

#include "base/error.h"

namespace lockstep {
namespace {

constexpr size_t batch = 64;

}  // namespace

KeyIndex::KeyIndex(const KeyList& keys)
    : keys_(keys), position_mask_(std::bit_ceil(keys.size() + 1) - 1) {
  if (keys.size() >= size_t{1} << 31) throw Exhausted("a graph has over 2,147,483,647 worlds");
  slots_.resize(keys.size() + (keys.size() / 2) + 1);
}

KeyIndex::Probe KeyIndex::start(const uint64_t* key, size_t words) const {
  const uint64_t hash = hash_key(key, words);
  return {((hash >> 32) * slots_.size()) >> 32, static_cast<uint32_t>(hash) & ~position_mask_};
}

void KeyIndex::enter(size_t first, size_t count) {
  std::array<Probe, batch> probes;
  for (const size_t end = first + count; first < end; first += batch) {
    const size_t size = std::min(batch, end - first);
    for (size_t index = 0; index < size; ++index) {
      probes[index] = start(keys_[first + index].data(), keys_.words());
      __builtin_prefetch(&slots_[probes[index].slot], 1);
    }
    for (size_t index = 0; index < size; ++index) {
      const uint32_t entry = probes[index].tag | (first + index + 1);
      for (size_t slot = probes[index].slot;; slot = next(slot)) {
        // Relaxed: an entry points at nothing new, and readers start after a barrier.
        const std::atomic_ref place(slots_[slot]);
        uint32_t seen = place.load(std::memory_order_relaxed);
        if (seen == 0 && place.compare_exchange_strong(seen, entry, std::memory_order_relaxed)) {
          break;
        }
      }
    }
  }
}

// Each pass over a batch starts the fetches that the next one needs: slots, then keys.
template <class Width>
void KeyIndex::find_all(Width words, std::span<const uint64_t> wanted, uint32_t* positions) const {
  const auto candidate = [&](Probe& probe) {
    while (slots_[probe.slot] != 0 && (slots_[probe.slot] & ~position_mask_) != probe.tag) {
      probe.slot = next(probe.slot);
    }
    return (slots_[probe.slot] & position_mask_) - 1;  // `absent` for an empty slot.
  };
  std::array<Probe, batch> probes;
  for (; !wanted.empty(); positions += batch) {
    const size_t size = std::min(batch, wanted.size() / words);
    for (size_t index = 0; index < size; ++index) {
      probes[index] = start(&wanted[index * words], words);
      __builtin_prefetch(&slots_[probes[index].slot]);
    }
    for (size_t index = 0; index < size; ++index) {
      positions[index] = candidate(probes[index]);
      if (positions[index] != absent) __builtin_prefetch(keys_.data() + (positions[index] * words));
    }
    for (size_t index = 0; index < size; ++index) {
      uint32_t& position = positions[index];
      while (position != absent &&
             !same_key(keys_.data() + (position * words), &wanted[index * words], words)) {
        probes[index].slot = next(probes[index].slot);
        position = candidate(probes[index]);
      }
    }
    wanted = wanted.subspan(size * words);
    if (size < batch) return;
  }
}

void KeyIndex::find(std::span<const uint64_t> wanted, uint32_t* positions) const {
  with_width(keys_.words(), [&](auto words) { find_all(words, wanted, positions); });
}

}  // namespace lockstep
