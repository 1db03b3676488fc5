#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>
#include <thread>

#include "base/error.h"
#include "store/courier.h"
#include "store/interner.h"
#include "store/key_index.h"
#include "store/level.h"
#include "store/pair_map.h"
#include "store/visited.h"

namespace lockstep {
namespace {

using Words = std::vector<uint64_t>;

// Zero words at the end are no part of a key's identity.
Words trimmed(Key key) {
  Words words(key.begin(), key.end());
  while (words.back() == 0) words.pop_back();
  return words;
}

// Few bits vary, as in real keys, and half of them are among the newest.
KeyList random_keys(std::mt19937_64& random, uint32_t bits, size_t count) {
  KeyList keys((bits + 63) / 64);
  for (size_t index = 0; index < count; ++index) {
    Words key(keys.words());
    for (uint64_t flips = random() % 5; flips > 0; --flips) {
      const uint64_t bit = bits - 1 - (random() % (random() % 2 == 0 ? bits : std::min(bits, 12U)));
      key[bit / 64] ^= uint64_t{1} << (bit % 64);
    }
    key[0] |= 1;
    keys.append(key);
  }
  return keys;
}

template <class Job>
void on_threads(uint32_t count, const Job& job) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (uint32_t index = 0; index < count; ++index) threads.emplace_back(job, index);
}

void expect_like_a_set(uint32_t workers, bool constant_hash, bool portable, size_t batch) {
  std::mt19937_64 random(workers);
  std::vector<Visited> tables;
  tables.reserve(workers);
  for (uint32_t worker = 0; worker < workers; ++worker) {
    tables.emplace_back(Visited::Setup{worker, workers, constant_hash, portable}, 1);
  }
  Courier courier(constant_hash);
  Outbox outbox;
  outbox.parcels.resize(workers);
  std::set<Words> twin;
  KeyList everything;
  const auto insert = [&](const KeyList& keys) {
    std::vector<Words> expected;
    for (size_t index = 0; index < keys.size(); ++index) {
      if (twin.insert(trimmed(keys[index])).second) expected.push_back(trimmed(keys[index]));
    }
    courier.post(keys, outbox);
    courier.seal(outbox);
    for (uint32_t owner = 0; owner < workers; ++owner) {
      tables[owner].insert(outbox.parcels[owner].keys, outbox.parcels[owner].fresh);
    }
    KeyList fresh;
    courier.collect(outbox, fresh);
    std::vector<Words> found;
    found.reserve(fresh.size());
    for (size_t index = 0; index < fresh.size(); ++index) found.push_back(trimmed(fresh[index]));
    EXPECT_TRUE(found == expected) << found.size() << " new keys, not " << expected.size();
  };
  for (const uint32_t bits : {5, 40, 64, 65, 70, 74, 75, 128, 129, 200, 300}) {
    SCOPED_TRACE(bits);
    for (Visited& table : tables) table.widen(bits);
    const KeyList keys = random_keys(random, bits, batch);
    insert(keys);
    // All that came before is still known at the new width, to a courier that has not seen it.
    everything.widen(keys.words());
    everything.append(keys.all(), keys.words());
    courier = Courier(constant_hash);
    insert(everything);
  }
  uint64_t total = 0;
  for (const Visited& table : tables) total += table.size();
  EXPECT_EQ(total, twin.size());
  EXPECT_GT(total, batch);
}

TEST(Visited, GivesTheNewKeysInOrderAtEveryWidth) {
  for (const uint32_t workers : {1, 2, 5}) expect_like_a_set(workers, false, false, 12'000);
}

TEST(Visited, NeedsNoSpecialInstructions) { expect_like_a_set(3, false, true, 6'000); }

TEST(Visited, IsExactWithAConstantHash) { expect_like_a_set(2, true, false, 120); }

TEST(Visited, IsLeftWholeWhenGrowthIsRefused) {
  bool refuse = false;
  Visited table({.admit =
                     [&](uint64_t) {
                       if (refuse) throw Exhausted("full");
                     }},
                64);
  KeyList keys;
  for (uint64_t number = 0; number < 20'000; ++number) keys.append(Words{(2 * number) + 1});
  PagedVector<uint32_t> fresh;
  refuse = true;
  EXPECT_THROW(table.insert(keys, fresh), Exhausted);
  refuse = false;
  table.insert(keys, fresh);
  EXPECT_EQ(table.size(), keys.size());
}

TEST(KeyIndex, FindsEachPlaceAndNothingElse) {
  std::mt19937_64 random(7);
  for (const uint32_t bits : {30, 100, 260}) {
    const KeyList source = random_keys(random, bits, 20'000);
    std::map<Words, uint32_t> twin;
    KeyList keys(source.words());
    for (size_t index = 0; index < source.size(); ++index) {
      if (twin.emplace(trimmed(source[index]), keys.size()).second) keys.append(source[index]);
    }
    KeyIndex index(keys);
    const size_t half = keys.size() / 2;
    on_threads(
        2, [&](uint32_t part) { index.enter(part * half, part == 0 ? half : keys.size() - half); });
    const KeyList wanted = random_keys(random, bits, 5'001);
    std::vector<uint32_t> places(wanted.size());
    index.find(wanted.all(), places.data());
    for (size_t at = 0; at < wanted.size(); ++at) {
      const auto known = twin.find(trimmed(wanted[at]));
      ASSERT_EQ(places[at], known == twin.end() ? KeyIndex::absent : known->second);
    }
    EXPECT_GT(std::ranges::count(places, KeyIndex::absent), 0);
  }
}

std::string text_of(uint32_t number) {
  return std::string(number % 40, '\0') + std::to_string(number);
}

TEST(Interner, ThreadsAgreeOnDenseIds) {
  for (const bool constant_hash : {false, true}) {
    const uint32_t count = constant_hash ? 500 : 70'000;
    Interner interner(16, constant_hash);
    std::vector<std::vector<uint32_t>> ids(4, std::vector<uint32_t>(count));
    on_threads(4, [&](uint32_t thread) {
      for (uint32_t turn = 0; turn < count; ++turn) {
        const uint32_t number = thread % 2 == 0 ? turn : count - 1 - turn;
        ids[thread][number] = interner.intern(text_of(number));
        ASSERT_EQ(interner.get(ids[thread][number]), text_of(number));
      }
    });
    EXPECT_EQ(interner.size(), count);
    for (const auto& other : ids) EXPECT_TRUE(other == ids[0]);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(interner.get(count - 1).data()) % 16, 0U);
  }
}

TEST(Interner, RefusesAnIdThatWouldNotFit) {
  Interner interner(1, false, 2);
  EXPECT_EQ(interner.intern(""), 0U);
  EXPECT_EQ(interner.intern("b"), 1U);
  EXPECT_THROW(interner.intern("c"), Exhausted);
  EXPECT_EQ(interner.intern("b"), 1U);
  EXPECT_NE(interner.get(0).data(), nullptr);
}

TEST(PairMap, ReadersSeeWholeValuesWhileItGrows) {
  for (const bool constant_hash : {false, true}) {
    const uint32_t count = constant_hash ? 600 : 30'000;
    PairMap<uint64_t> map(constant_hash);
    const auto value_of = [](uint32_t number) { return number * golden_ratio; };
    on_threads(4, [&](uint32_t thread) {
      for (uint32_t turn = 0; turn < count; ++turn) {
        const uint32_t number = (turn + (thread * 97)) % count;
        ASSERT_EQ(map.find_or_add(1 + (number % 7), number / 7, [&] { return value_of(number); }),
                  value_of(number));
      }
    });
    map.collect();
    EXPECT_EQ(*map.reader().find(3, 1), value_of(9));
    EXPECT_EQ(map.reader().find(8, 1), nullptr);
    map.clear();
    EXPECT_EQ(map.reader().find(3, 1), nullptr);
  }
}

TEST(Bits, ThePortableMovesMatchTheInstructions) {
  EXPECT_EQ(gather_bits<false>(0b101100, 0b111010), 0b1010U);
  EXPECT_EQ(scatter_bits<false>(0b11010, 0b111010), 0b101000U);
  if (!has_fast_bit_moves()) return;
  std::mt19937_64 random(3);
  for (int turn = 0; turn < 10'000; ++turn) {
    const uint64_t value = random();
    const uint64_t mask = random() >> (turn % 64);
    ASSERT_EQ(gather_bits<false>(value, mask), gather_bits<true>(value, mask));
    ASSERT_EQ(scatter_bits<false>(value, mask), scatter_bits<true>(value, mask));
  }
}

TEST(BlockPool, KeepsKeysOfMixedWidthsInOrder) {
  std::mt19937_64 random(5);
  BlockPool pool;
  Level level;
  Words twin;
  for (const uint32_t bits : {60, 60, 190, 100}) {
    const KeyList keys = random_keys(random, bits, 5'000);
    pool.append(level, keys.all(), keys.words());
    twin.insert(twin.end(), keys.all().begin(), keys.all().end());
  }
  Words stored;
  for (const Block& block : level) {
    stored.insert(stored.end(), block.keys().begin(), block.keys().end());
  }
  EXPECT_TRUE(stored == twin);
}

TEST(PagedVector, KeepsItsItemsAndZeroesTheRestAsItMoves) {
  PagedVector<uint64_t> items;
  for (uint64_t number = 0; number < 3'000'000; ++number) items.push_back(number);
  items.resize(9'000'000);
  for (uint64_t place = 0; place < items.size(); place += 509) {
    ASSERT_EQ(items[place], place < 3'000'000 ? place : 0);
  }
}

}  // namespace
}  // namespace lockstep
