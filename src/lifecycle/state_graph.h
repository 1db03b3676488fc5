#pragma once

#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include "ir/program.h"

namespace lockstep {

using StatePair = std::pair<uint32_t, uint32_t>;
using StateSet = std::vector<bool>;

// The states of a lifecycle, with its declared edges or with those that the code takes. Every
// question takes time linear in the graph.
struct StateGraph {
  explicit StateGraph(const ir::Lifecycle& lifecycle);
  StateGraph(const ir::Lifecycle& lifecycle, const std::set<StatePair>& edges);

  uint32_t size() const { return targets.size(); }

  // It has no exit but to itself.
  bool is_terminal(uint32_t state) const;

  StateSet reachable() const;

  // The states from which some path leads to one of `goals`.
  StateSet reaching(const StateSet& goals) const;

  uint32_t initial = 0;
  std::vector<std::vector<uint32_t>> targets;  // Of each state, as declared.
};

}  // namespace lockstep
