#include "store/courier.h"

#include <array>
#include <bit>

#include "store/visited.h"

namespace lockstep {
namespace {

constexpr size_t recent_words = size_t{1} << 15;

}  // namespace

void Courier::post(const KeyList& keys, Outbox& outbox) {
  if (words_ != keys.words()) {
    words_ = keys.words();
    const size_t entries = std::bit_ceil(std::max<size_t>(recent_words / words_, 2));
    shift_ = 64 - std::countr_zero(entries);
    recent_.assign(entries * words_, 0);
  }
  outbox.keys.widen(words_);
  uint64_t* const room = outbox.keys.make_room(keys.size());
  const uint64_t* const end = with_width(words_, [&](auto words) {
    const uint64_t factor = hash_factor_;
    const uint32_t shift = shift_;
    uint64_t* const recent = recent_.data();
    uint64_t* last = room;
    for (const uint64_t *key = keys.data(), *stop = key + keys.all().size(); key != stop;
         key += words) {
      uint64_t mixed = key[0];
      for (size_t word = 1; word < words; ++word) mixed = (mixed * golden_ratio) + key[word];
      uint64_t* const slot = recent + (((mixed * factor) >> shift) * words);
      uint64_t difference = 0;
      for (size_t word = 0; word < words; ++word) {
        const uint64_t bits = key[word];
        difference |= std::exchange(slot[word], bits) ^ bits;
        last[word] = bits;
      }
      last += uint64_t{difference != 0} * words;
    }
    return last;
  });
  outbox.keys.resize((end - outbox.keys.data()) / words_);
}

void Courier::seal(Outbox& outbox) const {
  const size_t workers = outbox.parcels.size();
  const size_t count = outbox.keys.size();
  if (count == 0) return;
  if (workers == 1) {
    std::swap(outbox.keys, outbox.parcels.front().keys);
    return;
  }

  struct Room {
    uint64_t* keys;
    uint32_t* origins;
    size_t used;
  };
  std::array<Room, Visited::max_workers> rooms;
  for (size_t owner = 0; owner < workers; ++owner) {
    Parcel& parcel = outbox.parcels[owner];
    parcel.keys.widen(words_);
    parcel.origins.resize(count);
    rooms[owner] = {parcel.keys.make_room(count), parcel.origins.data(), 0};
  }
  with_width(words_, [&, factor = hash_factor_](auto words) {
    const uint64_t* key = outbox.keys.data();
    for (size_t index = 0; index < count; ++index, key += words) {
      Room& room =
          rooms[((hash_key(key, words, factor) >> (64 - shard_bits)) * workers) >> shard_bits];
      const size_t place = room.used++;
      room.origins[place] = index;
      uint64_t* const to = room.keys + (place * words);
      for (size_t word = 0; word < words; ++word) to[word] = key[word];
    }
  });
  for (size_t owner = 0; owner < workers; ++owner) {
    outbox.parcels[owner].keys.resize(rooms[owner].used);
  }
}

void Courier::collect(Outbox& outbox, KeyList& fresh) {
  PagedVector<uint32_t>& places = outbox.parcels.front().fresh;
  if (outbox.parcels.size() > 1) {
    marks_.assign((outbox.keys.size() + 63) / 64, 0);
    size_t count = 0;
    for (const Parcel& parcel : outbox.parcels) {
      count += parcel.fresh.size();
      for (const uint32_t place : parcel.fresh) {
        marks_[parcel.origins[place] / 64] |= uint64_t{1} << (parcel.origins[place] % 64);
      }
    }
    places.resize(count);
    uint32_t* place = places.data();
    for (size_t word = 0; word < marks_.size(); ++word) {
      for (uint64_t bits = marks_[word]; bits != 0; bits &= bits - 1) {
        *place++ = (64 * word) + std::countr_zero(bits);
      }
    }
  }
  fresh.gather(outbox.parcels.size() > 1 ? outbox.keys : outbox.parcels.front().keys, places);
  outbox.keys.resize(0);
  for (Parcel& parcel : outbox.parcels) {
    parcel.keys.resize(0);
    parcel.fresh.resize(0);
  }
}

}  // namespace lockstep
