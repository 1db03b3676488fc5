#include "lifecycle/monitor.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace lockstep {
namespace {

using Sight = Monitor::Sight;

// The graph and the monitor together, searched breadth first. A node is 3 * state + sight.
class Product {
 public:
  Product(const StateGraph& graph, const Monitor& monitor)
      : graph_(graph), monitor_(monitor), parents_(size_t{3} * graph.size(), unseen) {
    order = {node_after(monitor.start, graph.initial)};
    parents_[order[0]] = order[0];
    for (size_t index = 0; index < order.size(); ++index) {
      for (const uint32_t to : graph.targets[order[index] / 3]) {
        const uint32_t next = node_after(sight_of(order[index]), to);
        if (parents_[next] != unseen) continue;
        parents_[next] = order[index];
        order.push_back(next);
      }
    }
  }

  static Sight sight_of(uint32_t node) { return static_cast<Sight>(node % 3); }

  uint32_t node_after(Sight sight, uint32_t state) const {
    return (3 * state) + static_cast<uint32_t>(monitor_.enter(sight, state));
  }

  StatePath path_to(uint32_t node) const {
    StatePath path = {{node / 3}};
    for (; parents_[node] != node; node = parents_[node]) path.states.push_back(parents_[node] / 3);
    std::ranges::reverse(path.states);
    return path;
  }

  // A walk through alert states that comes back to one of them, by depth-first search.
  std::optional<StatePath> alert_cycle() const {
    enum class Colour : uint8_t { fresh, on_path, done };
    std::vector<Colour> colours(graph_.size());
    for (const uint32_t root : order) {
      if (sight_of(root) != Sight::alert || colours[root / 3] != Colour::fresh) continue;
      std::vector<std::pair<uint32_t, size_t>> stack = {{root / 3, 0}};
      while (!stack.empty()) {
        auto& [state, edge] = stack.back();
        colours[state] = Colour::on_path;
        if (edge == graph_.targets[state].size()) {
          colours[state] = Colour::done;
          stack.pop_back();
          continue;
        }
        const uint32_t to = graph_.targets[state][edge++];
        if (monitor_.enter(Sight::alert, to) != Sight::alert) continue;
        if (colours[to] == Colour::fresh) stack.emplace_back(to, 0);
        if (colours[to] != Colour::on_path) continue;
        StatePath path = path_to(root);
        for (size_t at = 1; at < stack.size(); ++at) path.states.push_back(stack[at].first);
        path.states.push_back(to);
        path.loops = true;
        return path;
      }
    }
    return std::nullopt;
  }

  std::vector<uint32_t> order;

 private:
  static constexpr uint32_t unseen = UINT32_MAX;

  const StateGraph& graph_;
  const Monitor& monitor_;
  std::vector<uint32_t> parents_;
};

}  // namespace

std::optional<StatePath> refute(const StateGraph& graph, const Monitor& monitor) {
  const Product product(graph, monitor);
  for (const uint32_t node : product.order) {
    const Sight sight = Product::sight_of(node);
    const bool stops = monitor.must_calm && graph.targets[node / 3].empty();
    if (sight == Sight::broken || (sight == Sight::alert && stops)) return product.path_to(node);
  }
  return monitor.must_calm ? product.alert_cycle() : std::nullopt;
}

StateSet alert_states(const StateGraph& graph, const Monitor& monitor) {
  StateSet states(graph.size());
  const Product product(graph, monitor);
  for (const uint32_t node : product.order) {
    if (Product::sight_of(node) == Sight::alert) states[node / 3] = true;
  }
  return states;
}

std::optional<StatePath> path_to(const StateGraph& graph, const StateSet& goals) {
  const StateSet none(graph.size());
  return refute(graph, {.alerts = none, .calms = none, .breaks = goals});
}

std::string path_text(const ir::Lifecycle& lifecycle, const StatePath& path) {
  constexpr size_t shown_at_each_end = 20;
  std::vector<std::string> names;
  for (size_t index = 0; index < path.states.size(); ++index) {
    if (index < shown_at_each_end || index + shown_at_each_end >= path.states.size()) {
      names.push_back(lifecycle.states[path.states[index]]);
    } else if (index == shown_at_each_end) {
      names.push_back(fmt::format("({} more)", grouped(path.states.size() - 2 * index)));
    }
  }
  return joined(names, " → ") + (path.loops ? " → … for ever" : "");
}

}  // namespace lockstep
