#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <unordered_map>

#include "flow/passes.h"

namespace lockstep::flow {

namespace {

// The most texts that one piece takes from its whole.
constexpr size_t max_texts_per_piece = 64;

class KinshipFinder {
 public:
  KinshipFinder(const Web& web, const Marks& matters)
      : web_(web), matters_(matters), parents_(web.graph.size()) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  Kinships find() {
    for (const Edge& edge : web_.graph.edges()) {
      if (is_copy(edge) && matters_[edge.to]) unite(edge.from, edge.to);
    }
    for (const Meeting& meeting : web_.meetings) {
      if (matters_[meeting.gate]) unite(meeting.left, meeting.right);
    }
    add_pairs();
    add_literals();
    add_thresholds();
    add_roles();
    add_pieces();
    return numbered();
  }

 private:
  Node leader(Node node) {
    while (parents_[node] != node) node = parents_[node] = parents_[parents_[node]];
    return node;
  }
  void unite(Node left, Node right) { parents_[leader(left)] = leader(right); }
  Kinship& at(Node node) { return found_[leader(node)]; }

  void add_pairs() {
    std::vector<Node> sources = web_.inputs();
    sources.push_back(anything);
    const Marks varies = web_.graph.reached_from(std::move(sources), is_data);
    for (const Meeting& meeting : web_.meetings) {
      if (meeting.compares && matters_[meeting.gate] && varies[meeting.left] &&
          varies[meeting.right]) {
        at(meeting.left).is_paired = true;
      }
    }
  }

  void add_literals() {
    for (const auto& [node, literal] : web_.literals) {
      if (!matters_[node]) continue;
      if (literal.number) {
        at(node).numbers.insert(*literal.number);
      } else {
        at(node).texts.emplace(literal.text);
      }
    }
  }

  // A derived threshold is of use only where a value enters or is kept.
  void add_thresholds() {
    Marks is_source(web_.graph.size());
    for (const Node node : web_.inputs()) is_source[node] = true;
    for (const Stored& slot : web_.slots) {
      for (const Node node : web_.nodes(slot)) is_source[node] = true;
    }
    std::unordered_map<Node, Node> subjects;
    for (const Measure& measure : web_.measures) subjects[measure.length] = measure.subject;
    for (const auto& [node, number, is_derived] : find_thresholds(web_, matters_)) {
      if (subjects.contains(node)) {
        if (number >= 0) at(subjects[node]).lengths.insert(number);
      } else if (is_source[node] || !is_derived) {
        at(node).compared.insert(number);
      }
    }
  }

  void add_roles() {
    for (const Role& role : web_.roles) {
      if (!matters_[role.gate]) continue;
      Kinship& kinship = at(role.node);
      switch (role.kind) {
        case Role::Kind::id: kinship.is_id = true; break;
        case Role::Kind::parsed: kinship.is_parsed = true; break;
        case Role::Kind::numeral: kinship.is_numeral = true; break;
        case Role::Kind::searched: kinship.is_searched = true; break;
        case Role::Kind::status:
          if (!kinship.is_paired) break;
          [[fallthrough]];
        case Role::Kind::state: kinship.states.insert(role.lifecycle);
      }
    }
  }

  // Pieces of one text are not akin to each other, but each must be able to play the whole's part.
  void add_pieces() {
    std::vector<Edge> edges;
    std::vector<const Piece*> pieces;
    for (const Piece& piece : web_.pieces) {
      if (!matters_[piece.whole]) continue;
      edges.push_back({leader(piece.part), leader(piece.whole)});
      pieces.push_back(&piece);
    }
    const auto depths = Graph(parents_.size(), edges).components(is_dependence);
    std::ranges::stable_sort(pieces, {},
                             [&](const Piece* piece) { return depths[leader(piece->whole)]; });
    for (const Piece* piece : pieces) {
      if (leader(piece->part) != leader(piece->whole)) inherit(*piece);
    }
  }

  void inherit(const Piece& piece) {
    const Kinship& whole = at(piece.whole);
    Kinship& part = at(piece.part);
    part.is_id |= whole.is_id;
    part.is_paired |= whole.is_paired;
    part.is_searched |= whole.is_searched;
    const auto take = [&](const auto& texts) {
      for (std::string_view text : texts | std::views::take(max_texts_per_piece)) {
        if (text.size() >= piece.before.size() + piece.after.size() &&
            text.starts_with(piece.before) && text.ends_with(piece.after)) {
          text.remove_suffix(piece.after.size());
          part.texts.emplace(text.substr(piece.before.size()));
        } else if (whole.is_searched) {
          part.texts.emplace(text);
        }
      }
    };
    take(whole.texts);
    for (const ir::LifecycleId id : whole.states) take(web_.program.lifecycles[id].states);
  }

  static void finish(Kinship& kinship) {
    for (const std::string& text : kinship.texts) {
      int64_t number = 0;
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
      if (kinship.is_numeral && error == std::errc() && *end == '\0') {
        kinship.numbers.insert(number);
      }
    }
    for (const ir::Integer number : kinship.compared) kinship.numbers.erase(number);
  }

  Kinships numbered() {
    Kinships kinships{.of = std::vector<uint32_t>(parents_.size())};
    std::unordered_map<Node, uint32_t> numbers;
    const auto number = [&](const Value& value) {
      for (const Node node : web_.layout.nodes(value)) {
        const auto [entry, is_new] = numbers.emplace(leader(node), kinships.all.size());
        if (is_new) finish(kinships.all.emplace_back(std::move(at(node))));
        kinships.of[node] = entry->second;
      }
    };
    for (const Stored& slot : web_.slots) {
      std::ranges::for_each(std::array{slot.key, slot.value}, number);
    }
    for (const Routine& routine : web_.routines) std::ranges::for_each(routine.parameters, number);
    std::ranges::for_each(web_.answers, number);
    std::ranges::for_each(web_.outcomes, number);
    return kinships;
  }

  const Web& web_;
  const Marks& matters_;
  std::vector<Node> parents_;
  std::unordered_map<Node, Kinship> found_;  // By leader.
};

}  // namespace

Kinships find_kinships(const Web& web, const Marks& matters) {
  return KinshipFinder(web, matters).find();
}

}  // namespace lockstep::flow
