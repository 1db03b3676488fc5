// The reference checker: one thread, whole worlds in an ordered map, no cache. It shares no code
// with the engine, and is meant to be plainly right at any cost in speed.
#pragma once

#include <lockstep/model.h>

#include <optional>
#include <string>

#include "base/options.h"

namespace reference {

enum class Finding : uint8_t {
  pass,
  bad_start,   // A step property refused a first boot, so no world was reached.
  bad_world,   // An invariant or a quiescence property.
  bad_move,    // An action or step property, or a core that threw.
  vacuous,     // Also a witness that was not reached.
  fair_cycle,  // A liveness property.
  dead_end,    // A can-reach property.
  too_slow,    // A reaches-within property.
};

struct Answer {
  Finding finding = Finding::pass;
  std::string violated;
  uint64_t states = 0;
  uint64_t depth = 0;
  std::optional<size_t> trace_length;  // Absent where more than one length would be right.
  bool has_cycle = false;              // Known only after a complete search.
};

// Absent if there are more than `max_states` worlds. For a core of nodes, every option of the
// environment but fairness must be given. Linearizability is not supported.
std::optional<Answer> check(const lockstep_model& model, const lockstep::Options& options,
                            uint64_t max_states);

}  // namespace reference
