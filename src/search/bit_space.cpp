#include "search/bit_space.h"

#include <cstring>

#include "search/action_expander.h"

namespace lockstep {

bool BitSpace::suits(const System& system) {
  const lockstep_core& core = system.model.core;
  return !system.model.has_nodes() && core.grows == 0 && !system.has_observers &&
         core.state.size > 0 && core.state.size <= 16'384;
}

BitSpace::BitSpace(System& system, const Tuning& tuning, const World& first)
    : Space(tuning),
      system_(system),
      native_(!tuning.portable && has_fast_bit_moves()),
      base_(state_of(first)),
      known_(base_.size()),
      wanted_(base_.size()) {}

std::vector<uint64_t> BitSpace::state_of(const World& world) const {
  const std::string_view bytes = system_.parts[system_.parts.local(0, world[local_field(0)]).state];
  std::vector<uint64_t> state((bytes.size() + 15) / 16 * 2);
  std::memcpy(state.data(), bytes.data(), bytes.size());
  return state;
}

bool BitSpace::encode(const World& world, uint64_t* key) {
  const std::vector<uint64_t> state = state_of(world);
  if (pack<false>(state.data(), 0, 1, key)) return true;
  const std::lock_guard lock(mutex_);
  for (size_t word = 0; word < state.size(); ++word) wanted_[word] |= state[word] ^ base_[word];
  outgrown_ = true;
  return false;
}

World BitSpace::decode(Key key) {
  std::vector<uint64_t> whole(key.begin(), key.end());
  whole.resize(words());
  std::vector<uint64_t> state(state_words());
  unpack<false>(whole.data(), state.data());
  Parts& parts = system_.parts;
  World world = system_.unstarted_world();
  world[local_field(0)] = parts.add_local(
      0,
      {parts.blob({reinterpret_cast<const char*>(state.data()), system_.model.core.state.size})});
  return world;
}

void BitSpace::widen() {
  for (uint32_t word = 0; word < wanted_.size(); ++word) {
    uint64_t fresh = wanted_[word] & ~known_[word];
    known_[word] |= fresh;
    for (; fresh != 0; fresh &= fresh - 1) {
      const uint64_t lowest = fresh & -fresh;
      const uint32_t bit = take_bit();
      const bool extends = !pieces_.empty() && pieces_.back().state_word == word &&
                           pieces_.back().key_word == bit / 64 && pieces_.back().mask < lowest;
      if (!extends) pieces_.push_back({0, word, bit / 64, bit % 64});
      pieces_.back().mask |= lowest;
    }
  }
  outgrown_ = false;
}

std::unique_ptr<Expander> BitSpace::expander(Machine& machine) {
  return make_action_expander(*this, machine, native_);
}

}  // namespace lockstep
