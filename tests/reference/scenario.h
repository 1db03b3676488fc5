#pragma once

#include <lockstep/model.h>

#include <string>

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
Scenario random_nodes_scenario(uint32_t seed, lockstep::Network network);
Scenario random_actions_scenario(uint32_t seed, const lockstep_model& model);

}  // namespace reference
