#include "explore/trials.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"

namespace lockstep::exploration {
namespace {

using PropertyKind = ir::Property::Kind;

// A search of more states than this is not repeated for the sake of the remaining claims.
constexpr uint64_t cheap_states = 300'000;

bool store_differs(const Places& places, Words before, Words after) {
  for (uint32_t index = header_words; index < before.size(); ++index) {
    if (before[index] != after[index] && places[index].is_stored()) return true;
  }
  // It changes with a write to a slot that is left out.
  return before[watch_word] != after[watch_word];
}

Goal property_goal(const ir::Property& property, CellSearch& search) {
  CellGame& game = *search.game;
  const std::vector<Call*> calls = game.predicates(property.function, property.function);
  const auto holds = [&game, calls](Words world, uint32_t subject) {
    return game.ask(*calls[subject], world);
  };
  // Past the budget nobody knows what happens, so no run that gets there refutes anything.
  const auto arrives = [&game, holds, growth = search.bounds.growth](Words world,
                                                                     uint32_t subject) {
    return holds(world, subject) ||
           (world[grown_word] == growth && game.any_play(world, is_stunted));
  };
  Goal goal = {.holds = arrives, .subjects = static_cast<uint32_t>(calls.size())};
  switch (property.kind) {
    case PropertyKind::always: goal.holds = holds; break;
    case PropertyKind::when_idle:
      goal.holds = [&game, holds](Words world, uint32_t subject) {
        return game.is_busy(world) || holds(world, subject);
      };
      break;
    case PropertyKind::every_step:
      goal.kind = LOCKSTEP_KIND_ACTION;
      goal.allows = [&game, calls](Words before, Words after, uint32_t subject) {
        return !store_differs(game.cache.places, before, after) ||
               game.ask(*calls[subject], after, before);
      };
      break;
    case PropertyKind::sometimes:
      return {.kind = LOCKSTEP_KIND_WITNESS, .holds = [&game, calls](Words world, uint32_t) {
                return std::ranges::any_of(calls,
                                           [&](Call* call) { return game.ask(*call, world); });
              }};
    case PropertyKind::leads_to:
      goal.kind = LOCKSTEP_KIND_LEADS_TO;
      goal.premise = [&game, starts = game.predicates(*property.premise, property.function)](
                         Words world, uint32_t subject) {
        return game.ask(*starts[subject], world);
      };
      break;
    case PropertyKind::eventually: goal.kind = LOCKSTEP_KIND_EVENTUALLY; break;
    case PropertyKind::always_eventually: goal.kind = LOCKSTEP_KIND_ALWAYS_EVENTUALLY; break;
    default: goal.kind = LOCKSTEP_KIND_CAN_REACH;
  }
  return goal;
}

Objection property_objection(const ir::Property& property, CellSearch& search, const Found& found) {
  const Inquiry& inquiry = search.inquiry;
  if (found.worlds.empty()) return {.reason = found.outcome.reason, .vacuous = true};
  Story story(search, found);
  const std::vector<Call*> calls = search.game->predicates(property.function, property.function);
  const auto subject_words = [&](const Call& call) {
    const ir::TypeId parameters = inquiry.program.functions[property.function].parameters;
    return inquiry.call_text(property.name, parameters, call.arguments);
  };
  if (property.kind > PropertyKind::when_idle) {
    const char* const how = property.kind == PropertyKind::can_reach
                                ? "cannot be reached from the last world, without faults"
                                : "is not reached in this fair run";
    return {fmt::format("{} {}", subject_words(*calls.at(found.outcome.subject)), how),
            {},
            story.trace};
  }
  for (const Call* call : calls) {
    const Returned returned = story.ask(*call);
    if (returned.status == LOCKSTEP_DONE && returned.value[0] != 0) continue;
    return {
        returned.status == LOCKSTEP_DONE
            ? subject_words(*call) + " is false after the last step"
            : fmt::format("{} fails: {}", subject_words(*call), inquiry.failure_words(returned)),
        {},
        story.trace};
  }
  throw Error(
      fmt::format("`{}` fails in the search and not on a plain store, which is Lockstep's "
                  "fault",
                  property.name));
}

}  // namespace

Objection bug_objection(CellSearch& search, const Found& found) {
  const Inquiry& inquiry = search.inquiry;
  const Ending& ending = *found.plays.back().ending;
  const std::string call = inquiry.call_text(*ending.function, ending.arguments);
  return {ending.is_bug
              ? fmt::format("{} breaks {}", call, inquiry.failure_words(ending.returned))
              : fmt::format("{} is accepted and does nothing; handle it, refuse it, or say "
                            "`ignore \"why\"`",
                            call),
          {},
          Story(search, found).trace};
}

bool Judgement::has_violation() const {
  return !bugs.empty() || std::ranges::count(results, Standing::violated, &Result::standing) != 0;
}

std::optional<Judgement> judge(CellSearch& search, Scenario scenario, std::span<const Trial> trials,
                               std::optional<uint64_t> cap) {
  Judgement judgement = {.results = std::vector<Judgement::Result>(trials.size())};
  std::vector<size_t> open(trials.size());
  std::iota(open.begin(), open.end(), 0);
  const auto goals = [&](CellGame&) {
    std::vector<Goal> all;
    all.reserve(open.size());
    for (const size_t index : open) all.push_back(trials[index].goal(search));
    return all;
  };
  for (bool is_first = true;; is_first = false) {
    std::optional<Found> found;
    if (is_first || !search.inquiry.walks) {
      found = search.run(scenario, goals, is_first ? cap : cheap_states);
    }
    if (!found && is_first) return std::nullopt;
    if (!found) {
      judgement.why_open = "the search stopped at a violation";
      return judgement;
    }
    const Outcome& outcome = found->outcome;
    if (outcome.states >= judgement.largest.states) judgement.largest = outcome;
    if (outcome.verdict == Verdict::incomplete) {
      judgement.why_open = outcome.reason;
      return judgement;
    }
    if (outcome.verdict == Verdict::pass) {
      for (size_t at = 0; at < open.size(); ++at) {
        const bool skipped = outcome.properties[at + 1].standing == Standing::skipped;
        judgement.results[open[at]].standing = skipped ? Standing::skipped : Standing::holds;
      }
      judgement.is_whole = true;
      return judgement;
    }
    if (found->goal == 0) {
      const std::string name = *property_broken_by(search.inquiry, *found->plays.back().ending);
      judgement.bugs[name] = bug_objection(search, *found);
      scenario.excused.insert(name);
      continue;
    }
    auto& [standing, objection] = judgement.results[open[found->goal - 1]];
    objection = trials[open[found->goal - 1]].object(search, *found);
    standing = objection.vacuous ? Standing::vacuous : Standing::violated;
    open.erase(open.begin() + static_cast<ptrdiff_t>(found->goal) - 1);
  }
}

std::string budget_words(const CellSearch& search) {
  return fmt::format(
      "it depends on data that was still growing when its budget of {} was spent; "
      "bound that data, or try --set growth={}",
      counted(search.bounds.growth, "call"), 4 * std::max(search.bounds.growth, 1U));
}

void record(Inquiry& inquiry, const CellSearch& search, const Trial& trial, Judgement& judgement,
            size_t index) {
  auto& [standing, objection] = judgement.results[index];
  Ledger& ledger = inquiry.ledger;
  const bool is_witness = trial.claim.kind == "witness";
  if (standing == Standing::undecided) {
    ledger.leaves_open(trial.claim, judgement.why_open);
  } else if (standing == Standing::skipped) {
    ledger.skips(trial.claim);
  } else if (search.was_cut &&
             (is_witness ? standing == Standing::vacuous
                         : trial.needs_whole_space && standing != Standing::violated)) {
    ledger.leaves_open(trial.claim, budget_words(search));
  } else if (standing == Standing::holds) {
    ledger.holds(trial.claim);
  } else {
    const std::vector<TraceStep>& steps = objection.trace.steps;
    inquiry.refuted_properties[trial.claim.name] = {
        steps.empty() ? "" : joined(texts_in(steps.back().action, "name")), objection.reason};
    ledger.fails(trial.claim, std::move(objection));
  }
}

std::map<std::vector<uint32_t>, std::vector<Trial>> property_trials(const Inquiry& inquiry) {
  constexpr std::array kinds = {"invariant",  "action",     "witness",
                                "quiescence", "eventually", "always_eventually",
                                "leads_to",   "can_reach"};
  constexpr std::array words = {"holds in every world",
                                "holds at every step",
                                "is reached",
                                "holds whenever nothing is pending",
                                "is reached in every fair run",
                                "is reached again and again in every fair run",
                                "follows its premise in every fair run",
                                "can be reached from every world"};
  std::map<std::vector<uint32_t>, std::vector<Trial>> groups = {{{}, {}}};
  for (const ir::Property& property : inquiry.program.properties) {
    if (property.kind >= PropertyKind::monotonic || !inquiry.ledger.wants(property.name)) continue;
    const auto kind = static_cast<size_t>(property.kind);
    std::vector<uint32_t> assumptions = property.assumptions;
    std::ranges::sort(assumptions);
    groups[assumptions].push_back(
        {{"Properties", property.name, kinds.at(kind), words.at(kind) + inquiry.under(property)},
         std::bind_front(property_goal, std::cref(property)),
         std::bind_front(property_objection, std::cref(property)),
         property.kind >= PropertyKind::eventually});
  }
  return groups;
}

}  // namespace lockstep::exploration
