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
  for (size_t question = 0; question < count; ++question, key += columns) {
    const uint32_t* const entry = entry_for(question);
    bool differs = entry[2] == 0;
    for (size_t column = 0; column < columns && !differs; ++column)
      differs = entry[3 + column] != key[column];
    if (differs) missing |= uint64_t{1} << question;
    std::memcpy(&answers[question], entry, sizeof(uint64_t));
  }
  return missing;
}

void AnswerCache::make_keys(const PartId* ids, size_t count) {
  const size_t columns = columns_.size();
  const size_t stride = worlds_ * fields_;
  std::fill_n(hashes_.data(), count, 0);
  for (size_t column = 0; column < columns; ++column) {
    const auto [position, node] = columns_[column];
    uint32_t* const keys = keys_.data() + column;
    for (size_t question = 0; question < count; ++question) {
      const PartId id = ids[(question * stride) + position];
      const uint32_t value = node == whole ? id : code(node, id);
      keys[question * columns] = value;
      hashes_[question] = (std::rotl(hashes_[question], 32) + value) * golden_ratio;
    }
  }
}

uint32_t* AnswerCache::entry_for(size_t question) const {
  return table_.as<uint32_t>() + ((hashes_[question] >> (64 - table_bits)) * (3 + columns_.size()));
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
  const auto fields = static_cast<uint32_t>(fields_);
  const uint32_t nodes = (fields - local_field(0)) / 2;
  columns_.clear();
  for (uint32_t start = 0; start < worlds_ * fields; start += fields) {
    const auto add_if = [&](uint32_t parts, size_t field, uint32_t node) {
      if ((parts_read & parts) != 0)
        columns_.push_back({static_cast<uint32_t>(start + field), node});
    };
    add_if(bit(LOCKSTEP_PART_HISTORY), history_field, whole);
    add_if(bit(LOCKSTEP_PART_ASKED), budget_field, whole);
    for (uint32_t node = 0; node < nodes; ++node) {
      add_if(local_parts, local_field(node), node);
      add_if(bit(LOCKSTEP_PART_INBOX), inbox_field(node), whole);
    }
  }
  keys_.resize(hashes_.size() * columns_.size());
  codes_.assign(nodes, {});
  views_ = std::make_unique<Interner>(alignof(Local), false);
  table_ = Pages(((3 + columns_.size()) * sizeof(uint32_t)) << table_bits);
}

}  // namespace lockstep
