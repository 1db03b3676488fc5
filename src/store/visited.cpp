#include "store/visited.h"

#include <array>
#include <bit>
#include <vector>

#include "base/error.h"
#include "store/courier.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace lockstep {
namespace {

using Table = Visited::Table;

// Each says which of a bucket's eight words equal `word`.
struct PortableCompare {
  static uint32_t equal(const uint64_t* bucket, uint64_t word) {
    uint32_t found = 0;
    for (uint32_t slot = 0; slot < 8; ++slot) found |= uint32_t{bucket[slot] == word} << slot;
    return found;
  }
};

#ifdef __x86_64__
struct Avx2Compare {
  [[gnu::target("avx2")]] static uint32_t equal(const uint64_t* bucket, uint64_t word) {
    const __m256i wanted = _mm256_set1_epi64x(static_cast<int64_t>(word));
    const auto* halves = reinterpret_cast<const __m256i*>(bucket);
    const int low = _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_cmpeq_epi64(halves[0], wanted)));
    const int high = _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_cmpeq_epi64(halves[1], wanted)));
    return low | (high << 4);
  }
};
#endif

struct Inserted {
  size_t done = 0;  // Fewer than were given only if a whole shard is full.
  size_t fresh = 0;
};

// `Width` is a size_t, or a constant one.
template <class Compare, bool HasTails, class Width>
struct Inserter {
  static constexpr size_t chunk_keys = 128;

  enum class Placed : uint8_t { known, fresh, no_room };

  size_t tail() const { return HasTails ? words - 1 : 0; }
  size_t stride() const { return 8 * (1 + tail()); }

  void prefetch(const uint64_t* bucket) const {
    for (size_t line = 0; line <= std::min<size_t>(tail(), 2); ++line) {
      __builtin_prefetch(bucket + (8 * line));
    }
  }

  uint64_t* home_of(const uint64_t* key) const {
    const uint64_t hash = HasTails || words == 1
                              ? hash_key(key, words, table.hash_factor)
                              : hash_key(key, 1, table.hash_factor) ^ shard_part(key[1]);
    return table.slots + (((hash >> table.shift) - table.first_bucket) * stride());
  }

  // Whether a key is known is a coin toss, so the first pass over a chunk only reads, and has no
  // branch on it. What it leaves is nearly all new, and the lines for that are then in the cache.
  // Each chunk's lines are fetched during the chunk before.
  Inserted insert(const uint64_t* keys, size_t total, uint32_t* fresh) const {
    std::array<uint64_t*, 4 * chunk_keys> homes;
    std::array<std::array<uint32_t, chunk_keys>, 2> waiting;
    const auto fetch = [&](size_t index) {
      prefetch(homes[index % homes.size()] = home_of(keys + (index * words)));
    };
    for (size_t index = 0; index < std::min(chunk_keys, total); ++index) fetch(index);
    size_t added = 0;
    std::span<const uint32_t> earlier;
    for (size_t first = 0; first < total + chunk_keys; first += chunk_keys) {
      auto& list = waiting[first / chunk_keys % 2];
      size_t waits = 0;
      for (size_t index = first, last = std::min(first + chunk_keys, total); index < last;
           ++index) {
        fetch(std::min(index + chunk_keys, total - 1));
        list[waits] = index;
        waits += may_be_new(homes[index % homes.size()], keys + (index * words));
      }
      for (const uint32_t index : std::exchange(earlier, {list.data(), waits})) {
        const Placed placed = place(homes[index % homes.size()], keys + (index * words));
        if (placed == Placed::no_room) return {index, added};
        if (placed == Placed::fresh) fresh[added++] = index;
      }
    }
    return {total, added};
  }

  size_t may_be_new(const uint64_t* bucket, const uint64_t* key) const {
    const uint32_t equal = Compare::equal(bucket, key[0]);
    const uint64_t* const rest = bucket + 8 + (std::countr_zero(equal | 0x80) * tail());
    const size_t unknown = size_t{equal == 0} | size_t{!same_key(rest, key + 1, tail())};
    prefetch(bucket + (stride() & -(unknown & size_t{bucket[7] != 0})));
    return unknown;
  }

  // Goes round the shard until it finds the key or a free slot.
  Placed place(uint64_t* const home, const uint64_t* key) const {
    for (uint64_t* bucket = home;;) {
      for (uint32_t equal = Compare::equal(bucket, key[0]); equal != 0; equal &= equal - 1) {
        if (same_key(bucket + 8 + (std::countr_zero(equal) * tail()), key + 1, tail())) {
          return Placed::known;
        }
      }
      if (const uint32_t empty = Compare::equal(bucket, 0); empty != 0) [[likely]] {
        const size_t slot = std::countr_zero(empty);
        bucket[slot] = key[0];
        for (size_t word = 0; word < tail(); ++word) {
          bucket[8 + (slot * tail()) + word] = key[1 + word];
        }
        return Placed::fresh;
      }
      bucket += stride();
      if ((static_cast<size_t>(bucket - table.slots) / stride() & (table.shard_buckets - 1)) == 0) {
        bucket -= table.shard_buckets * stride();
      }
      if (bucket == home) return Placed::no_room;
    }
  }

  Table table;
  Width words;
};

