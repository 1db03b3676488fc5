#include "search/sites.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace lockstep {
namespace {

// Of one node in one world, so that a Post can name each.
constexpr size_t max_moves = size_t{1} << 20;

}  // namespace

Sites::Sites(const PartSpace& space, MoveTables& tables, Machine& machine, bool native)
    : space_(space),
      tables_(tables),
      machine_(machine),
      native_(native),
      slots_(size_t{1} << slot_bits) {}

void Sites::prepare(const Purpose& purpose) {
  if (std::exchange(purpose_, purpose) == purpose && used_ < arena_words) return;
  // Visiting the sites is quicker than wiping the slots while they are few, as in a small model.
  if (used_ > slots_.size() / 4) {
    std::fill_n(slots_.data(), slots_.size(), 0);
  } else {
    for (uint32_t* const used : filled_) *used = 0;
  }
  filled_.clear();
  // Empty slots lead to a site of no node.
  used_ = 0;
  site_ = {};
  append(std::span<const Site>(&site_, 1));
}

template <class T>
void Sites::append(std::span<const T> items) {
  static_assert(sizeof(T) % sizeof(uint64_t) == 0);
  const size_t words = items.size_bytes() / sizeof(uint64_t);
  arena_.resize(used_ + words + slack_words);
  std::uninitialized_copy(items.begin(), items.end(), reinterpret_cast<T*>(&arena_[used_]));
  used_ += words;
}

uint32_t Sites::make(uint32_t node, PartId local, PartId inbox, PartId budget) {
  site_ = {local, inbox, budget, static_cast<uint8_t>(node)};
  changes_.clear();
  posts_.clear();
  details_.clear();

  const Row<Offer>& arrivals = tables_.offers(node, inbox, Spend::nothing);
  for (const CachedMove& move : tables_.own_moves(machine_, node, local).items()) {
    add_reactions(move, {ActionId::none, inbox, arrivals.blocked}, budget, true);
  }
  add_offers(arrivals.items(), budget, true);
  const BudgetRow& budgets = tables_.budget(budget);
  add_requests(*budgets.requests, arrivals.blocked);
  if (purpose_.with_faults) {
    add_requests(*budgets.retries, arrivals.blocked);
    for (const Spend spend : fault_spends) {
      const auto& after = budgets.after.at(static_cast<size_t>(spend));
      if (after) add_offers(tables_.offers(node, inbox, spend).items(), *after, false);
    }
  }

  const size_t offset = used_;
  if (offset > UINT32_MAX) throw Exhausted("some worlds have too many moves to hold");
  site_.posts = posts_.size();
  append(std::span<const Site>(&site_, 1));
  append<uint64_t>(changes_);
  append<Post>(posts_);
  append<MoveDetail>(details_);
  uint32_t& place = slot(slot_of(node, local, inbox, budget));
  if (offset <= slots_.size() / 4) filled_.push_back(&place);
  return place = offset;
}

void Sites::add_offers(std::span<const Offer> offers, PartId budget, bool progress) {
  for (const Offer& offer : offers) {
    if (site_.failure.urgent) return;
    add_reactions(tables_.reaction(machine_, offer.action, site_.local), offer, budget, progress);
  }
}

void Sites::add_requests(const Row<RequestOffer>& requests, uint64_t blocked) {
  for (const auto& [action, node, budget] : requests.items()) {
    const Offer offer = {action, site_.inbox, blocked};
    if (node == site_.node) add_offers({&offer, 1}, budget, false);
  }
}

void Sites::add_reactions(CachedMove move, const Offer& offer, PartId budget, bool progress) {
  for (;; move = *move.sequel->next) {
    const auto& failure = move.sequel->failure;
    if (failure) fail(*failure, progress);
    // A move that a property objects to arrives all the same, where an earlier property may object.
    if (!failure || failure->stage == Rank::Stage::edge) add_move(move, offer, budget, progress);
    if (move.sequel->next == nullptr) return;
  }
}

void Sites::add_move(const CachedMove& move, const Offer& offer, PartId budget, bool progress) {
  if (site_.moves == max_moves) throw Exhausted("a node has over a million moves in one world");
  const size_t first_post = posts_.size();
  PartId inbox = offer.inbox;
  for (const auto [to, mail] : move.sequel->deliveries()) {
    if ((offer.blocked >> to & 1) != 0) continue;
    if (to != site_.node) {
      posts_.push_back({(site_.moves * max_nodes) + to, mail});
    } else if ((inbox = tables_.inbox_after(mail, inbox)) == MoveTables::overflowed) {
      posts_.resize(first_post);
      fail({}, progress);
      return;
    }
  }
  ++site_.transitions;
  const bool changes = move.local != site_.local || inbox != site_.inbox || budget != site_.budget;
  site_.surely_moves |= progress && changes;
  const ObservationId observation = move.sequel->observation;
  if (!changes && !purpose_.with_edges && posts_.size() == first_post &&
      observation == ObservationId::none) {
    return;
  }

  ++site_.moves;
  for (size_t word = 0; word < space_.words(); ++word) changes_.push_back(0);
  change(local_field(site_.node), site_.local, move.local);
  change(inbox_field(site_.node), site_.inbox, inbox);
  change(budget_field, site_.budget, budget);
  if (purpose_.details) details_.push_back({move.local, move.duty, observation, progress});
}

void Sites::fail(Rank rank, bool progress) {
  site_.surely_moves |= progress && rank.stage != Rank::Stage::edge;
  if (!site_.failure.urgent && (!site_.fails || rank.urgent || rank < site_.failure)) {
    site_.failure = rank;
  }
  site_.fails = true;
}

void Sites::change(size_t field, PartId before, PartId after) {
  const size_t words = space_.words();
  const PartSpace::Slice* const slices = space_.slices() + (field * words);
  uint64_t* const key = &changes_[changes_.size() - words];
  if (native_) {
    change_field<true>(slices, key, words, before ^ after);
  } else {
    change_field<false>(slices, key, words, before ^ after);
  }
}

}  // namespace lockstep
