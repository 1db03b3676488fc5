#pragma once

#include <optional>
#include <string>
#include <vector>

#include "search/breadth_first.h"

// What a finished search never saw happen.
namespace lockstep {

// Why a selected property says nothing about this model, if that is so. For a witness, that it was
// never reached.
std::optional<std::string> why_vacuous(const System& system, const Explored& explored,
                                       uint16_t index);

// The kinds of event that each role never got, or the actions that were never possible.
std::vector<std::string> never_seen(const System& system);

// A note for each budget that was asked for, and that the network cannot spend.
std::vector<std::string> unused_budgets(const System& system, const Options& asked);

}  // namespace lockstep
