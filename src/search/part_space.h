#pragma once

#include <memory>
#include <vector>

#include "search/move_tables.h"
#include "search/space.h"

namespace lockstep {

// A key is the ids of a world's parts. Each field's bits lie wherever there was room when its ids
// came to need them, low bits first, so one gather a word reads the field.
class PartSpace : public Space {
 public:
  // The share of one field in one word of the key.
  struct Slice {
    uint64_t mask = 0;
    uint64_t shift = 0;  // How many bits of the id lie in earlier words.
  };

  PartSpace(System& system, const Tuning& tuning);

  bool encode(const World& world, uint64_t* key) override;
  World decode(Key key) override;
  bool outgrown() const override;
  void widen() override;
  void tidy() override;
  bool always_comes_to_rest() override { return uses_tables() && tables_.termination.is_proved(); }
  std::unique_ptr<Expander> expander(Machine& machine) override;

  // `words()` slices for each field in turn.
  const Slice* slices() const { return slices_.data(); }

 private:
  bool uses_tables() const { return tuning_.cache && system_.model.has_nodes(); }
  bool fits(size_t field, uint64_t id) const { return id >> positions_[field].size() == 0; }

  System& system_;
  const Tuning& tuning_;
  std::vector<std::vector<uint32_t>> positions_;  // Of each bit of each field.
  std::vector<Slice> slices_;
  MoveTables tables_;
};

template <bool Native>
PartId read_field(const PartSpace::Slice* slices, const uint64_t* key, size_t words) {
  uint64_t id = gather_bits<Native>(key[0], slices[0].mask);
  for (size_t word = 1; word < words; ++word) {
    id |= gather_bits<Native>(key[word], slices[word].mask) << slices[word].shift;
  }
  return id;
}

// `change` is the exclusive or of the field's old id and its new one.
template <bool Native>
void change_field(const PartSpace::Slice* slices, uint64_t* key, size_t words, uint64_t change) {
  key[0] ^= scatter_bits<Native>(change, slices[0].mask);
  for (size_t word = 1; word < words; ++word) {
    key[word] ^= scatter_bits<Native>(change >> slices[word].shift, slices[word].mask);
  }
}

}  // namespace lockstep
