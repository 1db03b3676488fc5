// Protocols with no meaning. A hash of the setting `seed` and of what a step can see decides all
// that they do, and all that their properties say.
#pragma once

#include <lockstep/model.hpp>

#include <string_view>

LOCKSTEP_DECLARE_MODEL(random_nodes);
LOCKSTEP_DECLARE_MODEL(random_narrow);   // Actions over a few bytes.
LOCKSTEP_DECLARE_MODEL(random_wide);     // Actions in which some 200 bits vary.
LOCKSTEP_DECLARE_MODEL(random_growing);  // Actions that resize the state and use the map.

namespace reference {

// Numbers that depend on everything that was mixed in, and on nothing else.
class Dice {
 public:
  template <class... Inputs>
  explicit Dice(Inputs... inputs) {
    (mix(inputs), ...);
  }

  // The finaliser of SplitMix64.
  void mix(uint64_t input) {
    state_ = (state_ ^ input) + 0x9e3779b97f4a7c15;
    state_ = (state_ ^ state_ >> 30) * 0xbf58476d1ce4e5b9;
    state_ = (state_ ^ state_ >> 27) * 0x94d049bb133111eb;
    state_ ^= state_ >> 31;
  }
  void mix(lockstep::Bytes bytes) {
    mix(bytes.size);
    for (uint64_t i = 0; i < bytes.size; ++i) mix(static_cast<const uint8_t*>(bytes.data)[i]);
  }
  void mix(const char* word) { mix({word, std::string_view(word).size()}); }

  uint32_t below(uint32_t bound) {
    mix(bound);
    return static_cast<uint32_t>(state_ % bound);
  }
  bool one_in(uint32_t odds) { return below(odds) == 0; }
  uint64_t value() const { return state_; }

 private:
  uint64_t state_ = 0;
};

constexpr uint32_t all_shares = 128;

struct RandomSettings {
  uint32_t seed;
  uint32_t endless_delivery;  // Set on the `set` network, where a delivery uses nothing up.
  uint32_t goal_share;        // If not zero, goals hold in this many of every `all_shares` worlds.
};

// The base of every role and state. The first byte of a state that has any is its phase.
struct Seeded {
  using Settings = RandomSettings;

  static constexpr lockstep_setting settings[] = {
      LOCKSTEP_SETTING(Settings, seed, 0, 0, UINT32_MAX),
      LOCKSTEP_SETTING(Settings, endless_delivery, 0, 0, 1),
      LOCKSTEP_SETTING(Settings, goal_share, 0, 0, all_shares)};
};

extern const lockstep_core random_nodes_core;
extern const lockstep_core random_narrow_core;
extern const lockstep_core random_wide_core;
extern const lockstep_core random_growing_core;

}  // namespace reference
