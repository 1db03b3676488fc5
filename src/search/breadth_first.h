#pragma once

#include <optional>
#include <string>
#include <vector>

#include "search/engine.h"
#include "search/growth.h"

namespace lockstep {

// Every world of some levels, in order. A world's place here is its number in the graph.
struct Archive {
  KeyList keys;
  std::vector<size_t> level_ends;

  size_t level_start(size_t level) const { return level == 0 ? 0 : level_ends[level - 1]; }
  size_t level_of(size_t world) const {
    return std::ranges::upper_bound(level_ends, world) - level_ends.begin();
  }
};

// The worlds of one level that have the failure of least rank.
struct Culprits {
  std::optional<Rank> rank;
  KeyList keys;

  void add(Rank found, Key key);
  void merge(const Culprits& other);
};

struct Explored {
  uint64_t states = 0;
  uint64_t transitions = 0;
  uint64_t depth = 0;
  bool exhaustive = false;  // No world is left, and nothing failed or was cut.
  std::string cut;          // Why a limit ended the search, if one did.
  Culprits culprits;        // In the last level.
  bool saw_quiescence = false;
  bool saw_change = false;
  bool skipped_gate = false;
  KeyList quiescent;  // See Space::always_comes_to_rest.
  std::optional<Archive> archive;
  GrowthLog growth;
};

// Searches level by level until no world is left, something fails, or a limit is reached. Keeps the
// archive if liveness needs it or it stays small.
Explored explore(Engine& engine);

// Searches again, asking no property, to list the first `depth` levels. Throws Exhausted.
Archive relist(Engine& engine, uint64_t depth);

}  // namespace lockstep
