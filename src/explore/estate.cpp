#include "explore/heritage.h"

namespace lockstep::exploration {
namespace {

class EstateMigrant : public Migrant {
 public:
  EstateMigrant(Estate& estate, const ir::Program& program, Invoker& invoker)
      : estate_(estate), program_(program), invoker_(invoker), last_id_(std::ssize(estate.debts)) {}

  std::string name() const override { return "in memory"; }
  std::optional<std::string> get(std::string_view key) override { return estate_.store.get(key); }
  void write(const Writes& writes) override { estate_.store.apply(writes); }
  void keep(const Pending& pending) override { estate_.debts[pending.id].pending = pending; }
  void settle(int64_t id) override { estate_.debts.erase(id); }

  std::vector<StoredEntry> entries(std::string_view prefix, std::string_view least,
                                   uint32_t /*limit*/) override {
    std::vector<StoredEntry> found;
    for (const auto& [key, value] : estate_.store.entries) {
      if (key >= least && key.starts_with(prefix)) found.push_back({key, value});
    }
    return found;
  }

  std::vector<Pending> pending(int64_t after, uint32_t /*limit*/) override {
    std::vector<Pending> found;
    for (const auto& [id, debt] : estate_.debts) {
      if (id > after) found.push_back(debt.pending);
    }
    return found;
  }

  Returned apply(ir::FunctionId rule, const std::string& arguments) override {
    Returned returned =
        invoker_.invoke({.function = rule, .arguments = arguments, .store = &estate_.store});
    if (returned.status != LOCKSTEP_DONE) return returned;
    write(returned.writes);
    for (const Act& act : returned.acts) start(act);
    return returned;
  }

 private:
  void start(const Act& act) {
    Pending made{.id = ++last_id_, .arguments = act.data};
    if (act.kind == LOCKSTEP_DISPATCH) {
      made.name = stored_name(program_, program_.commands[ir::CommandId{act.subject}]);
    } else if (act.kind == LOCKSTEP_SCHEDULE || act.kind == LOCKSTEP_UNSCHEDULE) {
      made.kind = Pending::Kind::deadline;
      made.name = full_name(program_, ir::FunctionId{act.subject});
      std::erase_if(estate_.debts, [&](const auto& entry) {
        const Pending& other = entry.second.pending;
        return other.kind == made.kind && other.name == made.name && other.arguments == act.data;
      });
    }
    if (act.kind == LOCKSTEP_DISPATCH || act.kind == LOCKSTEP_SCHEDULE) keep(made);
  }

  Estate& estate_;
  const ir::Program& program_;
  Invoker& invoker_;
  int64_t last_id_;
};

}  // namespace

Changes migrate_estate(Estate& estate, const StoreShape& from, const StoreShape& to,
                       const ir::Program& program, Invoker& invoker) {
  EstateMigrant store(estate, program, invoker);
  return migrate(store, from, to, program, invoker);
}

std::vector<uint32_t> CallCache::world_of(const Estate& estate, size_t words) {
  std::vector<uint32_t> world(words);
  const auto word = [&](uint32_t index) -> uint32_t& {
    if (index >= words) throw Outgrown();
    return world[index];
  };
  for (const auto& [key, value] : estate.store.entries) {
    if (Place* const place = stored(key)) word(place->index) = places.number_of(*place, value);
  }
  for (const auto& [id, debt] : estate.debts) {
    const Pending& pending = debt.pending;
    const bool is_command = pending.kind == Pending::Kind::command;
    Ending ending;
    note_act({.kind = is_command ? LOCKSTEP_DISPATCH : LOCKSTEP_SCHEDULE,
              .subject = inquiry_.heritage->subjects.at({pending.kind, pending.name}),
              .data = pending.arguments},
             ending);
    if (ending.orders.empty()) continue;
    const uint32_t place = ending.orders[0].place;
    if (debt.outcome) {
      ending.returned.value = *debt.outcome;
      note_outcome(*places[place].call, ending);
      if (ending.outcome_place == 0) continue;
      ++word(ending.outcome_place);
    }
    word(place) = is_command ? word(place) + (debt.outcome ? Tally::performed : Tally::waiting) : 1;
  }
  return world;
}

}  // namespace lockstep::exploration
