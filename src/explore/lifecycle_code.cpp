// What a LifecycleCheck learns by running the handlers.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "explore/lifecycle_check.h"

namespace lockstep::exploration {
namespace {

using Sight = Monitor::Sight;

// A search for the calls behind a path that the graph has already refuted gives up here.
constexpr uint64_t most_states_for_calls = 500'000;

// Whether a play moves the instance on, or might have if the budget had let it be made.
bool may_advance(const Play& play, uint32_t place) {
  return (play.cut && play.steers) ||
         (play.ending != nullptr &&
          std::ranges::any_of(play.ending->passages, [&](const Ending::Passage& passage) {
            return passage.place == place && passage.from != passage.to;
          }));
}

}  // namespace

std::string LifecycleCheck::id_text(const Place& instance) const {
  return inquiry_.value_text(ir::TypeId::text, instance.arguments);
}

uint32_t LifecycleCheck::state_in(Words world, const Place& instance) const {
  const uint32_t word = Places::read(world, instance.index);
  return word == 0 ? lifecycle_.initial : word - 1;
}

// An id of which the cell holds nothing is no instance yet, and need never become one.
bool LifecycleCheck::is_unborn(const Places& places, Words world, const Place& instance) const {
  for (uint32_t index = header_words; index < world.size(); ++index) {
    if (world[index] != 0 && places[index].kind == Place::Kind::entry &&
        places[index].arguments == instance.arguments &&
        inquiry_.program.slots[places[index].slot].cell == lifecycle_.cell) {
      return false;
    }
  }
  return true;
}

// Once the first region has ended, the others may rest anywhere.
bool LifecycleCheck::is_over(const Places& places, Words world, const Place& instance) const {
  for (uint32_t index = header_words; first_region_ && index < world.size(); ++index) {
    if (world[index] == 0 || places[index].lifecycle != first_region_ ||
        places[index].arguments != instance.arguments) {
      continue;
    }
    return std::ranges::none_of(inquiry_.program.lifecycles[*first_region_].edges,
                                [state = world[index] - 1](const ir::Edge& edge) {
                                  return edge.from == state && edge.to != state;
                                });
  }
  return false;
}

Objection LifecycleCheck::stuck(CellSearch& search, const Found& found,
                                const Place& instance) const {
  const uint32_t state = state_in(found.worlds.back(), instance);
  Story story(search, found);
  Objection objection = {
      fmt::format("instance {} is stuck in `{}`", id_text(instance), lifecycle_.states[state]),
      {"counterexample: " + path_text(lifecycle_, path_of(lifecycle_, found, instance.index))}};
  std::set<ir::CheckId> told;
  search.repertoire->for_each(found.worlds.back(), [&](const Repertoire::Entry& entry) {
    const Call& call = *entry.call;
    const auto names_exit = [&](const MoveSite& site) {
      return site.lifecycle == id_ && (!site.from || site.from->contains(state)) &&
             std::ranges::any_of(graph_.targets[state],
                                 [&](uint32_t to) { return !site.to || site.to->contains(to); });
    };
    if (std::ranges::none_of(inquiry_.flow.functions[*call.function].moves, names_exit) ||
        call.arguments.find(instance.arguments) == std::string::npos) {
      return true;
    }
    const Returned returned = story.ask(call);
    if (returned.status == LOCKSTEP_FAILED &&
        inquiry_.program.checks[returned.check].kind != ir::Check::Kind::transition &&
        told.insert(returned.check).second) {
      objection.details.push_back(fmt::format("then {} is refused: {}",
                                              inquiry_.call_text(*call.function, call.arguments),
                                              inquiry_.failure_words(returned)));
    }
    return told.size() < 3;
  });
  objection.trace = std::move(story.trace);
  return objection;
}

std::optional<Trial> LifecycleCheck::deadlock_trial() const {
  if (!is_moved() || !ledger_.wants("deadlock_free") ||
      !inquiry_.target.brief.deadlock_free.value_or(true)) {
    return std::nullopt;
  }
  const auto goal = [this](CellSearch& search) -> Goal {
    const std::vector<const Place*> instances = search.instances(id_);
    const auto can_go_on = [this, instances, &game = *search.game](Words world, uint32_t subject) {
      const Place& instance = *instances[subject];
      const Places& places = game.cache.places;
      return !has_named_exit_[state_in(world, instance)] || is_unborn(places, world, instance) ||
             is_over(places, world, instance) || game.any_play(world, [&](const Play& play) {
               return may_advance(play, instance.index);
             });
    };
    return {.kind = LOCKSTEP_KIND_CAN_REACH,
            .holds = can_go_on,
            .subjects = static_cast<uint32_t>(instances.size())};
  };
  return Trial{
      claim("deadlock_free", "can_reach", "no instance gets stuck before a terminal state"), goal,
      [this](CellSearch& search, const Found& found) {
        return stuck(search, found, *search.instances(id_).at(found.outcome.subject));
      }};
}

void LifecycleCheck::observe(const CellSearch& search) {
  was_steering_cut_ = search.was_steering_cut;
  for (const Ending& ending : search.cache.all_endings) {
    for (const Ending::Passage& passage : ending.passages) {
      if (passage.lifecycle != id_ || !ending.taken) continue;
      taken_.emplace(passage.from, passage.to);
      taken_by_[*ending.function].emplace(passage.from, passage.to);
    }
    if (ending.is_sure && ending.taken && !ending.passages.empty() &&
        is_callable(inquiry_.program.functions[*ending.function]) &&
        ending.passages[0].lifecycle == id_) {
      has_sure_exit_[ending.passages[0].from] = true;
    }
  }
}

void LifecycleCheck::check_code(CellSearch* search, Judgement& main, std::optional<size_t> deadlock,
                                const std::vector<Expectation>& expectations) {
  const bool is_whole = search != nullptr && main.is_whole && !inquiry_.walks;
  if (deadlock && is_whole && main.results[*deadlock].standing == Standing::holds &&
      has_named_exit_[lifecycle_.initial] && !was_steering_cut_ &&
      StateGraph(lifecycle_, taken_).is_terminal(lifecycle_.initial)) {
    // No id ever becomes an instance.
    const Found start = {.worlds = {std::vector<uint32_t>(header_words)}};
    main.results[*deadlock] = {Standing::violated,
                               stuck(*search, start, *search->instances(id_)[0])};
  }
  const bool never_sticks = deadlock && main.results[*deadlock].standing == Standing::holds;
  if (deadlock) {
    record(inquiry_, *search, *deadlock_trial(), main, *deadlock);
  } else if (!is_moved() && ledger_.wants("deadlock_free")) {
    ledger_.holds(claim("deadlock_free", "graph",
                        "no handler moves this lifecycle, and on the graph only terminal states "
                        "have no exit"));
  }
  for (const Expectation& expectation : expectations) {
    if (expectation.lifecycle != id_ || !ledger_.wants(expectation.name)) continue;
    const Claim claimed = claim(expectation.name, "eventually", expectation.claim);
    if (!expectation.monitor.must_calm || !is_moved()) {
      check_on_graph(search, expectation);
    } else if (inquiry_.walks) {
      ledger_.skips(claimed);
    } else if (!is_whole) {
      ledger_.leaves_open(claimed, main.why_open);
    } else {
      check_progress(*search, expectation, never_sticks && !first_region_);
    }
  }
  describe_handlers(is_whole);
}

// The code takes no edge that the graph lacks, so what is safe on the graph is safe.
void LifecycleCheck::check_on_graph(CellSearch* search, const Expectation& expectation) {
  const Monitor& monitor = expectation.monitor;
  const char* const layer =
      monitor.must_calm ? ", judged on the graph since no handler moves it" : "";
  const Claim claimed = claim(expectation.name, monitor.must_calm ? "eventually" : "order",
                              expectation.claim + layer);
  const std::optional<StatePath> path = refute(graph_, monitor);
  // An instance from before an upgrade has come by another graph.
  if (!path && (inquiry_.heritage == nullptr || !is_moved())) {
    ledger_.holds(claimed);
    return;
  }
  Objection objection = path ? graph_objection(expectation.breach + layer, *path)
                             : Objection{expectation.breach + ", across the upgrade"};
  if (!is_moved()) {
    ledger_.fails(claimed, std::move(objection));
    return;
  }
  const auto goals = [](CellGame& game) {
    return std::vector<Goal>{
        {.holds = [&game](Words world, uint32_t) { return game.sight(world) != Sight::broken; }}};
  };
  for (const Place* instance : search->instances(id_)) {
    const std::optional<Found> found =
        search->run({.excuses_all = true, .monitor = &monitor, .watched = instance->key}, goals,
                    path ? std::optional(most_states_for_calls) : std::nullopt);
    if (!path && found->outcome.verdict == Verdict::incomplete) {
      ledger_.leaves_open(claimed, found->outcome.reason);
      return;
    }
    if (!found || found->outcome.verdict != Verdict::violation) continue;
    objection.details = {"counterexample: " +
                         path_text(lifecycle_, path_of(lifecycle_, *found, instance->index))};
    objection.trace = Story(*search, *found).trace;
    ledger_.fails(claimed, std::move(objection));
    return;
  }
  if (!path) {
    ledger_.holds(claimed);
    return;
  }
  objection.details.emplace_back("no explored calls go this way, but the declared graph allows it");
  ledger_.fails(claimed, std::move(objection));
}

void LifecycleCheck::check_progress(CellSearch& search, const Expectation& expectation,
                                    bool never_sticks) {
  const Monitor& monitor = expectation.monitor;
  const Claim claimed = claim(expectation.name, "eventually", expectation.claim);
  const StateGraph observed(lifecycle_, taken_);
  std::string why_open;
  if (!never_sticks || inquiry_.heritage != nullptr || refute(observed, monitor)) {
    for (const Place* instance : search.instances(id_)) {
      if (auto objection = find_lingering(search, monitor, *instance, why_open)) {
        ledger_.fails(claimed, std::move(*objection));
        return;
      }
    }
  }
  if (was_steering_cut_ && !has_sure_way_out(monitor)) why_open = budget_words(search);
  if (!why_open.empty()) {
    ledger_.leaves_open(claimed, why_open);
    return;
  }
  if (monitor.start == Sight::calm && !path_to(observed, monitor.alerts)) {
    ledger_.fails(claimed, {.reason = "no explored call reaches the state that it starts "
                                      "from, so it says nothing",
                            .vacuous = true});
    return;
  }
  ledger_.holds(claimed);
}

// An instance stays alert if it can come to a stand, or can move round and round.
std::optional<Objection> LifecycleCheck::find_lingering(CellSearch& search, const Monitor& monitor,
                                                        const Place& instance,
                                                        std::string& why_open) const {
  const bool some_are_born = !StateGraph(lifecycle_, taken_).is_terminal(lifecycle_.initial);
  // A cycle with no way out is both, and is better shown as a cycle.
  for (const bool seeks_cycle : {true, false}) {
    const auto goals = [&](CellGame& game) {
      const auto is_calm = [&](Words world, uint32_t) {
        if (game.sight(world) == Sight::calm) return true;
        return !seeks_cycle && ((some_are_born && is_unborn(game.cache.places, world, instance)) ||
                                game.any_play(world, [&](const Play& play) {
                                  return play.cut && may_advance(play, instance.index);
                                }));
      };
      return std::vector<Goal>{
          {.kind = seeks_cycle ? LOCKSTEP_KIND_ALWAYS_EVENTUALLY : LOCKSTEP_KIND_CAN_REACH,
           .holds = is_calm}};
    };
    const Found found = *search.run({.excuses_all = true,
                                     .has_liveness = seeks_cycle,
                                     .monitor = &monitor,
                                     .watched = instance.key,
                                     .seeks_cycle = seeks_cycle},
                                    goals);
    if (found.outcome.verdict == Verdict::incomplete) why_open = found.outcome.reason;
    if (found.outcome.verdict != Verdict::violation) continue;
    const StatePath path = path_of(lifecycle_, found, instance.index);
    Objection objection =
        seeks_cycle ? Objection{.details = {"counterexample: " + path_text(lifecycle_, path)},
                                .trace = Story(search, found).trace}
                    : stuck(search, found, instance);
    objection.reason =
        fmt::format("instance {} {}", id_text(instance),
                    seeks_cycle ? "can go round for ever without getting there"
                                : fmt::format("reaches `{}`, and from there never gets there",
                                              lifecycle_.states[path.states.back()]));
    return objection;
  }
  return std::nullopt;
}

// Then no amount of data can keep an instance from the goal.
bool LifecycleCheck::has_sure_way_out(const Monitor& monitor) const {
  const StateSet alert = alert_states(graph_, monitor);
  for (uint32_t state = 0; state < graph_.size(); ++state) {
    if (alert[state] && !has_sure_exit_[state]) return false;
  }
  return inquiry_.heritage == nullptr && !refute(graph_, monitor);
}

}  // namespace lockstep::exploration
