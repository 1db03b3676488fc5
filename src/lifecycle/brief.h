#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace lockstep {

// One demand of a manifest on the order of a lifecycle's states.
struct Demand {
  enum class Kind : uint8_t {
    eventually,        // Every instance reaches one of `states`.
    never,             // None of `states` is reached.
    always,            // Only `states` are.
    before,            // `anchor` is entered only after one of `states`.
    after_eventually,  // After `anchor`, one of `states` is reached.
    after_never,       // After `anchor`, none of `states` is.
  };

  Kind kind = Kind::eventually;
  std::string anchor;
  std::vector<std::string> states;  // Never empty.
  std::string place;                // "soma.toml:4"
};

// The table `verify` of a manifest. Its names have not been looked up yet.
struct Brief {
  std::vector<Demand> demands;     // `requires_all` gives one for each state.
  std::vector<std::string> cells;  // Those that the demands are about. Empty means any.
  std::optional<bool> deadlock_free;
  // More values to explore, by "handler.parameter", each as a word of `lockstep run`.
  std::map<std::string, std::vector<std::string>> values;
  std::string place;  // Of the table.
};

}  // namespace lockstep
