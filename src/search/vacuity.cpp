#include "search/vacuity.h"

#include <fmt/core.h>

#include "base/text.h"

namespace lockstep {

std::optional<std::string> why_vacuous(const System& system, const Explored& explored,
                                       uint16_t index) {
  const Property& property = *system.properties[index];
  if (system.subject_count(index) == 0) return "it has no subjects, so it says nothing";
  for (const Check& check : system.world_checks) {
    if (check.property != index || check.witnessed == nullptr || *check.witnessed) continue;
    return property.subjects == nullptr
               ? "no world reaches this witness"
               : fmt::format("no world reaches this witness for subject {}", check.subject);
  }
  if (property.kind == LOCKSTEP_KIND_QUIESCENCE && !explored.saw_quiescence) {
    return "no world is quiescent, so it was never asked; a timer that never stops calls for a "
           "liveness property";
  }
  if (property.kind == LOCKSTEP_KIND_ACTION && !explored.saw_change) {
    return "no move changes the world, so it was never asked";
  }
  if (property.kind == LOCKSTEP_KIND_LINEARIZABLE && !system.request_answered) {
    return "no request is ever answered under its token, so it says nothing";
  }
  return std::nullopt;
}

std::vector<std::string> never_seen(const System& system) {
  const Model& model = system.model;
  std::vector<std::string> names;
  for (size_t action = 0; action < model.actions.size(); ++action) {
    if (!system.actions_taken[action]) names.emplace_back(model.actions[action].name);
  }
  static constexpr std::array<const char*, 7> kinds = {"",        "start",   "message", "timer",
                                                       "written", "request", "reset"};
  for (size_t kind = LOCKSTEP_START; model.has_nodes() && kind < kinds.size(); ++kind) {
    std::vector<std::string> roles;
    for (size_t role = 0; role < model.roles.size(); ++role) {
      if ((system.events_seen[role] >> kind & 1) == 0) roles.emplace_back(model.roles[role].name);
    }
    if (roles.size() == model.roles.size()) {
      names.emplace_back(kinds.at(kind));
    } else if (!roles.empty()) {
      names.push_back(fmt::format("{} (to {})", kinds.at(kind), joined(roles, " or ")));
    }
  }
  return names;
}

std::vector<std::string> unused_budgets(const System& system, const Options& asked) {
  const Environment& environment = system.environment;
  std::vector<std::string> notes;
  const auto compare = [&](const char* key, const auto& wanted, uint32_t used) {
    if (wanted.value_or(0) > used) {
      notes.push_back(
          fmt::format("`{}` has no effect on a {} network", key, name_of(environment.network)));
    }
  };
  compare("drops", asked.drops, environment.budget.drops);
  compare("dups", asked.dups, environment.budget.dups);
  return notes;
}

}  // namespace lockstep
