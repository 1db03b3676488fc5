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
  std::vector<std::string> lines;
  for (size_t action = 0; action < model.actions.size(); ++action) {
    if (!system.actions_taken[action])
      lines.push_back(fmt::format("action `{}`", model.actions[action].name));
  }
  static constexpr std::array<const char*, 7> kinds = {"",        "start",   "message", "timer",
                                                       "written", "request", "reset"};
  for (size_t role = 0; model.has_nodes() && role < model.roles.size(); ++role) {
    for (size_t kind = LOCKSTEP_START; kind < kinds.size(); ++kind) {
      if ((system.events_seen[role] >> kind & 1) != 0) continue;
      lines.push_back(
          model.roles.size() == 1
              ? fmt::format("`{}` events", kinds.at(kind))
              : fmt::format("`{}` events of role {}", kinds.at(kind), model.roles[role].name));
    }
  }
  return lines;
}

}  // namespace lockstep
