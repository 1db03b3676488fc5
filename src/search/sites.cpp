#include "search/sites.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace lockstep {
namespace {

// Of one node in one world, so that a Post can name each.
constexpr size_t max_moves = size_t{1} << 20;

bool is_site(const Site& site, const PartId* ids, uint32_t node) {
  return ((site.local ^ ids[local_field(node)]) | (site.inbox ^ ids[inbox_field(node)]) |
          (site.budget ^ ids[budget_field]) | (site.node ^ node)) == 0;
}

}  // namespace

Sites::Sites(const PartSpace& space, MoveTables& tables, Machine& machine, bool native)
    : space_(space),
      tables_(tables),
      machine_(machine),
      native_(native),
      hash_factor_(tables.hash_factor()),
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

uint32_t* Sites::slot_of(const PartId* ids, uint32_t node) const {
  const uint64_t parts = (uint64_t{ids[inbox_field(node)]} << 32) | ids[local_field(node)];
  const uint64_t rest = (uint64_t{ids[budget_field]} << 8) | node;
  return &slots_[((parts + (rest * 0xd6e8feb86659fd93)) * hash_factor_) >> (64 - slot_bits)];
}

// Each pass starts the fetches that the next one needs.
Sites::Totals Sites::find(std::span<const PartId> ids, uint32_t* offsets,
                          const std::function<void(size_t, Rank)>& report) {
  const uint32_t nodes = machine_.system.model.nodes;
  const size_t fields = local_field(nodes);
  const auto for_sites = [&](const auto& visit) {
    uint32_t* offset = offsets;
    uint32_t world = 0;
    for (size_t first = 0; first < ids.size(); first += fields, ++world) {
      for (uint32_t node = 0; node < nodes; ++node) {
        visit(&ids[first], Miss{world, node}, *offset++);
      }
    }
  };
  for_sites([&](const PartId* own, Miss who, uint32_t& offset) {
    offset = slot_of(own, who.node) - slots_.data();
    __builtin_prefetch(&slots_[offset]);
  });
  const size_t count = ids.size() / fields * nodes;
  for (uint32_t& offset : std::span(offsets, count)) {
    offset = slots_[offset];
    __builtin_prefetch(&at(offset));
    __builtin_prefetch(&at(offset) + 2);
  }
  misses_.resize(std::max(misses_.size(), count));
  Miss* end = misses_.data();
  for_sites([&](const PartId* own, Miss who, const uint32_t& offset) {
    *end = who;
    end += size_t{!is_site(at(offset), own, who.node)} | size_t{at(offset).fails};
  });

  const std::span misses(misses_.data(), end);
  for (const auto [world, node] : misses) {
    const PartId* const own = &ids[world * fields];
    uint32_t& slot = *slot_of(own, node);
    if (!is_site(at(slot), own, node)) {
      if (used_ <= slots_.size() / 4) filled_.push_back(&slot);
      slot = make(node, own[local_field(node)], own[inbox_field(node)], own[budget_field]);
    }
    const Site& site = at(offsets[(world * nodes) + node] = slot);
    if (site.fails) report(world, site.failure);
    if (site.failure.urgent) return {};
  }

  Totals totals;
  for (const uint32_t offset : std::span(offsets, count)) {
    totals.moves += at(offset).moves;
    totals.posts += at(offset).posts;
    totals.transitions += at(offset).transitions;
  }
  if (totals.moves >= UINT32_MAX / max_nodes) {
    throw Exhausted("some worlds have too many moves to hold");
  }
  return totals;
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
    if (machine_.system.writes_at_once) add_interruptions();
  }

  const size_t offset = used_;
  if (offset > UINT32_MAX) throw Exhausted("some worlds have too many moves to hold");
  site_.posts = posts_.size();
  append(std::span<const Site>(&site_, 1));
  append<uint64_t>(changes_);
  append<Post>(posts_);
  append<MoveDetail>(details_);
  return offset;
}

void Sites::add_offers(std::span<const Offer> offers, PartId budget, bool progress) {
  for (const Offer& offer : offers) {
    if (site_.failure.urgent) return;
    add_reactions(tables_.reaction(machine_, offer.action, site_.local), offer, budget, progress);
  }
}

void Sites::add_interruptions() {
  for (const auto& [offer, budget] :
       machine_.cached_rules.interruptions(site_.node, site_.local, site_.inbox, site_.budget)) {
    if (site_.failure.urgent) return;
    const CachedMove move = tables_.reaction(machine_, offer.action, site_.local);
    if (move.sequel != nullptr) add_reactions(move, offer, budget, false);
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
