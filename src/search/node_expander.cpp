#include "search/node_expander.h"

#include <algorithm>
#include <array>

#include "search/answer_cache.h"

namespace lockstep {
namespace {

constexpr size_t max_fields = local_field(max_nodes);
constexpr size_t max_words = ((32 * max_fields) / 64) + 8;

// What a worker keeps from one batch to the next.
struct Worker {
  const PartSpace& space;
  MoveTables& tables;
  Machine& machine;
  AnswerCache world_answers;
  AnswerCache edge_answers;
  size_t world_check_count = 0;
};

// One batch of worlds. The inner loop of the whole checker, compiled for each usual key width
// (zero means any). `Rich` adds what most searches do not need: history, action properties, labels.
template <size_t Words, bool Native, bool Rich>
class Batch {
  using Bits = std::array<uint64_t, Words != 0 ? Words : max_words>;

 public:
  Batch(Worker& worker, KeyList& successors, Expansion& expansion)
      : worker_(worker),
        tables_(worker.tables),
        system_(worker.machine.system),
        successors_(successors),
        expansion_(expansion),
        slices_(worker.space.slices()),
        words_(worker.space.words()),
        nodes_(system_.model.nodes),
        reactions_(tables_.reactions.reader()),
        inboxes_(tables_.inboxes.reader()) {
    for (size_t field = 0; field < fields(); ++field) slots_[field] = tables_.slots(field);
  }

  void run(std::span<const uint64_t> keys) {
    make_room();
    for (const uint64_t* key = keys.data(); key != keys.data() + keys.size() && !urgent_;
         key += words()) {
      expand(key);
      if (Rich && expansion_.with_edges) expansion_.ends.push_back(expansion_.labels.size());
      ++index_;
    }
    claim();
    expansion_.transitions += transitions_;
  }

 private:
  size_t words() const { return Words != 0 ? Words : words_; }
  size_t fields() const { return local_field(nodes_); }

  void change(uint64_t* key, size_t field, PartId before, PartId after) const {
    change_field<Native>(slices_ + (field * words()), key, words(), before ^ after);
  }

  void expand(const uint64_t* key) {
    std::copy_n(key, words(), world_.data());
    for (size_t field = Rich ? 0 : 1; field < fields(); ++field) {
      ids_[field] = read_field<Native>(slices_ + (field * words()), key, words());
    }
    if (expansion_.checks && worker_.world_answers.find(ids_.data()) == nullptr) check_world();
    const PartId budget = ids_[budget_field];
    const auto* budgets = MoveTables::load<BudgetRow>(slots_[budget_field][budget]);
    if (budgets == nullptr) [[unlikely]]
      budgets = tables_.learn_budget(budget);

    moved_ = stillness_allowed_ = false;
    spend(budget);
    for (uint32_t node = 0; node < nodes_; ++node) {
      const Row<Offer>& offers = offers_of(node, Spend::nothing);
      blocked_[node] = offers.blocked;
      for (const CachedMove& move : own_moves(node).items())
        take(node, move, ids_[inbox_field(node)], offers.blocked);
      for (const Offer& offer : offers.items())
        take(node, reaction(node, offer.action), offer.inbox, offer.blocked);
    }
    if (!moved_ && expansion_.checks) check_quiescent();

    ask(*budgets->requests);
    if (Rich && !expansion_.with_faults) return;
    ask(*budgets->retries);
    for (const Spend kind : fault_spends) {
      const auto& after = budgets->after[static_cast<size_t>(kind)];
      if (!after) continue;
      spend(*after);
      for (uint32_t node = 0; node < nodes_; ++node) {
        for (const Offer& offer : offers_of(node, kind).items()) {
          take(node, reaction(node, offer.action), offer.inbox, offer.blocked);
        }
      }
    }
  }

  void ask(const Row<RequestOffer>& requests) {
    for (const auto& [action, node, budget] : requests.items()) {
      spend(budget);
      take(node, reaction(node, action), ids_[inbox_field(node)], blocked_[node]);
    }
  }

  // The moves that follow leave this budget.
  void spend(PartId budget) {
    std::copy_n(world_.data(), words(), base_.data());
    change(base_.data(), budget_field, ids_[budget_field], budget);
    budget_ = budget;
  }

  [[gnu::always_inline]] void take(uint32_t node, CachedMove move, PartId inbox, uint64_t blocked) {
    for (;; move = *move.sequel->next) {
      if (out_ == out_end_) [[unlikely]]
        make_room();
      Bits key;
      key[0] = base_[0];
      for (size_t word = 1; word < words(); ++word) key[word] = base_[word];
      if constexpr (Rich) {
        std::copy_n(ids_.data(), fields(), after());
        after()[budget_field] = budget_;
      }
      set(key, local_field(node), ids_[local_field(node)], move.local);
      set(key, inbox_field(node), ids_[inbox_field(node)], inbox);
      if (move.sequel == nullptr || follow(key, node, *move.sequel, inbox, blocked))
        emit(key, node, move.duty);
      if (move.sequel == nullptr || move.sequel->next == nullptr) [[likely]]
        return;
    }
  }

