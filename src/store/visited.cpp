#include "store/visited.h"

#include <array>
#include <bit>
#include <vector>

#include "base/error.h"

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

// A size of zero means that it is known only at run time.
template <size_t KeyWords, bool HasTails>
struct Shape {
  static size_t words(const Table& table) { return KeyWords != 0 ? KeyWords : table.key_words; }
  static size_t tail(const Table& table) { return HasTails ? words(table) - 1 : 0; }
  static size_t stride(const Table& table) { return 8 * (1 + tail(table)); }

  static uint64_t* home(const Table& table, const uint64_t* key) {
    const uint64_t hash = hash_key(key, words(table), table.hash_factor);
    const uint64_t shard = (hash >> (64 - shard_bits)) - table.first_shard;
    const uint64_t within =
        (static_cast<uint32_t>(hash >> (32 - shard_bits)) * table.shard_buckets) >> 32;
    return table.slots + ((shard * table.shard_buckets + within) * stride(table));
  }
};

enum class Placed : uint8_t { known, fresh, bucket_full };

template <class Compare, class S>
Placed place(const Table& table, uint64_t* bucket, const uint64_t* key) {
  const size_t tail = S::tail(table);
  for (uint32_t found = Compare::equal(bucket, key[0]); found != 0; found &= found - 1) {
    if (same_key(bucket + 8 + (std::countr_zero(found) * tail), key + 1, tail))
      return Placed::known;
  }
  const uint32_t empty = Compare::equal(bucket, 0);
  if (empty == 0) return Placed::bucket_full;
  const size_t slot = std::countr_zero(empty);
  bucket[slot] = key[0];
  for (size_t word = 0; word < tail; ++word) bucket[8 + (slot * tail) + word] = key[1 + word];
  return Placed::fresh;
}

// Goes round the shard from a full bucket.
template <class Compare, class S>
Placed place_further(const Table& table, uint64_t* home, const uint64_t* key) {
  const size_t stride = S::stride(table);
  const size_t shard_words = table.shard_buckets * stride;
  // The number of buckets is a power of two.
  uint64_t* const first =
      table.slots +
      ((static_cast<size_t>(home - table.slots) / stride & -table.shard_buckets) * stride);
  for (uint64_t* bucket = home;;) {
    bucket += stride;
    if (bucket == first + shard_words) bucket = first;
    if (bucket == home) return Placed::bucket_full;
    const Placed placed = place<Compare, S>(table, bucket, key);
    if (placed != Placed::bucket_full) return placed;
  }
}

struct Inserted {
  size_t done = 0;  // Less than asked for only if a whole shard is full.
  size_t fresh = 0;
};

template <class Compare, class S>
Inserted insert_keys(const Table table, const uint64_t* keys, size_t count, uint64_t* fresh) {
  constexpr size_t ahead = 32;
  const size_t words = S::words(table);
  std::array<uint64_t*, ahead> homes;
  const auto fetch = [&](size_t index) {
    uint64_t* const home = homes[index % ahead] = S::home(table, keys + (index * words));
    for (size_t line = 0; line <= std::min<size_t>(S::tail(table), 2); ++line) {
      __builtin_prefetch(home + (8 * line));
    }
  };
  for (size_t index = 0; index < std::min(ahead, count); ++index) fetch(index);
  size_t added = 0;
  for (size_t index = 0; index < count; ++index) {
    uint64_t* const home = homes[index % ahead];
    const uint64_t* const key = keys + (index * words);
    if (index + ahead < count) fetch(index + ahead);
    Placed placed = place<Compare, S>(table, home, key);
    if (placed == Placed::bucket_full) [[unlikely]] {
      placed = place_further<Compare, S>(table, home, key);
      if (placed == Placed::bucket_full) return {index, added};
    }
    if (placed == Placed::fresh) {
      for (size_t word = 0; word < words; ++word) fresh[(added * words) + word] = key[word];
      ++added;
    }
  }
  return {count, added};
}

template <class Compare>
Inserted insert_any(const Table& table, const uint64_t* keys, size_t count, uint64_t* fresh) {
  if (table.key_words == 1) return insert_keys<Compare, Shape<1, false>>(table, keys, count, fresh);
  if (table.tail_words == 0)
    return insert_keys<Compare, Shape<2, false>>(table, keys, count, fresh);
  if (table.key_words == 2) return insert_keys<Compare, Shape<2, true>>(table, keys, count, fresh);
  if (table.key_words == 3) return insert_keys<Compare, Shape<3, true>>(table, keys, count, fresh);
  return insert_keys<Compare, Shape<0, true>>(table, keys, count, fresh);
}

#ifdef __x86_64__
[[gnu::target("avx2,bmi2"), gnu::flatten]] Inserted insert_avx2(const Table& table,
                                                                const uint64_t* keys, size_t count,
                                                                uint64_t* fresh) {
  return insert_any<Avx2Compare>(table, keys, count, fresh);
}
#endif

