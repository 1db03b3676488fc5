#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "search/move_tables.h"
#include "search/part_space.h"

namespace lockstep {

// Mail to another node, which is the one thing about a move that its site cannot settle.
struct Post {
  uint32_t place = 0;  // The move's index times `max_nodes`, plus the addressee.
  MailId mail = MailId::none;
};

// What only properties and liveness need to know of a move.
struct MoveDetail {
  PartId local = 0;
  DutyId duty = {};
  ObservationId observation = ObservationId::none;
  bool progress = false;
};

// Every move of one node, given its local part, its inbox and the budgets. In memory it is followed
// by what each move does to a key (by exclusive or), then the posts, then the details if any.
struct alignas(8) Site {
  PartId local = 0;
  PartId inbox = 0;
  PartId budget = 0;
  uint8_t node = max_nodes;
  bool surely_moves = false;  // No world with this site is quiescent.
  bool fails = false;
  uint32_t moves = 0;
  uint32_t posts = 0;
  uint32_t transitions = 0;  // The moves, and those left out because they change nothing.
  Rank failure;

  const uint64_t* changes() const { return reinterpret_cast<const uint64_t*>(this + 1); }
  const Post* first_post(size_t words) const {
    return reinterpret_cast<const Post*>(changes() + (moves * words));
  }
  const MoveDetail* details(size_t words) const {
    return reinterpret_cast<const MoveDetail*>(first_post(words) + posts);
  }
};

// One worker's recent sites. Neighbours in a level differ in one or two nodes, so on the benchmark
// protocols over nine sites in ten are here, and expanding a node is then a copy with no branch on
// what it holds. When the arena is full, all of it is dropped.
class Sites {
 public:
  // This many words past any site's changes or posts can be read.
  static constexpr size_t slack_words = 32;

  // What the sites are made for. They hold bits of keys, so a change in the layout ends them too.
  struct Purpose {
    uint32_t key_bits = 0;
    bool details = false;
    bool with_edges = false;
    bool with_faults = false;
    bool operator==(const Purpose&) const = default;
  };

  Sites(const PartSpace& space, MoveTables& tables, Machine& machine, bool native);

  // Ends every site if they are too many, or were made for something else.
  void prepare(const Purpose& purpose);

  // A site is named by its offset in the arena, which lasts until `prepare`.
  const Site& at(uint32_t offset) const {
    return *reinterpret_cast<const Site*>(arena_.data() + offset);
  }

  struct Totals {
    size_t moves = 0;
    size_t posts = 0;
    size_t transitions = 0;
  };

  // Writes the offset of each node's site, for each world in `ids`, and reports the sites that
  // fail. It stops at an urgent failure. It may move the arena.
  Totals find(std::span<const PartId> ids, uint32_t* offsets,
              const std::function<void(size_t world, Rank)>& report);

 private:
  struct Miss {
    uint32_t world;
    uint32_t node;
  };

  static constexpr uint32_t slot_bits = 18;
  static constexpr size_t arena_words = size_t{1} << 21;

  uint32_t* slot_of(const PartId* ids, uint32_t node) const;
  uint32_t make(uint32_t node, PartId local, PartId inbox, PartId budget);
  void add_offers(std::span<const Offer> offers, PartId budget, bool progress);
  void add_interruptions();
  void add_requests(const Row<RequestOffer>& requests, uint64_t blocked);
  void add_reactions(CachedMove move, const Offer& offer, PartId budget, bool progress);
  void add_move(const CachedMove& move, const Offer& offer, PartId budget, bool progress);
  void fail(Rank rank, bool progress);
  void change(size_t field, PartId before, PartId after);
  template <class T>
  void append(std::span<const T> items);

  const PartSpace& space_;
  MoveTables& tables_;
  Machine& machine_;
  bool native_;
  uint64_t hash_factor_;
  Purpose purpose_;
  PagedVector<uint32_t> slots_;
  std::vector<uint32_t*> filled_;  // The first slots that were.
  PagedVector<uint64_t> arena_;
  size_t used_ = 0;
  std::vector<Miss> misses_;

  // Of the site being made.
  Site site_;
  std::vector<uint64_t> changes_;
  std::vector<Post> posts_;
  std::vector<MoveDetail> details_;
};

}  // namespace lockstep
