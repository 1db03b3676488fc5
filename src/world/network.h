#pragma once

#include <optional>
#include <vector>

#include "world/parts.h"
#include "world/system.h"

// The rules of the four networks and of the budgets, as tests/calibration/tla/Env.tla defines them.
// Each is a function of one part of the world, so that the search can remember its answer.
namespace lockstep {

// The budget that a move draws on.
enum class Spend : uint8_t { nothing, drop, dup, crash };
inline constexpr std::array fault_spends = {Spend::drop, Spend::dup, Spend::crash};

// A move that a node's inbox makes possible.
struct Offer {
  ActionId action = ActionId::none;
  PartId inbox = 0;      // What is left before the node's own mail arrives.
  uint64_t blocked = 0;  // Peers to which the node would then write into a dead connection.
};

// A way for the environment to move, before anything is chosen.
struct Opening {
  Offer offer;
  PartId budget = 0;  // What is left after it.
};

std::vector<Offer> inbox_offers(System& system, uint32_t node, PartId inbox, Spend spend);

// Peers whose reset the node has yet to see.
uint64_t blocked_peers(const System& system, uint32_t node, PartId inbox);

// The inbox after the mail. Empty if it would be longer than max_queue_length.
std::optional<PartId> receive(System& system, MailId mail, PartId inbox);

// Empty if that budget is spent.
std::optional<PartId> budget_after(System& system, PartId budget, Spend spend);

struct RequestOffer {
  ActionId action = ActionId::none;
  uint32_t node = 0;
  PartId budget = 0;
};

// First requests, or retries.
std::vector<RequestOffer> request_offers(System& system, PartId budget, bool retries);

}  // namespace lockstep
