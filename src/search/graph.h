#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "search/breadth_first.h"

namespace lockstep {

// The finished state graph, as far as some goals need it: worlds are numbered as in the archive,
// and only those that miss a goal have their edges. It costs 4 bytes a world and 6 an edge.
class Graph {
 public:
  static constexpr uint32_t nothing_owed = 0xffffffff;

  struct [[gnu::packed]] Edge {
    uint32_t to;
    uint16_t label;
  };

  // What a label means. Obligations are numbered in the order of the round-robin schedule.
  struct Meaning {
    uint32_t owed = nothing_owed;  // The obligation that the edge shows to be enabled, and meets.
    std::vector<uint32_t> postponed;
    bool fault = false;
  };

  // Answers up to 64 checks in each world. If a property's own code fails, `culprits` says where.
  Graph(Engine& engine, Archive& archive, std::span<const Check> checks);

  // Finds the edges. The first `goal_count` checks are goals, and the rest premises.
  void link(Engine& engine, const Archive& archive, size_t goal_count, bool with_faults);

  size_t size() const { return size_; }
  bool holds(size_t check, uint32_t world) const {
    return (answers_[check][world / 64] >> (world % 64) & 1) != 0;
  }
  bool ever_holds(size_t check) const;

  std::span<const Edge> edges(uint32_t world) const {
    const Edge* const first = piece_edges_[world / piece_worlds];
    return {first + (world % piece_worlds == 0 ? 0 : ends_[world - 1]), first + ends_[world]};
  }

  const Meaning& meaning(Edge edge) const { return meanings_[edge.label]; }
  size_t obligation_count() const { return strong_.size(); }
  bool is_strong(uint32_t obligation) const { return strong_[obligation]; }

  Culprits culprits;
  size_t culprit_level = 0;

 private:
  static constexpr size_t piece_worlds = 1024;

  void evaluate(Engine& engine, const Archive& archive, std::span<const Check> checks);
  void read_labels(const System& system);

  size_t size_;
  std::vector<PagedVector<uint64_t>> answers_;  // A bit a world, for each check.
  std::vector<PagedVector<Edge>> edges_;        // As each worker found them.
  std::vector<const Edge*> piece_edges_;
  PagedVector<uint32_t> ends_;  // Of each world's edges, within its piece.
  std::vector<Meaning> meanings_;
  std::vector<bool> strong_;
};

}  // namespace lockstep
