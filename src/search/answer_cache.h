#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/options.h"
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
  AnswerCache(const Parts& parts, uint64_t hash_factor)
      : parts_(parts), hash_factor_(hash_factor), fields_(parts.field_count()) {
    forget();
  }

  // `ids` holds the ids of up to 64 worlds in turn.
  // Writes the answers that are known, and returns a bit for each world that is not.
  uint64_t find(const PartId* ids, size_t count, uint64_t* answers);

  void store(const PartId* ids, uint32_t parts_read, uint64_t answer);

  // For when the properties are no longer the same ones.
  void forget() { watch(0); }

  uint32_t parts_read() const { return parts_read_; }
  bool serves_edges() const { return only_locals_ && worthwhile_; }

  // Equal for local parts that agree on what has been read. Never zero.
  uint32_t code(uint32_t node, PartId local) {
    const auto& codes = codes_[node];
    return local < codes.size() && codes[local] != 0 ? codes[local] : learn_code(node, local);
  }

 private:
  static constexpr uint32_t whole = 0xffffffff;
  static constexpr uint32_t table_bits = 14;

  struct Column {
    uint32_t position;  // In `ids`.
    uint32_t node;      // Whose local part this is, or `whole` where the id itself counts.
  };

  void make_keys(const PartId* ids, size_t count);
  uint32_t* entry_for(size_t world) const;
  uint32_t learn_code(uint32_t node, PartId local);
  void watch(uint32_t parts_read);

  const Parts& parts_;
  uint64_t hash_factor_;
  size_t fields_;
  uint32_t parts_read_ = 0;
  bool only_locals_ = true;
  bool worthwhile_ = true;
  uint64_t lookups_ = 0;
  uint64_t misses_ = 0;
  std::vector<Column> columns_;
  std::vector<uint32_t> keys_;  // Of each world in turn.
  std::array<uint64_t, 64> hashes_ = {};
  std::vector<std::vector<uint32_t>> codes_;
  std::unique_ptr<Interner> views_;
  Pages table_;  // An entry is the answer in two halves, then 1 if it is in use, then the key.
};

// The same for action properties that read only local parts. A move changes one of those, so an
// edge is what they can see of its first world, a node, and what they can see of that node
// afterwards.
class EdgeCache {
 public:
  EdgeCache(const Parts& parts, uint64_t hash_factor)
      : views_(parts, hash_factor),
        hash_factor_(hash_factor),
        fields_(parts.field_count()),
        passed_(size_t{1} << table_bits) {}

  // The edges that follow leave these worlds, of which there are up to 64.
  void leave(const PartId* ids, size_t count);

  bool has_passed(size_t world, uint32_t node, PartId local) {
    if (numbers_[world] == 0) return false;
    const uint64_t edge = edge_of(world, node, local);
    return slot(edge) == edge;
  }

  void note_pass(const PartId* ids, size_t world, uint32_t node, PartId local, uint32_t parts_read);

 private:
  static constexpr uint32_t table_bits = 16;
  static constexpr uint64_t most_numbers = (uint64_t{1} << 32) / max_nodes;

  uint64_t edge_of(size_t world, uint32_t node, PartId local) {
    return ((numbers_[world] * max_nodes + node) << 32) | views_.code(node, local);
  }
  uint64_t& slot(uint64_t edge) { return passed_[(edge * hash_factor_) >> (64 - table_bits)]; }

  AnswerCache views_;  // Its answer is a number that no other view has had.
  uint64_t hash_factor_;
  size_t fields_;
  uint64_t last_number_ = 0;
  std::array<uint64_t, 64> numbers_ = {};  // Zero where edges are not remembered.
  PagedVector<uint64_t> passed_;
};

}  // namespace lockstep