struct Insertion {
  const Table& table;
  std::span<const uint64_t> keys;
  uint32_t* fresh;  // Gets the places of the new keys.

  template <class Compare>
  Inserted run() const {
    return with_width(table.key_words, [&]<class Width>(Width words) {
      const auto use = [&](const auto& inserter) {
        return inserter.insert(keys.data(), keys.size() / words, fresh);
      };
      if (words == 1 || (words == 2 && table.tail_words == 0)) {
        return use(Inserter<Compare, false, Width>{table, words});
      }
      return use(Inserter<Compare, true, Width>{table, words});
    });
  }

#ifdef __x86_64__
  [[gnu::target("avx2,bmi,bmi2"), gnu::flatten]] Inserted run_avx2() const {
    return run<Avx2Compare>();
  }
#endif

  Inserted run_fastest([[maybe_unused]] bool portable) const {
#ifdef __x86_64__
    if (!portable && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
      return run_avx2();
    }
#endif
    return run<PortableCompare>();
  }
};

// Writes out the keys of one shard, `words` wide, and returns where they end.
template <class Width>
uint64_t* read_shard(const Table table, uint64_t shard, std::span<const uint64_t> buckets,
                     Width words, uint64_t* out) {
  const size_t tail = table.tail_words;
  for (size_t start = 0; start < buckets.size(); start += 8 * (1 + tail)) {
    const uint64_t* const bucket = &buckets[start];
    for (size_t slot = 0; slot < 8; ++slot) {
      out[0] = bucket[slot];
      for (size_t word = 1; word < words; ++word) {
        out[word] = word <= tail ? bucket[8 + (slot * tail) + word - 1] : 0;
      }
      if (tail == 0 && words > 1) {
        out[1] = (hash_key(&bucket[slot], 1, table.hash_factor) >> (64 - shard_bits)) ^ shard;
      }
      out += size_t{bucket[slot] != 0} * words;
    }
  }
  return out;
}

}  // namespace

Visited::Visited(Setup setup, uint32_t key_bits) : setup_(std::move(setup)) {
  first_shard_ = Courier::first_shard(setup_.worker, setup_.workers);
  table_.hash_factor = setup_.constant_hash ? 0 : golden_ratio;
  shards_ = Courier::first_shard(setup_.worker + 1, setup_.workers) - first_shard_;
  widen(key_bits);
}

void Visited::widen(uint32_t key_bits) {
  table_.key_words = (key_bits + 63) / 64;
  const uint64_t tail_words = key_bits <= 64 + shard_bits ? 0 : table_.key_words - 1;
  if (table_.slots == nullptr || tail_words != table_.tail_words) {
    rebuild(std::max<uint64_t>(table_.shard_buckets, 1), tail_words);
  }
}

void Visited::insert(const KeyList& keys, PagedVector<uint32_t>& fresh) {
  fresh.resize(keys.size());
  uint32_t* end = fresh.data();
  for (size_t done = 0; done < keys.size();) {
    const Inserted inserted =
        Insertion{table_, keys.range(done, keys.size() - done), end}.run_fastest(setup_.portable);
    for (size_t index = 0; done != 0 && index < inserted.fresh; ++index) end[index] += done;
    end += inserted.fresh;
    size_ += inserted.fresh;
    done += inserted.done;
    if (done < keys.size() || 4 * size_ > 3 * slot_count(table_.shard_buckets)) {
      rebuild(2 * table_.shard_buckets, table_.tail_words);
    }
  }
  fresh.resize(end - fresh.data());
}

// A shard's new place starts no earlier than its old one. So going from the last shard to the
// first, each lands only on memory that has been read and cleared, and no second table is needed.
void Visited::rebuild(uint64_t shard_buckets, uint64_t tail_words) {
  const uint64_t bytes = slot_count(shard_buckets) * (1 + tail_words) * sizeof(uint64_t);
  setup_.admit(bytes - std::min<uint64_t>(bytes, pages_.bytes()));
  const size_t words = table_.key_words;
  std::vector<uint64_t> keys(((8 * table_.shard_buckets) + 1) * words);
  std::vector<uint32_t> places(8 * table_.shard_buckets);
  pages_.grow(bytes);
  const Table old =
      std::exchange(table_, {.slots = pages_.as<uint64_t>(),
                             .first_bucket = first_shard_ * shard_buckets,
                             .shard_buckets = shard_buckets,
                             .shift = 64U - shard_bits - std::countr_zero(shard_buckets),
                             .tail_words = tail_words,
                             .key_words = words,
                             .hash_factor = table_.hash_factor});
  const size_t shard_words = old.shard_buckets * 8 * (1 + old.tail_words);
  for (size_t shard = size_ == 0 ? 0 : shards_; shard-- > 0;) {
    const std::span buckets(table_.slots + (shard * shard_words), shard_words);
    uint64_t* const end = with_width(words, [&](auto width) {
      return read_shard(old, first_shard_ + shard, buckets, width, keys.data());
    });
    std::ranges::fill(buckets, 0);
    const Inserted moved =
        Insertion{table_, {keys.data(), end}, places.data()}.run_fastest(setup_.portable);
    CHECK(keys.data() + (moved.fresh * words) == end);
  }
}

}  // namespace lockstep
