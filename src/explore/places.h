#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "base/error.h"
#include "explore/game.h"

namespace lockstep::exploration {

struct Call;

// One word of a cell's world: a stored key, or something that the host has pending.
struct Place {
  enum class Kind : uint8_t {
    entry,     // The word names the value. In a lifecycle it is one more than the state.
    length,    // Likewise.
    command,   // The word is a Tally.
    outcome,   // How many are on their way.
    deadline,  // Not zero while it is armed.
  };

  bool is_stored() const { return kind <= Kind::length; }

  Kind kind = Kind::entry;
  std::string key;  // Unique, and what places are sorted by.
  uint32_t index = 0;
  ir::SlotId slot = {};
  std::optional<ir::LifecycleId> lifecycle;
  std::string arguments;  // An entry's encoded key, or those of the command or the handler.
  ir::CommandId command = {};
  uint32_t command_place = 0;  // Of an outcome.
  Call* call = nullptr;        // That performs or receives it.
  bool written = false;
  std::map<std::string, uint32_t, std::less<>> numbers;
  std::vector<std::string_view> values;
};

// How many of one command are at each stage.
struct Tally {
  static constexpr uint32_t waiting = 1;
  static constexpr uint32_t performed = 1 << 10;
  static constexpr uint32_t stray = 1 << 20;

  static uint32_t of(uint32_t word, uint32_t stage) { return word / stage % performed; }
};

// A world has too few words for a place that has just been found.
struct Outgrown : Error {
  Outgrown() : Error("the world has outgrown its words") {}
};

// The places that a search has come across. Any thread may read those that a world holds; all else
// needs the lock of the cache that owns this.
class Places {
 public:
  static constexpr uint32_t most = 4096;

  explicit Places(const ir::Program& program);

  const Place& operator[](uint32_t index) const { return *table_[index]; }
  uint32_t end() const { return end_; }

  // Null for a key of a slot that `keeps` refuses.
  Place* stored(std::string_view key, const std::function<bool(ir::SlotId)>& keeps);

  // Finds or adds the place with that key. `is_new` tells which.
  Place& add(Place place, bool& is_new);

  uint32_t number_of(Place& place, const std::optional<std::string>& value);
  std::optional<std::string> value_in(Words world, const Place& place) const;

  // The entry with the least key above `after` that begins with `prefix`, or zero.
  uint32_t next_entry(Words world, std::string_view prefix, std::string_view after) const;

  // Commands, outcomes and deadlines, in the order of their keys.
  void list_pending(Words world, std::vector<const Place*>& pending) const;

  static uint32_t read(Words world, uint32_t index) {
    return index < world.size() ? world[index] : 0;
  }

 private:
  const ir::Program& program_;
  std::map<std::string, ir::SlotId, std::less<>> slots_;
  std::map<ir::SlotId, ir::LifecycleId> lifecycles_;
  std::map<std::pair<ir::LifecycleId, std::string>, uint32_t> states_;  // By encoded name.
  std::map<std::string_view, Place*> by_key_;
  std::deque<Place> all_;
  std::vector<const Place*> table_;  // Never resized.
  std::atomic<uint32_t> end_ = header_words;
};

}  // namespace lockstep::exploration
