#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "search/graph.h"

namespace lockstep {

// Tarjan's strongly connected components of the worlds that are `open`, without recursion. A
// world's place on the stack serves as its index. Started from the last worlds of a breadth-first
// numbering, it finds most successors already closed, and reads the graph nearly in order.
class Components {
 public:
  enum class Mark : uint8_t { closed, open, stacked, member };

  Components(const Graph& graph, Limits& limits, bool with_faults)
      : marks(graph.size()),
        graph_(graph),
        limits_(limits),
        with_faults_(with_faults),
        places_(graph.size()) {}

  void open_where_false(size_t check) {
    for (uint32_t world = 0; world < graph_.size(); ++world) {
      marks[world] = graph_.holds(check, world) ? Mark::closed : Mark::open;
    }
  }

  bool follows(Graph::Edge edge) const { return with_faults_ || !graph_.meaning(edge).fault; }

  // Calls `found` with each component that `root` reaches, after all those that the component
  // reaches. During the call its worlds are marked `member`, and then they are closed.
  template <class Found>
  void search_from(uint32_t root, const Found& found) {
    if (marks[root] != Mark::open) return;
    // Roots come in falling order.
    __builtin_prefetch(graph_.edges(root - std::min(root, 64U)).data());
    // The usual case by far, when the search starts from the last worlds.
    bool alone = true;
    for (const Graph::Edge edge : graph_.edges(root)) alone &= marks[edge.to] == Mark::closed;
    if (alone) return close({&root, 1}, found);
    enter(root);
    while (!frames_.empty()) {
      Frame& frame = frames_.back();
      const auto edges = graph_.edges(frame.world);
      for (; frame.edge < edges.size(); ++frame.edge) {
        const Graph::Edge edge = edges[frame.edge];
        const Mark mark = marks[edge.to];
        if (mark == Mark::closed || !follows(edge)) continue;
        if (mark == Mark::open) break;
        frame.low = std::min(frame.low, places_[edge.to]);
      }
      if (frame.edge < edges.size()) {
        enter(edges[frame.edge++].to);
        continue;
      }
      const Frame done = frame;
      frames_.pop_back();
      if (done.low < done.place) {
        frames_.back().low = std::min(frames_.back().low, done.low);
        continue;
      }
      close(std::span(stack_).subspan(done.place), found);
      stack_.resize(done.place);
    }
  }

  PagedVector<Mark> marks;

 private:
  struct Frame {
    uint32_t world;
    uint32_t edge;
    uint32_t place;
    uint32_t low;
  };

  template <class Found>
  void close(std::span<const uint32_t> members, const Found& found) {
    if (++closed_ % 65536 == 0) limits_.check();
    for (const uint32_t world : members) marks[world] = Mark::member;
    found(members);
    for (const uint32_t world : members) marks[world] = Mark::closed;
  }

  void enter(uint32_t world) {
    const auto place = static_cast<uint32_t>(stack_.size());
    marks[world] = Mark::stacked;
    places_[world] = place;
    stack_.push_back(world);
    frames_.push_back({world, 0, place, place});
    for (const Graph::Edge edge : graph_.edges(world)) {
      __builtin_prefetch(graph_.edges(edge.to).data());
    }
  }

  const Graph& graph_;
  Limits& limits_;
  bool with_faults_;
  uint64_t closed_ = 0;
  PagedVector<uint32_t> places_;
  std::vector<uint32_t> stack_;
  std::vector<Frame> frames_;
};

}  // namespace lockstep
