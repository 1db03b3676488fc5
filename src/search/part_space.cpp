#include "search/part_space.h"

#include <bit>

#include "search/node_expander.h"
#include "search/plain_expander.h"

namespace lockstep {

PartSpace::PartSpace(System& system, const Tuning& tuning)
    : Space(tuning),
      system_(system),
      tuning_(tuning),
      positions_(system.parts.field_count()),
      slices_(positions_.size() * words()),
      tables_(system, tuning) {}

bool PartSpace::encode(const World& world, uint64_t* key) {
  std::fill_n(key, words(), 0);
  key[0] = 1;
  bool all_fit = true;
  for (size_t field = 0; field < world.size(); ++field) {
    all_fit &= fits(field, world[field]);
    change_field<false>(&slices_[field * words()], key, words(), world[field]);
  }
  return all_fit;
}

World PartSpace::decode(Key key) {
  World world(positions_.size());
  for (size_t field = 0; field < world.size(); ++field) {
    world[field] = read_field<false>(&slices_[field * words()], key.data(), key.size());
  }
  return world;
}

// A part is counted before any table can mention it, so a worker that has used an id that does not
// fit is sure to see this.
bool PartSpace::outgrown() const {
  for (size_t field = 0; field < positions_.size(); ++field) {
    if (!fits(field, system_.parts.value_count(field) - 1)) return true;
  }
  return false;
}

void PartSpace::widen() {
  for (size_t field = 0; field < positions_.size(); ++field) {
    while (!fits(field, system_.parts.value_count(field) - 1)) {
      positions_[field].push_back(take_bit());
    }
    tables_.make_room(field, size_t{1} << positions_[field].size());
  }
  slices_.assign(positions_.size() * words(), {});
  for (size_t field = 0; field < positions_.size(); ++field) {
    Slice* const slices = &slices_[field * words()];
    for (const uint32_t bit : positions_[field]) slices[bit / 64].mask |= uint64_t{1} << (bit % 64);
    for (size_t word = 1; word < words(); ++word) {
      slices[word].shift = slices[word - 1].shift + std::popcount(slices[word - 1].mask);
    }
  }
}

void PartSpace::tidy() { tables_.tidy(); }

std::unique_ptr<Expander> PartSpace::expander(Machine& machine) {
  if (!uses_tables()) return std::make_unique<PlainExpander>(*this, machine);
  return make_node_expander(*this, tables_, machine, !tuning_.portable && has_fast_bit_moves());
}

}  // namespace lockstep
