#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <span>
#include <vector>

#include "search/termination.h"
#include "search/tuning.h"
#include "store/pair_map.h"
#include "world/machine.h"

namespace lockstep {

struct Sequel;

// A reaction, as the search needs it.
struct CachedMove {
  PartId local = 0;
  DutyId duty = {};
  const Sequel* sequel = nullptr;
};

struct Delivery {
  uint32_t to = 0;
  MailId mail = MailId::none;
};

// The rest of a reaction. Its deliveries follow it in memory.
struct Sequel {
  const CachedMove* next = nullptr;  // Another reaction to the same action.
  ObservationId observation = ObservationId::none;
  uint32_t delivery_count = 0;
  std::optional<Rank> failure;

  std::span<const Delivery> deliveries() const {
    return {reinterpret_cast<const Delivery*>(this + 1), delivery_count};
  }
};

// A list whose items follow it in memory.
template <class T>
struct Row {
  uint64_t count = 0;
  uint64_t blocked = 0;  // In the rows of an inbox, its blocked_peers.

  std::span<const T> items() const { return {reinterpret_cast<const T*>(this + 1), count}; }
};

struct BudgetRow {
  std::array<std::optional<PartId>, 4> after;  // By Spend.
  const Row<RequestOffer>* requests = nullptr;
  const Row<RequestOffer>* retries = nullptr;
};

struct CachedHistory {
  PartId history = 0;
  std::optional<Rank> failure;
};

// The answers that the rules of the world have given, by the ids of the parts that they read. A
// world is a combination of few parts, so nearly every successor comes from here with no lock, no
// allocation and no call of the core. All workers share the tables: one that misses asks its own
// Machine and publishes the answer. Two may miss at once, and then agree.
class MoveTables {
 public:
  static constexpr PartId overflowed = 0xffffffff;

  MoveTables(System& system, const Tuning& tuning);

  // No worker may be running during these two.
  void make_room(size_t field, size_t ids);
  void tidy();

  const BudgetRow& budget(PartId budget) {
    const auto* row = load<BudgetRow>(budget_field, budget);
    return row != nullptr ? *row : learn_budget(budget);
  }

  const Row<CachedMove>& own_moves(Machine& machine, uint32_t node, PartId local) {
    const auto* row = load<Row<CachedMove>>(local_field(node), local);
    return row != nullptr ? *row : learn_own(machine, node, local);
  }

  const Row<Offer>& offers(uint32_t node, PartId inbox, Spend spend) {
    const auto* row = load<Row<Offer>>(inbox_field(node), inbox_slot(inbox, spend));
    return row != nullptr ? *row : learn_offers(node, inbox, spend);
  }

  CachedMove reaction(Machine& machine, ActionId action, PartId local) {
    return reactions_.find_or_add(static_cast<uint32_t>(action), local,
                                  [&] { return condense(machine, action, local); });
  }

  // For the workers' own caches in front of these tables.
  uint64_t hash_factor() const { return tuning_.constant_hash ? 0 : golden_ratio; }

  PartId inbox_after(MailId mail, PartId inbox);  // Or `overflowed`.
  CachedHistory history_after(Machine& machine, ObservationId observation, PartId history);

  PairMap<PartId> inboxes;  // By mail and inbox.
  Termination termination;

 private:
  // Each field has slots by id, which are null until a `learn` fills them: a BudgetRow, a
  // Row<CachedMove> of a local part's own moves, or a Row<Offer> for each Spend of an inbox.
  using Slot = const void*;

  static size_t inbox_slot(PartId inbox, Spend spend) {
    return (size_t{4} * inbox) + static_cast<size_t>(spend);
  }

  template <class T>
  const T* load(size_t field, size_t index) {
    return static_cast<const T*>(
        std::atomic_ref(slots_[field][index]).load(std::memory_order_acquire));
  }

  const BudgetRow& learn_budget(PartId budget);
  const Row<CachedMove>& learn_own(Machine& machine, uint32_t node, PartId local);
  const Row<Offer>& learn_offers(uint32_t node, PartId inbox, Spend spend);
  CachedMove condense(Machine& machine, ActionId action, PartId local);
  const Sequel* sequel_of(const Sequel& sequel, std::span<const MailId> mail);
  template <class Head, class Item = char>
  const Head* keep(const Head& head, std::span<const Item> items = {});
  template <class T>
  const T& publish(size_t field, size_t index, const T* row);

  PairMap<CachedMove> reactions_;     // By action and local part.
  PairMap<CachedHistory> histories_;  // By observation and history.
  System& system_;
  const Tuning& tuning_;
  std::vector<std::vector<Slot>> slots_;
  std::unique_ptr<Interner> sequels_;  // Shared by content, so that few are ever in the cache.
  std::mutex arena_mutex_;
  std::pmr::monotonic_buffer_resource arena_;
  size_t arena_bytes_ = 0;
};

}  // namespace lockstep