  void set(Bits& key, size_t field, PartId before, PartId id) {
    change(key.data(), field, before, id);
    if constexpr (Rich) after()[field] = id;
  }

  // Returns whether the move arrives anywhere.
  [[gnu::always_inline]] bool follow(Bits& key, uint32_t node, const Sequel& sequel, PartId inbox,
                                     uint64_t blocked) {
    if (sequel.failure && !report(*sequel.failure)) [[unlikely]]
      return false;
    for (const auto [to, mail] : sequel.deliveries()) {
      if ((blocked >> to & 1) != 0) continue;
      const PartId before = to == node ? inbox : ids_[inbox_field(to)];
      const PartId* const known = inboxes_.find(static_cast<uint32_t>(mail), before);
      const PartId next = known != nullptr ? *known : learn_mail(mail, before);
      if (next == MoveTables::overflowed) [[unlikely]]
        return report({});
      set(key, inbox_field(to), before, next);
    }
    if (Rich && sequel.observation != ObservationId::none && !urgent_) {
      const PartId before = ids_[history_field];
      const auto* const known =
          tables_.histories.reader().find(static_cast<uint32_t>(sequel.observation), before);
      const CachedHistory next =
          known != nullptr ? *known
                           : tables_.learn_history(worker_.machine, sequel.observation, before);
      if (next.failure && !report(*next.failure)) return false;
      set(key, history_field, before, next.history);
    }
    return true;
  }

  [[gnu::always_inline]] void emit(const Bits& key, uint32_t node, DutyId duty) {
    ++transitions_;
    std::copy_n(key.data(), words(), out_);
    bool keep = !same_key(key.data(), world_.data(), words());
    bool changes = keep;
    if constexpr (Rich) {
      if (system_.has_history)
        changes = !std::equal(after() + 1, after() + fields(), ids_.data() + 1);
      if (changes && expansion_.checks && !system_.edge_checks.empty()) check_edge(node);
      if (expansion_.with_edges) expansion_.labels.push_back(Label::of(duty, changes));
      keep |= expansion_.with_edges;
    }
    moved_ |= changes;
    out_ += keep ? words() : 0;
  }

  const Row<Offer>& offers_of(uint32_t node, Spend kind) {
    const PartId inbox = ids_[inbox_field(node)];
    const auto* row = MoveTables::load<Row<Offer>>(
        slots_[inbox_field(node)][MoveTables::inbox_slot(inbox, kind)]);
    return *(row != nullptr ? row : tables_.learn_offers(node, inbox, kind));
  }

  const Row<CachedMove>& own_moves(uint32_t node) {
    static constexpr Row<CachedMove> none;
    const PartId local = ids_[local_field(node)];
    const auto* row = MoveTables::load<Row<CachedMove>>(slots_[local_field(node)][local]);
    if (row != nullptr) [[likely]]
      return *row;
    return urgent_ ? none : *tables_.learn_own(worker_.machine, node, local);
  }

  CachedMove reaction(uint32_t node, ActionId action) {
    const PartId local = ids_[local_field(node)];
    const CachedMove* const known = reactions_.find(static_cast<uint32_t>(action), local);
    return known != nullptr ? *known : learn_reaction(action, local);
  }

  [[gnu::noinline, gnu::cold]] CachedMove learn_reaction(ActionId action, PartId local) {
    if (urgent_) return {local};
    const CachedMove move = tables_.learn_reaction(worker_.machine, action, local);
    reactions_ = tables_.reactions.reader();
    return move;
  }

  [[gnu::noinline, gnu::cold]] PartId learn_mail(MailId mail, PartId inbox) {
    const PartId next = tables_.learn_mail(mail, inbox);
    inboxes_ = tables_.inboxes.reader();
    return next;
  }

  // Returns whether the move arrives all the same, as it does when a property objects to it.
  [[gnu::noinline, gnu::cold]] bool report(Rank rank) {
    if (!urgent_) expansion_.findings.push_back({index_, rank});
    urgent_ |= rank.urgent;
    moved_ |= rank.stage == Rank::Stage::core || rank.stage == Rank::Stage::limit;
    return rank.stage == Rank::Stage::edge;
  }

  // Asks, and remembers a pass.
  bool passes(AnswerCache* cache, std::span<const Check> checks, const PartId* next = nullptr) {
    if (urgent_) return false;
    Judge& judge = worker_.machine.judge;
    const auto failure = judge.check(checks, ids_.data(), next);
    if (failure) report(failure->rank);
    if (!failure && cache != nullptr) cache->store(ids_.data(), judge.parts_read(), 0);
    return !failure;
  }

  [[gnu::noinline]] void check_world() { passes(&worker_.world_answers, system_.world_checks); }

  [[gnu::noinline]] void check_quiescent() {
    expansion_.saw_quiescence = true;
    passes(nullptr, system_.quiescence_checks);
  }

