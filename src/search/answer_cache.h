#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/pages.h"
#include "store/bits.h"
#include "world/parts.h"

namespace lockstep {

// Remembers what some properties answered, by the parts of the world that they read.
//
// Properties are pure and read only through calls, so two worlds that agree on whatever any earlier
// call read must get the same answer. A property of the disks alone is then asked once for each
// combination of disks, and not once a world. When a call reads something new, the cache starts
// again. Keys are compared whole; a clash only evicts. Each worker has its own.
class AnswerCache {
 public:
  // `worlds` is 2 for action properties, and otherwise 1.
  AnswerCache(const Parts& parts, size_t worlds) : parts_(parts), worlds_(worlds) { forget(); }

  // `ids` holds the ids of each world in turn. Returns null if the answer is not known.
  const uint64_t* find(const PartId* ids) {
    if (!worthwhile_) return nullptr;
    ++lookups_;
    const uint64_t* const entry = entry_for(ids);
    uint64_t difference = entry[0] ^ 1;
    for (size_t index = 0; index < columns_.size(); ++index)
      difference |= entry[2 + index] ^ key_[index];
    return difference == 0 ? &entry[1] : nullptr;
  }

  void store(const PartId* ids, uint32_t parts_read, uint64_t answer);

  // For when the properties are no longer the same ones.
  void forget() { watch(0); }

  // Whether the properties can tell a move apart from standing still, if all that it changes
  // beside inboxes, budgets and history is one local part.
  bool notices(uint32_t node, PartId before, PartId after) {
    if (!only_locals_ || !worthwhile_) return true;
    return !columns_.empty() && code(node, before) != code(node, after);
  }

 private:
  static constexpr uint32_t whole = 0xffffffff;
  static constexpr uint32_t table_bits = 14;

  struct Column {
    uint32_t position;  // In `ids`.
    uint32_t node;      // Whose local part this is, or `whole` where the id itself counts.
  };

  // Equal for local parts that agree on what has been read. Never zero.
  uint32_t code(uint32_t node, PartId local) {
    const auto& codes = codes_[node];
    return local < codes.size() && codes[local] != 0 ? codes[local] : learn_code(node, local);
  }

  uint64_t* entry_for(const PartId* ids) {
    uint64_t hash = 0;
    for (size_t index = 0; index < columns_.size(); ++index) {
      const auto [position, node] = columns_[index];
      key_[index] = node == whole ? ids[position] : code(node, ids[position]);
      hash = std::rotl(hash, 13) + key_[index];
    }
    return table_.as<uint64_t>() + ((scramble(hash) >> (64 - table_bits)) * (2 + columns_.size()));
  }

  uint32_t learn_code(uint32_t node, PartId local);
  void watch(uint32_t parts_read);

  const Parts& parts_;
  size_t worlds_;
  uint32_t parts_read_ = 0;
  bool only_locals_ = true;
  bool worthwhile_ = true;
  uint64_t lookups_ = 0;
  uint64_t misses_ = 0;
  std::vector<Column> columns_;
  std::vector<uint32_t> key_;
  std::vector<std::vector<uint32_t>> codes_;
  std::unique_ptr<Interner> views_;
  Pages table_;  // An entry is 1 if it is in use, then the answer, then the key.
};

}  // namespace lockstep
