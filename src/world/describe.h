#pragma once

#include <string>
#include <vector>

#include "schema/value.h"
#include "world/machine.h"

// Worlds and moves by their content, with the names of the user's own types.
namespace lockstep {

// A node's inbox, pending writes and replies are cut short after `most_items`.
Value world_value(const System& system, const World& world, size_t most_items);

// These two identify a move among those of its world: the first by what the environment does, the
// second also by what was then chosen.
Value action_value(const System& system, ActionId id);
Value move_value(const System& system, const Move& move);

std::string move_words(const System& system, const World& from, const Move& move);
std::vector<std::string> effect_words(const System& system, const Move& move);

// "delivery from node 0 to node 1", "timer LEASE of node 0".
std::string obligation_words(const System& system, ActionId obligation);

}  // namespace lockstep
