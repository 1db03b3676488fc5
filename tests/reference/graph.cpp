#include "reference/graph.h"

#include <algorithm>
#include <utility>

namespace reference {

Graph::Graph(size_t worlds, std::vector<Edge> edges)
    : edges_(std::move(edges)), edges_into_(worlds), enabled_(worlds) {
  for (size_t index = 0; index < edges_.size(); ++index) {
    const Edge& edge = edges_[index];
    edges_into_[edge.to].push_back(index);
    if (!edge.served) continue;
    enabled_[edge.from][*edge.served].insert(edge.to);
    obligations_.insert(*edge.served);
  }
}

// Worlds with no way onward are peeled off until only those that lead to a cycle remain.
bool Graph::has_cycle() const {
  Region remaining(enabled_.size(), true);
  for (Region previous; previous != remaining;) {
    previous = std::exchange(remaining, Region(remaining.size()));
    for (const Edge& edge : edges_) {
      if (edge.from != edge.to && previous[edge.to]) remaining[edge.from] = true;
    }
  }
  return std::ranges::count(remaining, true) > 0;
}

Region Graph::backwards(Region found, const std::function<bool(const Edge&)>& may_use) const {
  std::vector<size_t> stack;
  for (size_t world = 0; world < found.size(); ++world) {
    if (found[world]) stack.push_back(world);
  }
  while (!stack.empty()) {
    const size_t world = stack.back();
    stack.pop_back();
    for (const size_t index : edges_into_[world]) {
      const Edge& edge = edges_[index];
      if (found[edge.from] || !may_use(edge)) continue;
      found[edge.from] = true;
      stack.push_back(edge.from);
    }
  }
  return found;
}

// The worlds of `region` that owe nothing to `obligation`, or can pay without leaving. Passing a
// world where it is disabled pays a weak debt, but not a strong one.
Region Graph::can_settle(const Obligation& obligation, const Region& region) const {
  const auto inside = [&](const Edge& edge) { return region[edge.from] && region[edge.to]; };
  const auto add_disabled = [&](Region worlds) {
    for (size_t world = 0; world < worlds.size(); ++world) {
      if (region[world] && !enabled_[world].contains(obligation)) worlds[world] = true;
    }
    return worlds;
  };
  Region pays(region.size());
  for (const Edge& edge : edges_) {
    if (inside(edge) &&
        (edge.served == obligation || std::ranges::count(edge.postponed, obligation) > 0)) {
      pays[edge.from] = true;
    }
  }
  return obligation.strong ? add_disabled(backwards(pays, inside))
                           : backwards(add_disabled(pays), inside);
}

// A greatest fixpoint, after Emerson and Lei. No world of a fair cycle is ever removed. In what is
// left, a component with no way out can settle all that it owes, so touring it for ever is fair. A
// lone world that owes nothing is such a component, since any world may stutter.
Region Graph::can_stay_in(const Region& region) const {
  Region fair = region;
  for (Region previous; previous != fair;) {
    previous = fair;
    for (const Obligation& obligation : obligations_) fair = can_settle(obligation, fair);
  }
  return backwards(fair, [&](const Edge& edge) { return region[edge.from]; });
}

Region Graph::can_reach(const Region& goal) const {
  return backwards(goal, [](const Edge& edge) { return !edge.fault; });
}

bool Graph::reaches_within(const Region& goal, uint32_t steps) const {
  // The runs that have not yet met the goal: where each is, and whose turn it last was.
  std::set<std::pair<size_t, std::optional<Obligation>>> runs;
  for (size_t world = 0; world < goal.size(); ++world) {
    if (!goal[world]) runs.emplace(world, std::nullopt);
  }
  for (uint32_t step = 0; step < steps; ++step) {
    for (const auto& [world, last] : std::exchange(runs, {})) {
      const auto& enabled = enabled_[world];
      if (enabled.empty()) return false;
      auto turn = last ? enabled.upper_bound(*last) : enabled.end();
      if (turn == enabled.end()) turn = enabled.begin();
      for (const size_t next : turn->second) {
        if (!goal[next]) runs.emplace(next, turn->first);
      }
    }
  }
  return runs.empty();
}

}  // namespace reference
