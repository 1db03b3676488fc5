#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "search/graph.h"

namespace lockstep {

// One property, for one subject, by the numbers of its checks in a graph.
struct Goal {
  const Property* property = nullptr;
  size_t goal = 0;
  std::optional<size_t> premise;
};

struct Tail {
  std::vector<Graph::Edge> edges;
  std::optional<size_t> loop_start;  // How many of the edges come before the loop.
};

// Why a goal fails: the worlds from which it does, and how a run goes on from any one of them.
struct Refutation {
  std::function<bool(uint32_t world)> starts_at;
  std::function<Tail(uint32_t world)> tail_from;
};

// Eventually, always eventually and leads to. Each fails on a fair cycle that avoids the goal,
// where standing still with nothing owed counts as a cycle.
std::optional<Refutation> find_fair_cycle(const Graph& graph, const Archive& archive,
                                          const Goal& goal, Limits& limits);

std::optional<Refutation> find_dead_end(const Graph& graph, const Goal& goal, Limits& limits);

std::optional<Refutation> find_slow_schedule(const Graph& graph, const Goal& goal, Limits& limits);

}  // namespace lockstep
