#include "search/lasso.h"

#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "base/error.h"

namespace lockstep {
namespace {

using Edge = Graph::Edge;

// The shortest path of one edge or more, through allowed worlds, whose last edge is wanted.
template <class Allowed, class Wanted>
std::vector<Edge> path_from(const Graph& graph, uint32_t start, const Allowed& allowed,
                            const Wanted& wanted) {
  std::unordered_map<uint32_t, std::pair<uint32_t, Edge>> came_by = {{start, {}}};
  for (std::deque<uint32_t> queue = {start};; queue.pop_front()) {
    CHECK(!queue.empty());
    for (const Edge edge : graph.edges(queue.front())) {
      const uint32_t to = edge.to;
      if (!allowed(to)) continue;
      if (wanted(edge)) {
        std::vector<Edge> path = {edge};
        for (uint32_t world = queue.front(); world != start; world = came_by[world].first) {
          path.push_back(came_by[world].second);
        }
        std::ranges::reverse(path);
        return path;
      }
      if (came_by.try_emplace(to, queue.front(), edge).second) queue.push_back(to);
    }
  }
}

// What a loop would still owe if it closed now.
class Debts {
 public:
  Debts(const Graph& graph, uint32_t entry) : graph_(graph), open_(enabled_in(entry)) {}

  bool empty() const { return open_.empty(); }

  bool eased_by(Edge edge) const {
    Debts after = *this;
    after.pass(edge);
    return std::ranges::any_of(open_, [&](uint32_t owed) { return !after.open_.contains(owed); });
  }

  void pass(Edge edge) {
    const Graph::Meaning& meaning = graph_.meaning(edge);
    met_.insert(meaning.owed);
    met_.insert(meaning.postponed.begin(), meaning.postponed.end());
    const std::set<uint32_t> enabled = enabled_in(edge.to);
    for (const uint32_t owed : enabled) {
      if (graph_.is_strong(owed)) open_.insert(owed);
    }
    std::erase_if(open_, [&](uint32_t owed) {
      return met_.contains(owed) || (!graph_.is_strong(owed) && !enabled.contains(owed));
    });
  }

 private:
  std::set<uint32_t> enabled_in(uint32_t world) const {
    std::set<uint32_t> enabled;
    for (const Edge edge : graph_.edges(world)) enabled.insert(graph_.meaning(edge).owed);
    enabled.erase(Graph::nothing_owed);
    return enabled;
  }

  const Graph& graph_;
  std::set<uint32_t> open_;
  std::set<uint32_t> met_;
};

}  // namespace

Tail make_lasso(const Graph& graph, size_t goal, const PagedVector<uint32_t>& components,
                uint32_t start) {
  Tail tail;
  if (components[start] == 0) {
    tail.edges = path_from(
        graph, start, [&](uint32_t world) { return !graph.holds(goal, world); },
        [&](Edge edge) { return components[edge.to] != 0; });
  }
  tail.loop_start = tail.edges.size();
  const uint32_t entry = tail.edges.empty() ? start : tail.edges.back().to;
  const auto inside = [&](uint32_t world) { return components[world] == components[entry]; };
  Debts debts(graph, entry);
  for (uint32_t world = entry; !debts.empty() || world != entry;) {
    const auto wanted = [&](Edge edge) {
      return debts.empty() ? edge.to == entry : debts.eased_by(edge);
    };
    for (const Edge edge : path_from(graph, world, inside, wanted)) {
      debts.pass(edge);
      tail.edges.push_back(edge);
      world = edge.to;
    }
  }
  return tail;
}

}  // namespace lockstep
