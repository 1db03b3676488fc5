#include "search/answer_cache.h"

#include <lockstep/model.h>

#include <algorithm>
#include <cstring>

namespace lockstep {
namespace {

constexpr uint32_t bit(lockstep_part part) { return 1U << part; }

constexpr uint32_t local_parts = bit(LOCKSTEP_PART_INBOX) - 1;

}  // namespace

void AnswerCache::store(const PartId* ids, uint32_t parts_read, uint64_t answer) {
  if ((parts_read & ~parts_read_) != 0 && worthwhile_) watch(parts_read | parts_read_);
  // Properties that read most of the world are cheaper to ask than to remember.
  if (++misses_ > 100'000 + (lookups_ / 4)) worthwhile_ = false;
  if (!worthwhile_) return;
  make_keys(ids, 1);
  uint32_t* const entry = entry_for(0);
  std::memcpy(entry, &answer, sizeof answer);
  entry[2] = 1;
  std::copy_n(keys_.data(), columns_.size(), entry + 3);
}

uint64_t AnswerCache::find(const PartId* ids, size_t count, uint64_t* answers) {
  if (!worthwhile_) return ~uint64_t{0} >> (64 - count);
  lookups_ += count;
  make_keys(ids, count);
  const size_t columns = columns_.size();
  const uint32_t* key = keys_.data();
  uint64_t missing = 0;
  for (size_t world = 0; world < count; ++world, key += columns) {
    const uint32_t* const entry = entry_for(world);
    bool differs = entry[2] == 0;
    for (size_t column = 0; column < columns && !differs; ++column) {
      differs = entry[3 + column] != key[column];
    }
    if (differs) missing |= uint64_t{1} << world;
    std::memcpy(&answers[world], entry, sizeof(uint64_t));
  }
  return missing;
}

void AnswerCache::make_keys(const PartId* ids, size_t count) {
  const size_t columns = columns_.size();
  std::fill_n(hashes_.data(), count, 0);
  for (size_t column = 0; column < columns; ++column) {
    const auto [position, node] = columns_[column];
    uint32_t* const keys = keys_.data() + column;
    for (size_t world = 0; world < count; ++world) {
      const PartId id = ids[(world * fields_) + position];
      const uint32_t value = node == whole ? id : code(node, id);
      keys[world * columns] = value;
      hashes_[world] = (std::rotl(hashes_[world], 32) + value) * hash_factor_;
    }
  }
}

uint32_t* AnswerCache::entry_for(size_t world) const {
  return table_.as<uint32_t>() + ((hashes_[world] >> (64 - table_bits)) * (3 + columns_.size()));
}

uint32_t AnswerCache::learn_code(uint32_t node, PartId local) {
  Local view = parts_.local(node, local);
  const auto keep_if = [&](auto& field, uint32_t parts) {
    if ((parts_read_ & parts) == 0) field = {};
  };
  keep_if(view.state, bit(LOCKSTEP_PART_STATE));
  keep_if(view.map, bit(LOCKSTEP_PART_KEYS) | bit(LOCKSTEP_PART_VALUES));
  keep_if(view.disk, bit(LOCKSTEP_PART_DISK));
  keep_if(view.pending, bit(LOCKSTEP_PART_PENDING));
  keep_if(view.timers, bit(LOCKSTEP_PART_TIMERS));
  keep_if(view.replies, bit(LOCKSTEP_PART_REPLIES));
  auto& codes = codes_[node];
  if (local >= codes.size()) codes.resize(std::bit_ceil(size_t{local} + 1));
  return codes[local] = views_->intern_value(view) + 1;
}

void AnswerCache::watch(uint32_t parts_read) {
  parts_read_ = parts_read;
  only_locals_ = (parts_read & ~local_parts) == 0;
  worthwhile_ = true;
  lookups_ = misses_ = 0;
  const uint32_t nodes = (fields_ - local_field(0)) / 2;
  columns_.clear();
  const auto add_if = [&](uint32_t parts, size_t field, uint32_t node) {
    if ((parts_read & parts) != 0) columns_.push_back({static_cast<uint32_t>(field), node});
  };
  add_if(bit(LOCKSTEP_PART_HISTORY), history_field, whole);
  add_if(bit(LOCKSTEP_PART_ASKED), budget_field, whole);
  for (uint32_t node = 0; node < nodes; ++node) {
    add_if(local_parts, local_field(node), node);
    add_if(bit(LOCKSTEP_PART_INBOX), inbox_field(node), whole);
  }
  keys_.resize(hashes_.size() * columns_.size());
  codes_.assign(nodes, {});
  views_ = std::make_unique<Interner>(alignof(Local), false);
  table_ = Pages(((3 + columns_.size()) * sizeof(uint32_t)) << table_bits);
}

void EdgeCache::leave(const PartId* ids, size_t count) {
  numbers_.fill(0);
  if (!views_.serves_edges()) return;
  if (last_number_ + (2 * numbers_.size()) >= most_numbers) {
    views_.forget();
    std::ranges::fill(passed_, 0);
    last_number_ = 0;
  }
  for (uint64_t missing = views_.find(ids, count, numbers_.data()); missing != 0;
       missing &= missing - 1) {
    const size_t world = std::countr_zero(missing);
    if (views_.find(ids + (world * fields_), 1, &numbers_[world]) == 0) continue;
    views_.store(ids + (world * fields_), 0, numbers_[world] = ++last_number_);
  }
}

void EdgeCache::note_pass(const PartId* ids, size_t world, uint32_t node, PartId local,
                          uint32_t parts_read) {
  if ((parts_read & ~views_.parts_read()) != 0) {
    // The numbers in hand stand for views that have turned out to be too coarse.
    views_.store(ids, parts_read, ++last_number_);
    numbers_.fill(0);
  }
  if (numbers_[world] != 0) slot(edge_of(world, node, local)) = edge_of(world, node, local);
}

}  // namespace lockstep
