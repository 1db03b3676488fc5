#include "explore/call_cache.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "core/guard.h"
#include "explore/spending.h"
#include "program/codec.h"

namespace lockstep::exploration {
namespace {

using Origin = ir::Function::Caller;

constexpr size_t most_answer_sequences = 65'536;

// One answer to each outside call of a run, and which of its kind that was.
class Odometer {
 public:
  Odometer(const ir::Program& program, Menu& menu, bool has_caller)
      : program_(program), menu_(menu), has_caller_(has_caller) {}

  std::string answer(ir::OutsideId outside, std::string_view arguments) {
    using Kind = ir::Outside::Kind;
    const Kind kind = program_.outsides[outside].kind;
    const bool is_caller = kind == Kind::caller_id || kind == Kind::caller_role;
    if (is_caller && !has_caller_) return encode(program_.types, ir::TypeId::text, {});
    for (size_t index = 0; (is_caller || kind == Kind::clock) && index < asked.size(); ++index) {
      if (program_.outsides[asked[index].outside].kind != kind) continue;
      std::string same = asked[index].answer;
      return asked.emplace_back(outside, std::move(same)).answer;
    }
    const std::vector<std::string>& answers = menu_.answers(outside, arguments);
    if (used_ == dials_.size()) dials_.emplace_back(0, answers.size());
    return asked.emplace_back(outside, answers.at(dials_[used_++].first)).answer;
  }

  void rewind() {
    asked.clear();
    used_ = 0;
  }

  bool advance() {
    while (!dials_.empty() && ++dials_.back().first == dials_.back().second) dials_.pop_back();
    return !dials_.empty();
  }

  std::vector<Question> asked;

 private:
  const ir::Program& program_;
  Menu& menu_;
  bool has_caller_;
  std::vector<std::pair<size_t, size_t>> dials_;
  size_t used_ = 0;
};

bool does_the_same(const Ending& a, const Ending& b) {
  return a.writes == b.writes && a.returned.acts == b.returned.acts &&
         a.returned.status == b.returned.status && a.is_bug == b.is_bug &&
         a.is_silent == b.is_silent && a.writes_unseen == b.writes_unseen;
}

}  // namespace

// A world as the compiled code reads it. Slots that do not matter are always empty.
class CallCache::Recorder : public StoreReader {
 public:
  Recorder(CallCache& cache, Words world, bool is_before)
      : cache_(cache), world_(world), is_before_(is_before) {}

  std::optional<std::string> get(std::string_view key) override {
    const Place* const place = cache_.stored(key);
    if (place == nullptr) return std::nullopt;
    record({place->index, is_before_});
    return cache_.places.value_in(world_, *place);
  }

  std::optional<std::string> next_key(std::string_view prefix, std::string_view after) override {
    record({0, is_before_, std::string(prefix), std::string(after)});
    const uint32_t next = cache_.places.next_entry(world_, prefix, after);
    return next == 0 ? std::nullopt : std::optional(cache_.places[next].key);
  }

 private:
  void record(Call::Reading reading) {
    if (std::ranges::count(cache_.readings_, reading) == 0) {
      cache_.readings_.push_back(std::move(reading));
    }
  }

