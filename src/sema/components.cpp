#include "sema/components.h"

#include <algorithm>

namespace lockstep::sema {

// Tarjan's algorithm, with the path of the search kept in a vector.
std::vector<uint32_t> components_of(const Graph& graph) {
  constexpr uint32_t none = UINT32_MAX;
  struct Visit {
    uint32_t node;
    uint32_t order;
    size_t next = 0;
  };
  std::vector<uint32_t> component(graph.size(), none);
  std::vector<uint32_t> lowest(graph.size(), none);
  std::vector<uint32_t> pending;
  std::vector<Visit> path;
  uint32_t visited = 0;
  uint32_t found = 0;
  const auto enter = [&](uint32_t node) {
    path.push_back({node, lowest[node] = visited++});
    pending.push_back(node);
  };
  for (uint32_t root = 0; root < graph.size(); ++root) {
    if (lowest[root] == none) enter(root);
    while (!path.empty()) {
      auto& [node, order, next] = path.back();
      if (next == graph[node].size()) {
        for (const bool is_root = lowest[node] == order; is_root && component[node] == none;) {
          component[pending.back()] = found;
          pending.pop_back();
        }
        found += component[node] == found ? 1 : 0;
        path.pop_back();
      } else if (const uint32_t target = graph[node][next]; lowest[target] == none) {
        enter(target);
      } else {
        if (component[target] == none) lowest[node] = std::min(lowest[node], lowest[target]);
        ++next;
      }
    }
  }
  return component;
}

}  // namespace lockstep::sema
