#pragma once

#include <cstdint>
#include <vector>

#include "store/keys.h"

namespace lockstep {

// Keys on their way to the worker that owns them, and then that worker's answer.
struct alignas(64) Parcel {
  KeyList keys;
  PagedVector<uint32_t> origins;  // Where each stands among all the keys of its outbox.
  PagedVector<uint32_t> fresh;    // The places in `keys` of those that were new.
};

// One worker's successors of one round.
struct Outbox {
  KeyList keys;                 // In the order in which they were made.
  std::vector<Parcel> parcels;  // By owner.
};

// Takes one worker's successors to their owners, and brings the new ones back.
//
// They come back so that a level keeps the order in which it was made. Neighbours then have most of
// their parts in common, and moves that commute meet again within moments. So over half of all
// successors are stopped here, by a small table of the keys that went last, and never reach memory.
class Courier {
 public:
  // Worker w owns the shards from this one up to the next worker's first.
  static uint64_t first_shard(uint32_t worker, uint32_t workers) {
    return ((uint64_t{worker} << shard_bits) + workers - 1) / workers;
  }

  explicit Courier(bool constant_hash) : hash_factor_(constant_hash ? 0 : golden_ratio) {}

  // Adds the keys to the outbox, less those that are known to have been sent before.
  void post(const KeyList& keys, Outbox& outbox);

  // Divides the outbox into its parcels.
  void seal(Outbox& outbox) const;

  // Replaces `fresh` by the keys that the owners found new, and empties the outbox.
  void collect(Outbox& outbox, KeyList& fresh);

 private:
  uint64_t hash_factor_;
  size_t words_ = 0;
  uint32_t shift_ = 0;
  std::vector<uint64_t> recent_;
  std::vector<uint64_t> marks_;
};

}  // namespace lockstep
