#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "base/pages.h"
#include "store/bits.h"

namespace lockstep {

// A key is a world, packed exactly into a few words. Bit 0 is always set, so a zero word marks an
// empty slot. Layouts only ever add bits at the end, where older keys have zeros: a key stays
// valid, and keeps its hash, when keys get wider.
using Key = std::span<const uint64_t>;

inline constexpr uint32_t shard_bits = 10;

// The top `shard_bits` of the hash name the key's shard. The low bits of a key's second word enter
// by exclusive or alone, so a shard need not store them.
inline uint64_t shard_part(uint64_t second_word) { return second_word << (64 - shard_bits); }

// With a `factor` of zero, only those bits count.
inline uint64_t hash_key(const uint64_t* key, size_t words, uint64_t factor = golden_ratio) {
  if (words == 1) return scramble(key[0], factor);
  uint64_t folded = key[0] ^ fold(key[1] >> shard_bits, golden_ratio);
  for (size_t word = 2; word < words; ++word) folded ^= fold(key[word], scramble(word) | 1);
  return scramble(folded, factor) ^ shard_part(key[1]);
}

inline bool same_key(const uint64_t* a, const uint64_t* b, size_t words) {
  uint64_t difference = 0;
  for (size_t word = 0; word < words; ++word) difference |= a[word] ^ b[word];
  return difference == 0;
}

// Calls `body` with the number of words in a key: as a constant, for the usual widths.
template <class Body>
decltype(auto) with_width(size_t words, const Body& body) {
  if (words == 1) return body(std::integral_constant<size_t, 1>());
  if (words == 2) return body(std::integral_constant<size_t, 2>());
  if (words == 3) return body(std::integral_constant<size_t, 3>());
  return body(words);
}

// Keys of one width, end to end.
class KeyList {
 public:
  explicit KeyList(size_t words = 1) : words_(words) {}

  size_t words() const { return words_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  uint64_t* data() const { return storage_.data(); }
  Key operator[](size_t index) const { return range(index, 1); }
  std::span<const uint64_t> range(size_t first, size_t count) const {
    return {data() + (first * words_), count * words_};
  }
  std::span<const uint64_t> all() const { return range(0, size_); }

  void resize(size_t size) {
    storage_.resize(size * words_);
    size_ = size;
  }

  // Returns room for `count` more keys, which `resize` can then claim.
  uint64_t* make_room(size_t count) {
    storage_.resize((size_ + count) * words_);
    return data() + (size_ * words_);
  }

  // `keys` have `words` words each, which is at most this list's width.
  void append(std::span<const uint64_t> keys, size_t words) {
    const size_t count = keys.size() / words;
    extend(keys.data(), words, make_room(count), count);
    size_ += count;
  }
  void append(Key key) { append(key, key.size()); }

  // Becomes the keys at some places of another list.
  template <class Places>
  void gather(const KeyList& source, const Places& places) {
    words_ = source.words_;
    resize(places.size());
    with_width(words_, [&places, from = source.data(), start = data()](auto words) {
      uint64_t* to = start;
      for (const size_t place : places) {
        for (size_t word = 0; word < words; ++word) *to++ = from[(place * words) + word];
      }
    });
  }

  void widen(size_t words) {
    if (words == words_) return;
    storage_.resize(size_ * words);
    extend(data(), std::exchange(words_, words), data(), size_);
  }

 private:
  // Works from the end, so that `from` and `to` may be the same place.
  void extend(const uint64_t* from, size_t words, uint64_t* to, size_t count) const {
    if (words == words_) {
      std::copy_n(from, count * words, to);
      return;
    }
    while (count-- > 0) {
      for (size_t word = words_; word-- > 0;) {
        to[(count * words_) + word] = word < words ? from[(count * words) + word] : 0;
      }
    }
  }

  PagedVector<uint64_t> storage_;
  size_t words_;
  size_t size_ = 0;
};

}  // namespace lockstep
