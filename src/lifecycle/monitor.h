#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lifecycle/brief.h"
#include "lifecycle/state_graph.h"

namespace lockstep {

// A demand as one bit that follows an instance from state to state. The declared graph and the
// compiled handlers are judged by the same one.
struct Monitor {
  enum class Sight : uint8_t { calm, alert, broken };

  // Entering the initial state counts.
  Sight enter(Sight before, uint32_t state) const {
    if (before == Sight::broken || (before == Sight::alert && breaks[state])) return Sight::broken;
    if (calms[state]) return Sight::calm;
    return alerts[state] ? Sight::alert : before;
  }

  Sight start = Sight::alert;
  StateSet alerts;
  StateSet calms;
  StateSet breaks;         // While it is alert.
  bool must_calm = false;  // No run may stay alert for ever.
};

// A demand on one lifecycle.
struct Expectation {
  std::string name;    // "before.paid"
  std::string claim;   // "`paid` comes only after `approved`"
  std::string breach;  // "`paid` can be reached without `approved`"
  ir::LifecycleId lifecycle = {};
  Monitor monitor;
};

// Throws an Error for a name that the program does not have.
std::vector<Expectation> resolve(const Brief& brief, const ir::Program& program);

// A way through a graph, from its initial state.
struct StatePath {
  std::vector<uint32_t> states;
  bool loops = false;  // The last state repeats an earlier one.
};

// A shortest path that breaks the monitor, or one that stops or circles while it must calm.
std::optional<StatePath> refute(const StateGraph& graph, const Monitor& monitor);

// The states in which the monitor can be alert.
StateSet alert_states(const StateGraph& graph, const Monitor& monitor);

// A shortest path to one of `goals`.
std::optional<StatePath> path_to(const StateGraph& graph, const StateSet& goals);

// "submitted → paid". A long one is shown by its two ends.
std::string path_text(const ir::Lifecycle& lifecycle, const StatePath& path);

}  // namespace lockstep
