#include <algorithm>
#include <memory>
#include <unordered_set>

#include "search/refutation.h"

namespace lockstep {
namespace {

// The fair schedule goes round the obligations in their order, and takes each that is enabled at
// its turn. Where a move has several outcomes, the worst counts.
class Schedule {
 public:
  Schedule(const Graph& graph, const Goal& goal) : graph_(graph), goal_(goal) {}

  // A run of the schedule that is stuck, or out of steps, short of the goal.
  std::optional<Tail> failure_from(uint32_t start) {
    if (graph_.holds(goal_.goal, start)) return std::nullopt;
    places_.assign(1, {{start, 0}});
    for (size_t step = 0, first = 0; first < places_.size(); ++step) {
      const size_t last = places_.size();
      for (size_t index = first; index < last; ++index) {
        if (step == goal_.property->steps || !advance(index, last)) return tail_to(index);
      }
      first = last;
    }
    return std::nullopt;
  }

 private:
  struct Place {
    Graph::Edge edge;   // That led here.
    uint32_t turn = 0;  // The first obligation to look at.
    uint32_t parent = 0;
  };

  // Adds the next places, after `first_new`. Returns false if nothing is owed.
  bool advance(size_t index, size_t first_new) {
    const Place place = places_[index];
    const auto edges = graph_.edges(place.edge.to);
    uint32_t next = Graph::nothing_owed;
    uint32_t least = Graph::nothing_owed;
    for (const Graph::Edge edge : edges) {
      const uint32_t owed = graph_.meaning(edge).owed;
      least = std::min(least, owed);
      if (owed >= place.turn) next = std::min(next, owed);
    }
    if (next == Graph::nothing_owed) next = least;
    if (next == Graph::nothing_owed) return false;
    for (const Graph::Edge edge : edges) {
      if (graph_.meaning(edge).owed != next || graph_.holds(goal_.goal, edge.to)) continue;
      const Place reached = {edge, next + 1, static_cast<uint32_t>(index)};
      if (is_new(reached, first_new)) places_.push_back(reached);
    }
    return true;
  }

  // Most steps have one outcome, and then there is nothing to look up.
  bool is_new(const Place& place, size_t first_new) {
    const auto code = [](const Place& at) { return uint64_t{at.edge.to} << 32 | at.turn; };
    if (places_.size() == first_new) return true;
    if (places_.size() == first_new + 1) seen_ = {code(places_.back())};
    return seen_.insert(code(place)).second;
  }

  Tail tail_to(size_t index) const {
    Tail tail;
    for (; index != 0; index = places_[index].parent) tail.edges.push_back(places_[index].edge);
    std::ranges::reverse(tail.edges);
    return tail;
  }

  const Graph& graph_;
  Goal goal_;
  std::vector<Place> places_;  // Step by step.
  std::unordered_set<uint64_t> seen_;
};

}  // namespace

std::optional<Refutation> find_slow_schedule(const Graph& graph, const Goal& goal, Limits& limits) {
  const auto schedule = std::make_shared<Schedule>(graph, goal);
  for (uint32_t world = 0; world < graph.size(); ++world) {
    if (world % 256 == 0) limits.check();
    if (!schedule->failure_from(world)) continue;
    return Refutation{
        [schedule, world](uint32_t start) {
          return start >= world && schedule->failure_from(start);
        },
        [schedule](uint32_t start) { return schedule->failure_from(start).value_or(Tail()); }};
  }
  return std::nullopt;
}

}  // namespace lockstep