Inserted insert_into(const Table& table, std::span<const uint64_t> keys, uint64_t* fresh,
                     [[maybe_unused]] bool portable) {
  const size_t count = keys.size() / table.key_words;
#ifdef __x86_64__
  if (!portable && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
    return insert_avx2(table, keys.data(), count, fresh);
  }
#endif
  return insert_any<PortableCompare>(table, keys.data(), count, fresh);
}

// Writes out the keys in some buckets of one shard, `words` wide, and returns where they end.
uint64_t* read_buckets(const Table& table, uint64_t shard, std::span<const uint64_t> buckets,
                       size_t words, uint64_t* out) {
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
      out += bucket[slot] != 0 ? words : 0;
    }
  }
  return out;
}

uint64_t first_shard_of(uint32_t worker, uint32_t workers) {
  return ((uint64_t{worker} << shard_bits) + workers - 1) / workers;
}

template <size_t Words>
void deal_keys(std::span<const uint64_t> keys, size_t any_words, uint64_t** ends, size_t workers,
               uint64_t factor) {
  const size_t words = Words != 0 ? Words : any_words;
  for (const uint64_t* key = keys.data(); key != keys.data() + keys.size(); key += words) {
    uint64_t*& end =
        ends[((hash_key(key, words, factor) >> (64 - shard_bits)) * workers) >> shard_bits];
    end = std::copy_n(key, words, end);
  }
}

}  // namespace

void Visited::deal(const KeyList& keys, std::span<KeyList> lists, bool constant_hash) {
  std::array<uint64_t*, max_workers> ends;
  for (size_t owner = 0; owner < lists.size(); ++owner)
    ends[owner] = lists[owner].make_room(keys.size());
  const size_t words = keys.words();
  const auto deal_all = words == 1   ? deal_keys<1>
                        : words == 2 ? deal_keys<2>
                        : words == 3 ? deal_keys<3>
                                     : deal_keys<0>;
  deal_all(keys.all(), words, ends.data(), lists.size(), constant_hash ? 0 : 1);
  for (size_t owner = 0; owner < lists.size(); ++owner)
    lists[owner].resize((ends[owner] - lists[owner].data()) / words);
}

Visited::Visited(Setup setup, uint32_t key_bits) : setup_(std::move(setup)) {
  table_.first_shard = first_shard_of(setup_.worker, setup_.workers);
  table_.hash_factor = setup_.constant_hash ? 0 : 1;
  shards_ = first_shard_of(setup_.worker + 1, setup_.workers) - table_.first_shard;
  widen(key_bits);
}

void Visited::widen(uint32_t key_bits) {
  table_.key_words = (key_bits + 63) / 64;
  const uint64_t tail_words = key_bits <= 64 + shard_bits ? 0 : table_.key_words - 1;
  if (table_.slots == nullptr || tail_words != table_.tail_words) {
    rebuild(std::max<uint64_t>(table_.shard_buckets, 1), tail_words);
  }
}

void Visited::insert(std::span<const uint64_t> keys, KeyList& fresh) {
  const size_t words = table_.key_words;
  while (!keys.empty()) {
    uint64_t* const room = fresh.make_room(keys.size() / words);
    const Inserted inserted = insert_into(table_, keys, room, setup_.portable);
    fresh.resize(fresh.size() + inserted.fresh);
    size_ += inserted.fresh;
    keys = keys.subspan(inserted.done * words);
    if (!keys.empty() || 4 * size_ > 3 * slot_count(table_.shard_buckets)) {
      rebuild(2 * table_.shard_buckets, table_.tail_words);
    }
  }
}

void Visited::rebuild(uint64_t shard_buckets, uint64_t tail_words) {
  const uint64_t bytes = slot_count(shard_buckets) * (1 + tail_words) * sizeof(uint64_t);
  setup_.admit(bytes - std::min<uint64_t>(bytes, pages_.bytes()));
  constexpr size_t buckets_at_once = 256;
  const size_t words = table_.key_words;
  std::vector<uint64_t> keys(((8 * std::min<size_t>(buckets_at_once, shard_buckets)) + 1) * words);
  std::vector<uint64_t> ignored(keys.size());
  Pages old_pages = std::exchange(pages_, Pages(bytes));
  const Table old = table_;
  table_.slots = pages_.as<uint64_t>();
  table_.shard_buckets = shard_buckets;
  table_.tail_words = tail_words;

  const size_t stride = 8 * (1 + old.tail_words);
  const size_t step = std::min<size_t>(buckets_at_once, old.shard_buckets);
  size_t discarded = 0;
  for (size_t bucket = 0; bucket < shards_ * old.shard_buckets; bucket += step) {
    uint64_t* const end =
        read_buckets(old, old.first_shard + (bucket / old.shard_buckets),
                     {old.slots + (bucket * stride), step * stride}, words, keys.data());
    const Inserted moved = insert_into(table_, {keys.data(), end}, ignored.data(), setup_.portable);
    CHECK(moved.fresh * words == static_cast<size_t>(end - keys.data()));
    const size_t read = (bucket + step) * stride * sizeof(uint64_t);
    if (read >= discarded + (2 * huge_page_bytes)) old_pages.discard_front(discarded = read);
  }
}

}  // namespace lockstep
