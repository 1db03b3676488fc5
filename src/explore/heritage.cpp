#include "explore/heritage.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "ir/rules.h"
#include "runtime/conversion.h"

namespace lockstep::exploration {
namespace {

// Each is kept in memory as a store of its own.
constexpr uint64_t most_old_worlds = 500'000;

template <class Items>
auto named_in(const Items& items, const std::string& name) {
  const auto found =
      std::ranges::find_if(items, [&](const auto& item) { return item.name == name; });
  return found == items.end() ? nullptr : &*found;
}

// Parts are not told apart, since fields may have moved or become optional.
void gather_constants(const Flow& flow, const Spread& spread, Kinship& all) {
  const Kinship& kinship = flow.kinships[spread.kinship];
  all.compared.insert(kinship.compared.begin(), kinship.compared.end());
  all.lengths.insert(kinship.lengths.begin(), kinship.lengths.end());
  all.texts.insert(kinship.texts.begin(), kinship.texts.end());
  all.is_paired |= kinship.is_paired;
  for (const Spread& part : spread.parts) gather_constants(flow, part, all);
}

void gather_limits(const ir::Types& types, ir::TypeId id, std::set<ir::Integer>& limits) {
  if (id <= ir::TypeId::text) return;
  const ir::Type& type = types[id];
  if (type.kind == ir::Type::Kind::integer) limits.insert({type.least, type.most});
  gather_limits(types, type.key, limits);
  gather_limits(types, type.element, limits);
  for (const ir::Field& field : type.fields) gather_limits(types, field.type, limits);
  for (const ir::Case& each : type.cases) {
    for (const ir::Field& field : each.fields) gather_limits(types, field.type, limits);
  }
}

void lend_constants(Flow& flow, const Spread& spread, const Kinship& all) {
  Kinship& kinship = flow.kinships[spread.kinship];
  kinship.compared.insert(all.compared.begin(), all.compared.end());
  kinship.lengths.insert(all.lengths.begin(), all.lengths.end());
  kinship.is_paired |= all.is_paired;
  if (!kinship.is_id) kinship.texts.insert(all.texts.begin(), all.texts.end());
  for (const Spread& part : spread.parts) lend_constants(flow, part, all);
}

// The old program tries the constants that the new one tests the same data against, and the limits
// of its new types.
Flow flow_of_earlier(const Inquiry& inquiry, const ir::Program& earlier) {
  Flow old = analyse_flow(earlier, {}, true);
  const ir::Program& program = inquiry.program;
  for (const ir::SlotId id : earlier.slots.ids()) {
    const ir::Slot& slot = earlier.slots[id];
    if (slot.kind == ir::Slot::Kind::lifecycle) continue;
    Kinship all;
    const auto borrow = [&](const Spread& spread, ir::TypeId type) {
      gather_constants(inquiry.flow, spread, all);
      if (Conversion(earlier.types, program.types).keeps_bytes(slot.value, type)) return;
      gather_limits(program.types, type, all.compared);
    };
    for (const ir::SlotId other : program.slots.ids()) {
      if (program.slots[other].name != slot.name) continue;
      borrow(inquiry.flow.slots[other].value, program.slots[other].value);
    }
    const std::string rule =
        std::string(ir::rule_prefix) + slot.name.substr(slot.name.find('.') + 1);
    for (const ir::FunctionId other : program.functions.ids()) {
      const ir::Function& function = program.functions[other];
      if (function.name != rule || function.parameter_count == 0) continue;
      borrow(inquiry.flow.functions[other].parameters.back().spread,
             program.types[function.parameters].fields.back().type);
    }
    lend_constants(old, old.slots[id].value, all);
  }
  return old;
}

std::string content_of(const Estate& estate) {
  std::string content;
  const auto add = [&](std::string_view part) {
    content += fmt::format("{}:{}", part.size(), part);
  };
  for (const auto& [key, value] : estate.store.entries) {
    add(key);
    add(value);
  }
  for (const auto& [id, debt] : estate.debts) {
    add(debt.pending.name);
    add(debt.pending.arguments);
    add(debt.outcome ? "+" + *debt.outcome : std::to_string(static_cast<int>(debt.pending.kind)));
  }
  return content;
}

}  // namespace

Heritage::Heritage(Inquiry& inquiry, const Target& earlier)
    : inquiry_(inquiry),
      old_(earlier, inquiry.request, std::nullopt, flow_of_earlier(inquiry, earlier.program)),
      from_(shape_of(earlier.program)),
      to_(shape_of(inquiry.program)),
      invoker_(inquiry.program, inquiry.target.entries) {
  const ir::Program& program = inquiry.program;
  for (const ir::CommandId id : program.commands.ids()) {
    subjects[{Pending::Kind::command, stored_name(program, program.commands[id])}] =
        static_cast<uint32_t>(id);
  }
  for (const ir::FunctionId id : program.functions.ids()) {
    if (program.functions[id].caller != ir::Function::Caller::host) continue;
    subjects[{Pending::Kind::deadline, full_name(program, id)}] = static_cast<uint32_t>(id);
  }
  old_.keeps_commands = true;
  const Claim claim = {"Upgrade", "upgrade", "built_in"};
  try {
    if (const auto why = explore()) throw Exhausted(*why);
    list_worlds();
    migrate_worlds(claim);
  } catch (const Exhausted& limit) {
    inquiry.ledger.leaves_open(claim, limit.what());
  }
}

// Returns why it could not finish. It leaves the game able to go over the same worlds again.
std::optional<std::string> Heritage::explore() {
  Bounds bounds = old_.bounds;
  const bool has_rules = std::ranges::any_of(inquiry_.program.functions, ir::is_rule);
  if (!old_.is_set("ids") && (has_rules || !inquiry_.flow.ids_are_isolated)) bounds.ids = 2;
  const uint64_t cap = inquiry_.request.max_states.value_or(most_old_worlds);
  for (;; bounds.ids = 1) {
    const bool may_narrow = bounds.ids > 1 && !old_.is_set("ids");
    search_ = std::make_unique<CellSearch>(old_, bounds, Sampling());
    const std::optional<Found> found = search_->run(
        {.excuses_all = true}, [](CellGame&) { return std::vector<Goal>(); },
        may_narrow ? most_old_worlds / 10 : cap);
    if (found && found->outcome.verdict == Verdict::pass) return std::nullopt;
    if (found) return "in the old program, " + found->outcome.reason;
    if (!may_narrow) {
      return fmt::format("the old program has more than {} worlds; raise --max-states",
                         grouped(cap));
    }
    inquiry_.ledger.warn("Upgrade",
                         "two ids make too large a search of the old program, so its "
                         "stores have one; --set ids=2 insists");
  }
}

void Heritage::require_time() const {
  const Request& request = inquiry_.request;
  if (request.interrupted != nullptr && *request.interrupted) throw Exhausted("interrupted");
  if (request.seconds && inquiry_.watch.seconds() >= *request.seconds) {
    throw Exhausted(fmt::format("the time limit of {} s was reached", *request.seconds));
  }
}

void Heritage::list_worlds() {
  CellGame& game = *search_->game;
  visits_.push_back({&*worlds_.emplace(game.words()).first});
  for (uint32_t at = 0; at < visits_.size(); ++at) {
    require_time();
    for (const auto fairness : {LOCKSTEP_NEVER_OWED, LOCKSTEP_WEAKLY_FAIR, LOCKSTEP_FAULT}) {
      game.plays(*visits_[at].world, fairness, [&](const Play& play, Words next) {
        if (play.cut) return true;
        const auto [world, is_new] = worlds_.emplace(next.begin(), next.end());
        if (is_new) visits_.push_back({&*world, at, play});
        return true;
      });
    }
  }
}

void Heritage::migrate_worlds(const Claim& claim) {
  std::set<std::string> before;
  std::set<std::string> after;
  for (uint32_t at = 0; at < visits_.size(); ++at) {
    require_time();
    Estate estate = estate_of(at);
    if (!before.insert(content_of(estate)).second) continue;
    const MemoryStore old = estate.store;
    try {
      upgrade(estate);
    } catch (const UpgradeRefused& refusal) {
      inquiry_.ledger.fails(claim, {refusal.what(), {}, story_of(estate)});
      return;
    }
    for (const auto& [key, value] : old.entries) {
      const auto slot = from_.slots.find(key.substr(0, key.find('\0')));
      const std::optional<std::string> now = estate.store.get(key);
      if (slot == from_.slots.end() || slot->second.states.empty() || !now) continue;
      renames_[{slot->first, decode(from_.types, ir::TypeId::text, value).text}].insert(
          decode(from_.types, ir::TypeId::text, *now).text);
    }
    if (after.insert(content_of(estate)).second) estates.push_back(std::move(estate));
  }
  is_whole = true;
  Claim held = claim;
  held.words = fmt::format("the old program can leave {}, and each can be migrated",
                           counted(before.size(), "store"));
  inquiry_.ledger.holds(held);
  inquiry_.ledger.say(
      claim.section,
      {Remark::Mark::plain, "the rest is judged from each migrated store, with no proofs"});
  ProgramReport& report = *inquiry_.ledger.outcome.program;
  const Bounds& bounds = search_->bounds;
  report.bounds.push_back(
      fmt::format("in the old program: {}{}", counted(bounds.ids, "id"),
                  search_->was_cut ? fmt::format(", and a growth budget of {}, which was spent",
                                                 counted(bounds.growth, "call"))
                                   : ""));
}

Estate Heritage::estate_of(uint32_t origin) const {
  const Words world = *visits_[origin].world;
  const Places& places = search_->cache.places;
  const ir::Program& program = old_.program;
  Estate estate{.origin = origin};
  for (uint32_t index = header_words; index < world.size(); ++index) {
    if (world[index] == 0) continue;
    const Place& place = places[index];
    if (place.is_stored()) {
      estate.store.entries[place.key] = *places.value_in(world, place);
      continue;
    }
    Estate::Debt debt = {{.kind = Pending::Kind::deadline, .arguments = place.arguments}};
    uint32_t count = 1;
    if (place.kind == Place::Kind::deadline) {
      debt.pending.name = full_name(program, *place.call->function);
    } else {
      debt.pending.kind = Pending::Kind::command;
      debt.pending.name = stored_name(program, program.commands[place.command]);
      count = Tally::of(world[index], Tally::waiting);
    }
    if (place.kind == Place::Kind::outcome) {
      debt.pending.arguments = places[place.command_place].arguments;
      debt.outcome = place.arguments.substr(debt.pending.arguments.size());
    }
    for (; count > 0; --count) {
      debt.pending.id = std::ssize(estate.debts) + 1;
      estate.debts[debt.pending.id] = debt;
    }
  }
  return estate;
}

Changes Heritage::upgrade(Estate& estate) const {
  carry_outside(estate);
  Changes changes = migrate_estate(estate, from_, to_, inquiry_.program, invoker_);
  carry_outcomes(estate);
  return changes;
}

// The outside world goes on as it was, where the new source models it alike.
void Heritage::carry_outside(Estate& estate) const {
  Conversion conversion(from_.types, to_.types);
  for (const ir::Slot& was : old_.program.slots) {
    if (!old_.program.cells[was.cell].outside) continue;
    const ir::Slot* const is = named_in(inquiry_.program.slots, was.name);
    const auto states_of = [&](const ir::Program& program) {
      const auto found = std::ranges::find_if(program.lifecycles, [&](const ir::Lifecycle& each) {
        return program.slots[each.slot].name == was.name;
      });
      return found == program.lifecycles.end()
                 ? std::set<std::string>()
                 : std::set<std::string>(found->states.begin(), found->states.end());
    };
    if (is != nullptr && is->kind == was.kind && conversion.keeps_bytes(was.key, is->key) &&
        conversion.keeps_bytes(was.value, is->value) &&
        std::ranges::includes(states_of(inquiry_.program), states_of(old_.program))) {
      continue;
    }
    std::erase_if(estate.store.entries, [&](const auto& entry) {
      return entry.first.starts_with(entry_prefix(was)) || entry.first == length_key(was);
    });
  }
}

// The host refuses an outcome that no longer fits, so its command is performed again.
void Heritage::carry_outcomes(Estate& estate) const {
  const Conversion conversion(from_.types, to_.types);
  for (auto& [id, debt] : estate.debts) {
    if (!debt.outcome) continue;
    const ir::Command& is =
        inquiry_.program
            .commands[ir::CommandId{subjects.at({Pending::Kind::command, debt.pending.name})}];
    const ir::TypeId was = named_in(old_.program.commands, is.name)->outcome;
    try {
      debt.outcome =
          encode(to_.types, is.outcome,
                 conversion.convert(was, is.outcome, decode(from_.types, was, *debt.outcome)));
    } catch (const Misfit&) {
      debt.outcome.reset();
    }
  }
}

Trace Heritage::story_of(const Estate& estate) const {
  Found found;
  for (uint32_t at = estate.origin;; at = visits_[at].parent) {
    found.worlds.insert(found.worlds.begin(), *visits_[at].world);
    if (at == 0) break;
    found.plays.insert(found.plays.begin(), visits_[at].play);
  }
  Trace trace = Story(*search_, found).trace;
  TraceStep step = {Value().add("kind", Value::symbol("upgrade")),
                    "the source is upgraded",
                    {},
                    trace.steps.back().world};
  try {
    Estate again = estate_of(estate.origin);
    for (const auto& [words, count] : upgrade(again)) {
      step.effects.push_back(fmt::format("{}: {}", words, count));
    }
  } catch (const UpgradeRefused& refusal) {
    step.effects.push_back(fmt::format("is refused: {}", refusal.what()));
  }
  trace.steps.push_back(std::move(step));
  if (!trace.commands.empty()) {
    constexpr std::string_view run = "lockstep run";
    trace.commands.push_back("lockstep migrate" + inquiry_.run_command({}).substr(run.size()));
  }
  return trace;
}

StateSet Heritage::alert_on_arrival(ir::LifecycleId lifecycle, const Monitor& monitor) const {
  const ir::Lifecycle& is = inquiry_.program.lifecycles[lifecycle];
  const std::string& name = inquiry_.program.slots[is.slot].name;
  // The new states that an old one stands for.
  const auto heirs = [&](const std::string& state) {
    const auto renamed = renames_.find({name, state});
    std::vector<uint32_t> found;
    for (uint32_t at = 0; at < is.states.size(); ++at) {
      if (is.states[at] == state ||
          (renamed != renames_.end() && renamed->second.contains(is.states[at]))) {
        found.push_back(at);
      }
    }
    return found;
  };
  StateGraph graph(is, {});
  const auto join = [&](const std::vector<uint32_t>& sources,
                        const std::vector<uint32_t>& targets) {
    for (const uint32_t source : sources) {
      std::ranges::copy(targets, std::back_inserter(graph.targets[source]));
    }
  };
  for (const Ending& ending : search_->cache.all_endings) {
    std::map<uint32_t, std::vector<uint32_t>> latest;  // A call may pass a state that has no heir.
    for (const Ending::Passage& passage : ending.passages) {
      const ir::Lifecycle& was = old_.program.lifecycles[passage.lifecycle];
      if (!ending.taken || old_.program.slots[was.slot].name != name) continue;
      std::vector<uint32_t> first = heirs(was.states[passage.from]);
      if (passage.from == was.initial && first != std::vector{is.initial}) {
        if (first.empty()) first = {is.initial};
        join({is.initial}, first);
      }
      auto& sources = latest.try_emplace(passage.place, first).first->second;
      const std::vector<uint32_t> targets = heirs(was.states[passage.to]);
      join(sources, targets);
      if (!targets.empty()) sources = targets;
    }
  }
  // A rule may move an instance too.
  for (uint32_t state = 0; state < is.states.size(); ++state) {
    std::vector<uint32_t> targets = heirs(is.states[state]);
    std::erase(targets, state);
    join({state}, targets);
  }
  StateSet alert = alert_states(graph, monitor);
  const StateSet known = graph.reachable();
  for (uint32_t state = 0; state < graph.size(); ++state) {
    if (!known[state]) alert[state] = monitor.enter(monitor.start, state) != Monitor::Sight::calm;
  }
  return alert;
}

}  // namespace lockstep::exploration