  // Most moves change nothing that the action properties read. One such move answers for all.
  void check_edge(uint32_t node) {
    expansion_.saw_change = true;
    AnswerCache& cache = worker_.edge_answers;
    const auto noticed = [&] {
      return cache.notices(node, ids_[local_field(node)], after()[local_field(node)]);
    };
    if (stillness_allowed_ && !noticed()) return;
    const bool passed =
        cache.find(ids_.data()) != nullptr || passes(&cache, system_.edge_checks, after());
    stillness_allowed_ |= passed && !noticed();
  }

  PartId* after() { return ids_.data() + fields(); }

  void claim() {
    if (out_ != nullptr) successors_.resize((out_ - successors_.data()) / words());
  }

  [[gnu::noinline]] void make_room() {
    constexpr size_t keys = 2048;
    claim();
    out_ = successors_.make_room(keys);
    out_end_ = out_ + (keys * words());
  }

  Worker& worker_;
  MoveTables& tables_;
  const System& system_;
  KeyList& successors_;
  Expansion& expansion_;
  const PartSpace::Slice* slices_;
  uint32_t words_;
  uint32_t nodes_;
  PairMap<CachedMove>::Reader reactions_;
  PairMap<PartId>::Reader inboxes_;
  uint64_t* out_ = nullptr;
  uint64_t* out_end_ = nullptr;
  uint32_t transitions_ = 0;
  bool urgent_ = false;

  // Of the world being expanded.
  uint32_t index_ = 0;
  bool moved_ = false;
  bool stillness_allowed_ = false;
  PartId budget_ = 0;
  Bits world_;
  Bits base_;
  std::array<PartId, 2 * max_fields> ids_ = {};  // Its own, then those of the successor.
  std::array<uint64_t, max_nodes> blocked_;
  std::array<MoveTables::Slot*, max_fields> slots_;
};

class NodeExpander : public Expander {
 public:
  NodeExpander(const PartSpace& space, MoveTables& tables, Machine& machine, bool native)
      : worker_{space, tables, machine, {machine.system.parts, 1}, {machine.system.parts, 2}},
        answers_(machine.system.parts, 1),
        native_(native) {}

  void expand(std::span<const uint64_t> keys, KeyList& successors, Expansion& expansion) override {
    const System& system = worker_.machine.system;
    if (std::exchange(worker_.world_check_count, system.world_checks.size()) !=
        system.world_checks.size()) {
      worker_.world_answers.forget();
    }
    if (system.has_history || expansion.with_edges ||
        (expansion.checks && !system.edge_checks.empty())) {
      run<true>(keys, successors, expansion);
    } else {
      run<false>(keys, successors, expansion);
    }
  }

  void evaluate(std::span<const uint64_t> keys, std::span<const Check> checks, uint64_t* answers,
                std::vector<Finding>& findings) override {
    if (!std::ranges::equal(checks, evaluated_)) answers_.forget();
    evaluated_.assign(checks.begin(), checks.end());
    Judge& judge = worker_.machine.judge;
    const size_t words = worker_.space.words();
    World ids = worker_.machine.system.unstarted_world();
    const auto read = native_ ? read_fields<true> : read_fields<false>;
    for (uint32_t index = 0; index < keys.size() / words; ++index) {
      read(worker_.space.slices(), keys.subspan(index * words, words), ids);
      if (const uint64_t* known = answers_.find(ids.data())) {
        answers[index] = *known;
      } else if (const auto failure = judge.evaluate(checks, ids.data(), answers[index])) {
        findings.push_back({index, failure->rank});
        if (failure->rank.urgent) return;
      } else {
        answers_.store(ids.data(), judge.parts_read(), answers[index]);
      }
    }
  }

 private:
  template <bool Native>
  static void read_fields(const PartSpace::Slice* slices, Key key, World& ids) {
    for (size_t field = 0; field < ids.size(); ++field) {
      ids[field] = read_field<Native>(slices + (field * key.size()), key.data(), key.size());
    }
  }

  template <bool Rich>
  void run(std::span<const uint64_t> keys, KeyList& successors, Expansion& expansion) {
    if (!native_) return Batch<0, false, Rich>(worker_, successors, expansion).run(keys);
    switch (worker_.space.words()) {
      case 1: return Batch<1, true, Rich>(worker_, successors, expansion).run(keys);
      case 2: return Batch<2, true, Rich>(worker_, successors, expansion).run(keys);
      case 3: return Batch<3, true, Rich>(worker_, successors, expansion).run(keys);
      default: return Batch<0, true, Rich>(worker_, successors, expansion).run(keys);
    }
  }

  Worker worker_;
  AnswerCache answers_;
  std::vector<Check> evaluated_;
  bool native_;
};

}  // namespace

std::unique_ptr<Expander> make_node_expander(const PartSpace& space, MoveTables& tables,
                                             Machine& machine, bool native) {
  return std::make_unique<NodeExpander>(space, tables, machine, native);
}

}  // namespace lockstep
