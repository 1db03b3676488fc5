#pragma once

#include <array>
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
  AnswerCache(const Parts& parts, size_t worlds)
      : parts_(parts), worlds_(worlds), fields_(parts.field_count()) {
    forget();
  }

  // `ids` holds the ids of up to 64 questions in turn, each of as many worlds as this cache takes.
  // Writes the answers that are known, and returns a bit for each question that is not.
  uint64_t find(const PartId* ids, size_t count, uint64_t* answers);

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

  void make_keys(const PartId* ids, size_t count);
  uint32_t* entry_for(size_t question) const;
  uint32_t learn_code(uint32_t node, PartId local);
  void watch(uint32_t parts_read);

  const Parts& parts_;
  size_t worlds_;
  size_t fields_;
  uint32_t parts_read_ = 0;
  bool only_locals_ = true;
  bool worthwhile_ = true;
  uint64_t lookups_ = 0;
  uint64_t misses_ = 0;
  std::vector<Column> columns_;
  std::vector<uint32_t> keys_;  // Of each question in turn.
  std::array<uint64_t, 64> hashes_ = {};
  std::vector<std::vector<uint32_t>> codes_;
  std::unique_ptr<Interner> views_;
  Pages table_;  // An entry is the answer in two halves, then 1 if it is in use, then the key.
};

}  // namespace lockstep
