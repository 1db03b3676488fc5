#include <fmt/core.h>

#include <algorithm>

#include "explore/checks.h"
#include "explore/trials.h"

namespace lockstep::exploration {
namespace {

bool is_same_action(const Value& a, const Value& b) {
  return std::ranges::all_of(
      std::array{"kind", "name", "arguments", "answers"},
      [&](const char* field) { return texts_in(a, field) == texts_in(b, field); });
}

// The trace's calls may have arguments that today's bounds do not.
void add_calls(CellSearch& search, const SavedTrace& saved) {
  for (const SavedTrace::Step& step : saved.steps) {
    const auto call = search.inquiry.parse_call(step.action);
    if (call && is_callable(search.inquiry.program.functions[call->first])) {
      search.repertoire->general.push_back({&search.cache.call(call->first, call->second)});
    }
  }
}

bool follow(CellSearch& search, const Value& action, Found& found) {
  const std::vector<uint32_t> world = found.worlds.back();
  return !std::ranges::all_of(
      std::array{LOCKSTEP_NEVER_OWED, LOCKSTEP_WEAKLY_FAIR, LOCKSTEP_FAULT}, [&](auto fairness) {
        return search.game->plays(world, fairness, [&](const Play& play, Words next) {
          if (!is_same_action(action, action_of(search, play))) return true;
          found.plays.push_back(play);
          found.worlds.emplace_back(next.begin(), next.end());
          return false;
        });
      });
}

bool is_broken(const Goal& goal, const Found& found) {
  const Words world = found.worlds.back();
  for (uint32_t subject = 0; subject < goal.subjects; ++subject) {
    if (goal.kind == LOCKSTEP_KIND_INVARIANT && !goal.holds(world, subject)) return true;
    if (goal.allows && !found.plays.empty() &&
        !goal.allows(found.worlds[found.plays.size() - 1], world, subject)) {
      return true;
    }
  }
  return false;
}

}  // namespace

Replayed replay_cells(Inquiry& inquiry, const SavedTrace& saved) {
  Bounds bounds = inquiry.bounds;
  bounds.growth = max_budget;
  CellSearch search(inquiry, bounds, {});
  add_calls(search, saved);
  search.game = std::make_unique<CellGame>(inquiry, search.menu, search.cache, *search.repertoire,
                                           bounds, Scenario(), Places::most);
  std::vector<Trial> trials;
  for (const auto& group : property_trials(inquiry)) {
    trials.insert(trials.end(), group.second.begin(), group.second.end());
  }
  Found found = {.worlds = {std::vector<uint32_t>(Places::most)}};
  Replayed replayed;
  for (size_t index = 0; index < saved.steps.size(); ++index) {
    if (index != 0 && !follow(search, saved.steps[index].action, found)) {
      replayed.divergence =
          fmt::format("step {} is not possible: {}", index + 1, saved.steps[index].words);
      break;
    }
    if (found.worlds.back()[broken_word] != 0) {
      const Objection objection = bug_objection(search, found);
      return {objection.trace, "", *property_broken_by(inquiry, *found.plays.back().ending),
              objection.reason};
    }
    for (const Trial& trial : trials) {
      if (!is_broken(trial.goal(search), found)) continue;
      const Objection objection = trial.object(search, found);
      return {objection.trace, "", trial.claim.name, objection.reason};
    }
  }
  replayed.trace = Story(search, found).trace;
  return replayed;
}

}  // namespace lockstep::exploration
