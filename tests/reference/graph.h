// The finished state graph, and the questions about runs that the reference checker asks of it.
#pragma once

#include "reference/world.h"

namespace reference {

struct Edge {
  size_t from;
  size_t to;
  bool fault;
  std::optional<Obligation> served;  // Only if more than history changes.
  std::vector<Obligation> postponed;
};

// A flag for each world.
using Region = std::vector<bool>;

class Graph {
 public:
  Graph(size_t worlds, std::vector<Edge> edges);

  // Whether some run returns to a world that it has left.
  bool has_cycle() const;

  // The worlds from which some fair run stays in `region` for ever.
  Region can_stay_in(const Region& region) const;

  // The worlds from which some run without faults reaches `goal`.
  Region can_reach(const Region& goal) const;

  // Whether the round robin reaches `goal` within `steps` moves, from every world.
  bool reaches_within(const Region& goal, uint32_t steps) const;

 private:
  Region backwards(Region found, const std::function<bool(const Edge&)>& may_use) const;
  Region can_settle(const Obligation& obligation, const Region& region) const;

  std::vector<Edge> edges_;
  std::vector<std::vector<size_t>> edges_into_;
  // For each world, the enabled obligations and where their moves lead.
  std::vector<std::map<Obligation, std::set<size_t>>> enabled_;
  std::set<Obligation> obligations_;
};

}  // namespace reference
