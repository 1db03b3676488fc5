#include "flow/graph.h"

#include <numeric>

namespace lockstep::flow {

Graph::Graph(size_t size, const std::vector<Edge>& edges)
    : forward_(index_by(&Edge::from, size, edges)), backward_(index_by(&Edge::to, size, edges)) {}

Graph::Index Graph::index_by(Node Edge::* end, size_t size, const std::vector<Edge>& edges) {
  Index index{std::vector<uint32_t>(size + 1), std::vector<Edge>(edges.size())};
  for (const Edge& edge : edges) ++index.starts[edge.*end];
  std::partial_sum(index.starts.begin(), index.starts.end(), index.starts.begin());
  for (size_t left = edges.size(); left-- > 0;) {
    index.edges[--index.starts[edges[left].*end]] = edges[left];
  }
  return index;
}

Marks Graph::spread(const Index& index, Node Edge::* end, std::vector<Node> open,
                    const Filter& follows) const {
  Marks marks(size());
  while (!open.empty()) {
    const Node node = open.back();
    open.pop_back();
    if (marks[node]) continue;
    marks[node] = true;
    for (const Edge& edge : index.at(node)) {
      if (follows(edge)) open.push_back(edge.*end);
    }
  }
  return marks;
}

Marks Graph::reached_from(std::vector<Node> seeds, const Filter& follows) const {
  return spread(forward_, &Edge::to, std::move(seeds), follows);
}

Marks Graph::reaching(std::vector<Node> seeds, const Filter& follows) const {
  return spread(backward_, &Edge::from, std::move(seeds), follows);
}

// Kosaraju's: the node that a backward walk finishes last lies in a component with no way out.
std::vector<uint32_t> Graph::components(const Filter& follows) const {
  std::vector<Node> finished;
  Marks seen(size());
  std::vector<std::pair<Node, bool>> open;  // And whether its predecessors have been walked.
  open.reserve(size());
  for (Node node = 0; node < size(); ++node) open.emplace_back(node, false);
  while (!open.empty()) {
    const auto [node, walked] = open.back();
    open.pop_back();
    if (walked) finished.push_back(node);
    if (seen[node]) continue;
    seen[node] = true;
    open.emplace_back(node, true);
    for (const Edge& edge : into(node)) {
      if (follows(edge)) open.emplace_back(edge.from, false);
    }
  }

  std::vector<uint32_t> numbers(size());
  uint32_t count = 0;
  std::vector<Node> members;
  for (; !finished.empty(); finished.pop_back()) {
    if (!seen[finished.back()]) continue;
    for (members = {finished.back()}; !members.empty();) {
      const Node node = members.back();
      members.pop_back();
      if (!seen[node]) continue;
      seen[node] = false;
      numbers[node] = count;
      for (const Edge& edge : out_of(node)) {
        if (follows(edge)) members.push_back(edge.to);
      }
    }
    ++count;
  }
  return numbers;
}

}  // namespace lockstep::flow
