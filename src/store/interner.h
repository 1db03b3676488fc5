#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <forward_list>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace lockstep {

// Gives each distinct byte string a small id, counting from zero, by comparing bytes. A string
// never moves, and costs about 45 bytes beside its own. Any thread may call any function. Only a
// new string takes a lock; `get` needs an id that reached the caller through some synchronisation.
class Interner {
 public:
  // Strings start at multiples of `alignment`, which is at most 16.
  Interner(size_t alignment, bool constant_hash, uint32_t id_limit = 0xfffffff0);
  ~Interner();
  Interner(const Interner&) = delete;
  Interner& operator=(const Interner&) = delete;

  // Throws Exhausted rather than hand out `id_limit`.
  uint32_t intern(std::string_view bytes);

  // The pointer is never null, even for the empty string.
  std::string_view get(uint32_t id) const {
    const auto [segment, offset] = place_of(id);
    return segments_[segment].load(std::memory_order_acquire)[offset];
  }

  uint32_t size() const { return size_.load(std::memory_order_acquire); }

  template <class T>
  uint32_t intern_list(std::span<const T> items) {
    static_assert(std::has_unique_object_representations_v<T>);
    return intern({reinterpret_cast<const char*>(items.data()), items.size_bytes()});
  }

  template <class T>
  std::span<const T> get_list(uint32_t id) const {
    const std::string_view bytes = get(id);
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  template <class T>
  uint32_t intern_value(const T& value) {
    return intern_list(std::span(&value, 1));
  }

  template <class T>
  const T& get_value(uint32_t id) const {
    return get_list<T>(id).front();
  }

 private:
  struct alignas(8) Slot {
    uint32_t hash = 0;
    uint32_t id_plus_one = 0;
  };

  using Slots = std::vector<std::atomic<Slot>>;

  struct Shard {
    std::forward_list<Slots> tables;  // Outgrown ones stay, since a reader may be in one.
    std::mutex mutex;
    size_t used = 0;
    std::vector<std::unique_ptr<char[]>> chunks;
    std::span<char> room;
  };

  // Segment s holds 64 << s strings, so the directory grows without moving.
  static std::pair<size_t, size_t> place_of(uint32_t id) {
    const uint64_t shifted = uint64_t{id} + 64;
    const size_t segment = std::bit_width(shifted) - 7;
    return {segment, shifted - (uint64_t{64} << segment)};
  }

  std::pair<std::atomic<Slot>*, Slot> probe(Slots& slots, uint32_t hash,
                                            std::string_view bytes) const;
  static Slots& grow(Shard& shard);
  uint32_t add(Shard& shard, std::string_view bytes);

  size_t alignment_;
  bool constant_hash_;
  uint32_t id_limit_;
  std::array<std::atomic<std::string_view*>, 27> segments_{};
  std::array<std::atomic<Slots*>, 16> slots_{};  // The newest table of each shard.
  alignas(64) std::array<Shard, 16> shards_;
  alignas(64) std::mutex directory_mutex_;  // Apart from what readers look at.
  std::atomic<uint32_t> size_ = 0;
};

}  // namespace lockstep
