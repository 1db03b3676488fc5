#include "lifecycle/state_graph.h"

#include <algorithm>

namespace lockstep {
namespace {

StateSet closure(const std::vector<std::vector<uint32_t>>& neighbours, StateSet found) {
  std::vector<uint32_t> open;
  for (uint32_t state = 0; state < found.size(); ++state) {
    if (found[state]) open.push_back(state);
  }
  while (!open.empty()) {
    const uint32_t state = open.back();
    open.pop_back();
    for (const uint32_t next : neighbours[state]) {
      if (!found[next]) open.push_back(next);
      found[next] = true;
    }
  }
  return found;
}

}  // namespace

StateGraph::StateGraph(const ir::Lifecycle& lifecycle) : StateGraph(lifecycle, {}) {
  for (const ir::Edge& edge : lifecycle.edges) targets[edge.from].push_back(edge.to);
}

StateGraph::StateGraph(const ir::Lifecycle& lifecycle, const std::set<StatePair>& edges)
    : initial(lifecycle.initial), targets(lifecycle.states.size()) {
  for (const auto& [from, to] : edges) targets[from].push_back(to);
}

bool StateGraph::is_terminal(uint32_t state) const {
  return std::ranges::all_of(targets[state], [&](uint32_t to) { return to == state; });
}

StateSet StateGraph::reachable() const {
  StateSet start(size());
  start[initial] = true;
  return closure(targets, start);
}

StateSet StateGraph::reaching(const StateSet& goals) const {
  std::vector<std::vector<uint32_t>> sources(size());
  for (uint32_t from = 0; from < size(); ++from) {
    for (const uint32_t to : targets[from]) sources[to].push_back(from);
  }
  return closure(sources, goals);
}

}  // namespace lockstep
