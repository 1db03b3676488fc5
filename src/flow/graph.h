#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace lockstep::flow {

using Node = uint32_t;
using Marks = std::vector<bool>;  // By node.

// How one value bears on another, from the closest to the loosest.
enum class Link : uint8_t {
  copied,
  passed,    // Copied to a parameter.
  returned,  // Copied from a function to its caller.
  computed,
  grown,   // Computed, and perhaps greater or longer.
  picked,  // It is the index or the key at which the other is read.
  told,    // Given to outside code, whose answers a search takes to be independent of it.
  control,
};

struct Edge {
  Node from = 0;
  Node to = 0;
  Link link = Link::control;
  uint32_t call = 0;  // Which one, if `returned`.
};

// Each operation takes linear time, and none recurses.
class Graph {
 public:
  using Filter = std::function<bool(const Edge&)>;

  Graph() = default;
  Graph(size_t size, const std::vector<Edge>& edges);

  size_t size() const { return forward_.starts.size() - 1; }
  std::span<const Edge> edges() const { return forward_.edges; }
  std::span<const Edge> out_of(Node node) const { return forward_.at(node); }
  std::span<const Edge> into(Node node) const { return backward_.at(node); }

  // Both include the seeds.
  Marks reached_from(std::vector<Node> seeds, const Filter& follows) const;
  Marks reaching(std::vector<Node> seeds, const Filter& follows) const;

  // Numbers the strongly connected components from 0, so that no edge leads to a higher number.
  std::vector<uint32_t> components(const Filter& follows) const;

 private:
  struct Index {
    std::span<const Edge> at(Node node) const {
      return std::span(edges).subspan(starts[node], starts[node + 1] - starts[node]);
    }
    std::vector<uint32_t> starts;
    std::vector<Edge> edges;
  };

  static Index index_by(Node Edge::* end, size_t size, const std::vector<Edge>& edges);
  Marks spread(const Index& index, Node Edge::* end, std::vector<Node> open,
               const Filter& follows) const;

  Index forward_;
  Index backward_;
};

inline bool is_copy(const Edge& edge) { return edge.link <= Link::returned; }
inline bool is_data(const Edge& edge) { return edge.link <= Link::grown; }
inline bool is_dependence(const Edge& edge) { return edge.link != Link::told; }

}  // namespace lockstep::flow
