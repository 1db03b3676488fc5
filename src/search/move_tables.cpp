#include "search/move_tables.h"

#include <algorithm>
#include <cstring>
#include <ranges>

namespace lockstep {

MoveTables::MoveTables(System& system, const Tuning& tuning)
    : inboxes(tuning.constant_hash),
      termination(system),
      reactions_(tuning.constant_hash),
      histories_(tuning.constant_hash),
      system_(system),
      tuning_(tuning),
      slots_(system.parts.field_count()),
      sequels_(std::make_unique<Interner>(alignof(Sequel), tuning.constant_hash)) {
  for (size_t field = 0; field < slots_.size(); ++field) make_room(field, 1);
}

void MoveTables::make_room(size_t field, size_t ids) {
  if (field == history_field || !system_.model.has_nodes()) return;
  const bool is_inbox = field > budget_field && field % 2 == inbox_field(0) % 2;
  slots_[field].resize(is_inbox ? inbox_slot(ids, Spend::nothing) : ids);
}

// Tables this large mean that steps rarely repeat, and then old answers are not worth their memory.
void MoveTables::tidy() {
  reactions_.collect();
  inboxes.collect();
  histories_.collect();
  const size_t bytes = reactions_.bytes() + inboxes.bytes() + histories_.bytes() + arena_bytes_ +
                       (size_t{64} * sequels_->size());
  if (bytes <= tuning_.cache_bytes) return;
  reactions_.clear();
  inboxes.clear();
  histories_.clear();
  for (auto& slots : slots_) std::ranges::fill(slots, nullptr);
  sequels_ = std::make_unique<Interner>(alignof(Sequel), tuning_.constant_hash);
  arena_.release();
  arena_bytes_ = 0;
  system_.step_cache.clear();
}

template <class Head, class Item>
const Head* MoveTables::keep(const Head& head, std::span<const Item> items) {
  const std::lock_guard lock(arena_mutex_);
  const size_t bytes = sizeof head + items.size_bytes();
  arena_bytes_ += bytes;
  Head* const copy = std::construct_at(static_cast<Head*>(arena_.allocate(bytes, 8)), head);
  std::uninitialized_copy(items.begin(), items.end(), reinterpret_cast<Item*>(copy + 1));
  return copy;
}

template <class T>
const T& MoveTables::publish(size_t field, size_t index, const T* row) {
  std::atomic_ref(slots_[field][index]).store(row, std::memory_order_release);
  return *row;
}

const BudgetRow& MoveTables::learn_budget(PartId budget) {
  const auto requests = [&](bool retries) {
    const auto offers = request_offers(system_, budget, retries);
    return keep(Row<RequestOffer>{offers.size()}, std::span(offers));
  };
  BudgetRow row = {.requests = requests(false), .retries = requests(true)};
  for (const Spend spend : fault_spends) {
    row.after.at(static_cast<size_t>(spend)) = budget_after(system_, budget, spend);
  }
  return publish(budget_field, budget, keep(row));
}

const Row<CachedMove>& MoveTables::learn_own(Machine& machine, uint32_t node, PartId local) {
  std::vector<CachedMove> moves;
  for (const ActionId action : machine.cached_rules.own_actions(node, local)) {
    moves.push_back(condense(machine, action, local));
    const Sequel* const sequel = moves.back().sequel;
    if (sequel->failure && sequel->failure->urgent) break;
  }
  return publish(local_field(node), local,
                 keep(Row<CachedMove>{moves.size()}, std::span<const CachedMove>(moves)));
}

const Row<Offer>& MoveTables::learn_offers(uint32_t node, PartId inbox, Spend spend) {
  const auto offers = inbox_offers(system_, node, inbox, spend);
  return publish(
      inbox_field(node), inbox_slot(inbox, spend),
      keep(Row<Offer>{offers.size(), blocked_peers(system_, node, inbox)}, std::span(offers)));
}

PartId MoveTables::inbox_after(MailId mail, PartId inbox) {
  return inboxes.find_or_add(static_cast<uint32_t>(mail), inbox,
                             [&] { return receive(system_, mail, inbox).value_or(overflowed); });
}

CachedHistory MoveTables::history_after(Machine& machine, ObservationId observation,
                                        PartId history) {
  return histories_.find_or_add(static_cast<uint32_t>(observation), history, [&] {
    const Observed observed = machine.observers.observe(history, observation);
    return CachedHistory{observed.history, rank_of(observed.failure)};
  });
}

CachedMove MoveTables::condense(Machine& machine, ActionId action, PartId local) {
  const std::vector<Reaction> all = machine.cached_rules.react(action, local);
  std::vector<Sequel> sequels;
  for (const Reaction& reaction : all) {
    termination.note(action, local, reaction);
    Sequel& sequel =
        sequels.emplace_back(nullptr, reaction.observation, 0, rank_of(reaction.failure));
    // With no history, what a property makes of a step is the same in every world.
    if (!system_.has_history && !sequel.failure) {
      sequel.failure =
          rank_of(machine.observers.observe(0, std::exchange(sequel.observation, {})).failure);
    }
    if (sequel.failure && sequel.failure->urgent) break;
  }
  CachedMove move;
  for (size_t index = sequels.size(); index-- > 0;) {
    if (index + 1 < sequels.size()) sequels[index].next = keep(move);
    move = {all[index].local, all[index].duty, sequel_of(sequels[index], all[index].mail)};
  }
  return move;
}

const Sequel* MoveTables::sequel_of(const Sequel& sequel, std::span<const MailId> mail) {
  if (mail.empty() && sequel.next == nullptr && sequel.observation == ObservationId::none &&
      !sequel.failure) {
    static constexpr Sequel nothing_more;
    return &nothing_more;
  }
  // Built over zeros, field by field, so that equal sequels have equal padding.
  alignas(Sequel) std::array<char, sizeof(Sequel) + (max_nodes * sizeof(Delivery))> bytes = {};
  auto* const head = reinterpret_cast<Sequel*>(bytes.data());
  head->next = sequel.next;
  head->observation = sequel.observation;
  head->delivery_count = mail.size();
  if (sequel.failure) head->failure = sequel.failure;
  auto* delivery = reinterpret_cast<Delivery*>(head + 1);
  for (const MailId id : mail) *delivery++ = {system_.parts.mail[id].to, id};
  const uint32_t id = sequels_->intern({bytes.data(), reinterpret_cast<char*>(delivery)});
  return reinterpret_cast<const Sequel*>(sequels_->get(id).data());
}

}  // namespace lockstep
