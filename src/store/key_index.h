#pragma once

#include <cstdint>
#include <span>

#include "base/pages.h"
#include "store/keys.h"

namespace lockstep {

// Finds where a key stands in a list that no longer changes, for 6 bytes a key. A slot holds a
// position, and in its spare bits some of the hash, so that few wrong keys are fetched.
class KeyIndex {
 public:
  static constexpr uint32_t absent = 0xffffffff;

  // Starts with no key entered. Throws Exhausted if the positions do not fit 31 bits.
  explicit KeyIndex(const KeyList& keys);

  // Several threads may enter distinct ranges at once.
  void enter(size_t first, size_t count);

  void find(std::span<const uint64_t> wanted, uint32_t* positions) const;

  uint32_t find(Key key) const {
    uint32_t position = absent;
    find(key, &position);
    return position;
  }

 private:
  struct Probe {
    size_t slot;
    uint32_t tag;
  };

  Probe start(const uint64_t* key, size_t words) const;
  size_t next(size_t slot) const { return slot + 1 == slots_.size() ? 0 : slot + 1; }
  template <class Width>
  void find_all(Width words, std::span<const uint64_t> wanted, uint32_t* positions) const;

  const KeyList& keys_;
  uint32_t position_mask_;
  PagedVector<uint32_t> slots_;
};

}  // namespace lockstep
