#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "base/pages.h"
#include "store/keys.h"

namespace lockstep {

// One worker's share of the set of all keys seen. Only that worker touches it, so it needs no
// atomics.
//
// A bucket is a cache line with the first words of eight keys, filled in order; a full one spills
// into the next of its shard. Since the shard implies ten more bits (see hash_key), a key of up to
// 74 bits takes 8 bytes, in a table that is 3/8 to 3/4 full. Wider keys have their other words
// behind the bucket. The table doubles in place, a shard at a time.
class Visited {
 public:
  struct Setup {
    uint32_t worker = 0;
    uint32_t workers = 1;
    bool constant_hash = false;
    bool portable = false;
    // Told of each growth in bytes, before it happens. It may throw, which leaves the set as it
    // was.
    std::function<void(uint64_t)> admit = [](uint64_t) {};
  };

  static constexpr size_t max_workers = 256;

  Visited(Setup setup, uint32_t key_bits);

  // From now on keys have this many bits.
  void widen(uint32_t key_bits);

  // Adds keys that this worker owns, and lists the places of the new ones. Keys come in batches so
  // that their cache misses overlap.
  void insert(const KeyList& keys, PagedVector<uint32_t>& fresh);

  uint64_t size() const { return size_; }

  struct Table {
    uint64_t* slots = nullptr;
    uint64_t first_bucket = 0;   // Among those of all workers, if all had shards of this size.
    uint64_t shard_buckets = 0;  // A power of two.
    uint64_t shift = 0;          // Takes a hash to its bucket.
    uint64_t tail_words = 0;     // Stored beside each key's first word.
    uint64_t key_words = 0;
    uint64_t hash_factor = 0;
  };

 private:
  uint64_t slot_count(uint64_t shard_buckets) const { return shards_ * shard_buckets * 8; }
  void rebuild(uint64_t shard_buckets, uint64_t tail_words);

  Setup setup_;
  uint64_t first_shard_;
  uint64_t shards_;
  Pages pages_;
  Table table_;
  uint64_t size_ = 0;
};

}  // namespace lockstep
