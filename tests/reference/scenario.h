#pragma once

#include <lockstep/model.h>

#include <optional>
#include <string>
#include <utility>

#include "base/options.h"

namespace reference {

// A model, and all that is needed to search it.
struct Scenario {
  const lockstep_model* model;
  lockstep::Options options;

  // The options in words, for a failing test.
  std::string describe() const;
};

// The seed picks the protocol, the budgets and the properties.
// Successive seeds take the networks, or the kinds of state, in turn.
constexpr uint32_t kinds_of_network = 4;
constexpr uint32_t kinds_of_state = 3;
Scenario random_nodes_scenario(uint32_t seed);
Scenario random_actions_scenario(uint32_t seed);

// Most random goals are met or missed whatever the rules of fairness are. This widens the goal of
// one property until it is only just met, and gives the last scenario that fails and the first that
// passes. A single cycle or path tells them apart. Absent if the protocol is large or has no cycle.
std::optional<std::pair<Scenario, Scenario>> find_brink(Scenario scenario);

}  // namespace reference