  CallCache& cache_;
  Words world_;
  bool is_before_;
};

CallCache::CallCache(const Inquiry& inquiry, Menu& menu, const Bounds& bounds)
    : places(inquiry.program),
      inquiry_(inquiry),
      program_(inquiry.program),
      menu_(menu),
      bounds_(bounds),
      invoker_(inquiry.target) {}

Call& CallCache::call(ir::FunctionId function, const std::string& arguments) {
  Call*& known = known_calls_[{function, arguments}];
  if (known == nullptr) known = &calls_.emplace_back(function, arguments);
  return *known;
}

Place* CallCache::stored(std::string_view key) {
  return places.stored(key, [&](ir::SlotId slot) { return inquiry_.flow.slots[slot].matters; });
}

const Place& CallCache::instance(ir::LifecycleId lifecycle, const std::string& encoded_id) {
  return *stored(entry_prefix(program_.slots[program_.lifecycles[lifecycle].slot]) + encoded_id);
}

const std::vector<const Ending*>& CallCache::learn(Call& call, Words world, Words before) {
  const HostSection section;
  const std::lock_guard lock(mutex_);
  Call::Fork* last = nullptr;
  size_t depth = 0;
  for (Call::Fork* fork = call.root; fork != nullptr; ++depth) {
    if (fork->is_leaf) return fork->endings;
    last = fork;
    fork = follow(*fork, look(fork->reading, world, before));
  }
  readings_.clear();
  std::vector<const Ending*> found;
  run_every_way(call, world, before, found);
  if (last != nullptr) CHECK(last->reading == readings_.at(depth - 1));

  Call::Fork* const leaf = &forks_.emplace_back(true);
  leaf->endings = std::move(found);
  Call::Fork* next = leaf;
  for (size_t index = readings_.size(); index-- > depth;) {
    Call::Fork& fork = forks_.emplace_back();
    fork.reading = readings_[index];
    graft(fork, look(fork.reading, world, before), std::exchange(next, &fork));
  }
  if (last == nullptr) {
    call.root = next;
  } else {
    graft(*last, look(last->reading, world, before), next);
  }
  return leaf->endings;
}

void CallCache::graft(Call::Fork& fork, uint32_t found, Call::Fork* next) {
  const auto enter = [](Call::Branches& branches, uint32_t key, Call::Fork* to) {
    size_t index = key & (branches.size() - 1);
    while (branches[index].fork != nullptr) index = (index + 1) & (branches.size() - 1);
    branches[index].found = key;
    branches[index].fork = to;
  };
  Call::Branches* const old = fork.branches;
  if (old == nullptr || 2 * (fork.count + 1) > old->size()) {
    // Other threads may be reading the old branches, which therefore stay.
    Call::Branches& larger = branches_.emplace_back(old == nullptr ? 2 : 2 * old->size());
    for (size_t index = 0; old != nullptr && index < old->size(); ++index) {
      if ((*old)[index].fork != nullptr) enter(larger, (*old)[index].found, (*old)[index].fork);
    }
    fork.branches = &larger;
  }
  ++fork.count;
  enter(*fork.branches, found, next);
}

void CallCache::run_every_way(const Call& call, Words world, Words before,
                              std::vector<const Ending*>& into) {
  if (!call.function) {
    for (const std::string& outcome : menu_.outcomes(places[call.command_place].command)) {
      keep(call, world, {}, {.value = outcome}, into);
    }
    return;
  }
  Recorder store(*this, world, false);
  Recorder earlier(*this, before, true);
  Odometer odometer(program_, menu_, program_.functions[*call.function].caller == Origin::client);
  const Invocation invocation = {
      .function = *call.function,
      .arguments = call.arguments,
      .store = &store,
      .before = &earlier,
      .ask = [&](ir::OutsideId outside, auto given) { return odometer.answer(outside, given); }};
  for (size_t count = 1;; ++count) {
    if (most_runs && ++runs_ > *most_runs) throw Overworked();
    Returned returned = invoker_.invoke(invocation, [&] { odometer.rewind(); });
    const bool endless = returned.status == LOCKSTEP_FAILED &&
                         program_.checks[returned.check].kind == ir::Check::Kind::termination;
    keep(call, world, odometer.asked, std::move(returned), into);
    if (endless || !odometer.advance()) return;
    if (count == most_answer_sequences) {
      throw Exhausted(fmt::format("`{}` has more than {} sequences of outside answers",
                                  inquiry_.name_of(*call.function),
                                  grouped(most_answer_sequences)));
    }
  }
}

void CallCache::keep(const Call& call, Words world, std::vector<Question> questions,
                     Returned returned, std::vector<const Ending*>& into) {
  const ir::Function* const function =
      call.function ? &program_.functions[*call.function] : nullptr;
  const bool is_event = function != nullptr && function->caller == Origin::host;
  const bool is_predicate = function != nullptr && function->kind == ir::Function::Kind::predicate;
  Ending& ending = all_endings.emplace_back();
  bool counts = is_event || is_predicate;
  if (returned.status == LOCKSTEP_DONE) {
    for (const auto& [key, value] : returned.writes) note_write(world, key, value, ending);
    for (const Act& act : returned.acts) note_act(act, ending);
    ending.is_silent = is_event && returned.writes.empty() && returned.acts.empty();
    counts |= call.command_place != 0 || !ending.writes.empty() || !returned.acts.empty() ||
              (ending.writes_unseen && inquiry_.watches_steps);
  } else if (program_.checks[returned.check].kind == ir::Check::Kind::assumption) {
    counts = false;
  } else if (!is_predicate) {
    counts |= ending.is_bug = inquiry_.is_bug(*call.function, returned.check);
    // The plainest example, so that it does not depend on the order of the search.
    const auto [known, is_new] = refusals.try_emplace({returned.check, *call.function});
    if (is_new || call.arguments < known->second) known->second = call.arguments;
  }
  ending.is_sure = function != nullptr && !inquiry_.flow.functions[*call.function].reads_memory &&
                   std::ranges::count_if(readings_, [&](const Call::Reading& reading) {
                     return reading.place != 0 && places[reading.place].lifecycle;
                   }) == 1;
  returned.writes.clear();
  ending.function = call.function;
  ending.arguments = call.arguments;
  ending.questions = std::move(questions);
  ending.returned = std::move(returned);
  if (call.command_place != 0 && !ending.is_bug && counts) note_outcome(call, ending);
  if (counts && std::ranges::none_of(into, [&](const Ending* other) {
        return does_the_same(*other, ending) && other->outcome_place == ending.outcome_place;
      })) {
    into.push_back(&ending);
  } else {
    all_endings.pop_back();
  }
}

void CallCache::note_write(Words world, std::string_view key,
                           const std::optional<std::string>& value, Ending& ending) {
  Place* const place = stored(key);
  ending.writes_unseen |= place == nullptr;
  if (place == nullptr) return;
  const Growth growth =
      value ? growth_of(inquiry_, bounds_, *place, places.value_in(world, *place), *value)
            : Growth::none;
  ending.growth = std::max(ending.growth, growth);
  ending.steers |= growth == Growth::grows && inquiry_.flow.slots[place->slot].steers;
  ending.writes.emplace_back(place->index, places.number_of(*place, value));
}

void CallCache::note_act(const Act& act, Ending& ending) {
  bool is_new = false;
  if (act.kind == LOCKSTEP_MOVE) {
    const ir::LifecycleId lifecycle{act.subject};
    const std::string id = encode(program_.types, ir::TypeId::text, {.text = act.data});
    ending.passages.push_back({instance(lifecycle, id).index, lifecycle, act.from, act.to});
  } else if (act.kind == LOCKSTEP_DISPATCH) {
    const ir::Command& command = program_.commands[ir::CommandId{act.subject}];
    if (!command.then && !command.model && !inquiry_.keeps_commands) return;
    Place& place = places.add({.kind = Place::Kind::command,
                               .key = fmt::format("\1c{:08}{}", act.subject, act.data),
                               .arguments = act.data,
                               .command = ir::CommandId{act.subject}},
                              is_new);
    if (is_new) place.call = &calls_.emplace_back(command.model, act.data, place.index);
    ending.orders.push_back({act.kind, place.index});
  } else if (act.kind != LOCKSTEP_COMPENSATE) {
    Place& place = places.add({.kind = Place::Kind::deadline,
                               .key = fmt::format("\1t{:08}{}", act.subject, act.data),
                               .arguments = act.data},
                              is_new);
    if (is_new) place.call = &call(ir::FunctionId{act.subject}, act.data);
    ending.orders.push_back({act.kind, place.index});
  }
}

void CallCache::note_outcome(const Call& call, Ending& ending) {
  const Place& from = places[call.command_place];
  const std::optional<ir::FunctionId> then = program_.commands[from.command].then;
  if (!then) return;
  bool is_new = false;
  Place& place = places.add({.kind = Place::Kind::outcome,
                             .key = from.key + "\1" + ending.returned.value,
                             .arguments = from.arguments + ending.returned.value,
                             .command = from.command,
                             .command_place = from.index},
                            is_new);
  if (is_new) place.call = &this->call(*then, place.arguments);
  ending.outcome_place = place.index;
}

}  // namespace lockstep::exploration
