// Worlds and moves as the reference checker keeps them: whole, in standard containers.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <tuple>

#include "base/options.h"
#include "reference/host.h"

namespace reference {

struct Node {
  Memory memory;
  Blob disk;
  std::vector<Blob> pending;
  std::set<uint32_t> timers;
  std::set<uint32_t> resets;
  std::multiset<Blob> replies;

  auto operator<=>(const Node&) const = default;
};

// Oldest first on tcp and fifo, and sorted on bag and set. An absent message is tcp's Break.
using Link = std::vector<std::optional<Blob>>;

// The variable `w` of Env.tla. An actions model uses the memory of one node and nothing else.
struct Visible {
  uint32_t drops = 0;
  uint32_t dups = 0;
  uint32_t retries = 0;
  uint32_t crashes = 0;
  std::vector<Node> nodes;
  std::vector<Link> links;
  std::set<uint32_t> unasked;

  Link& link(uint32_t from, uint32_t to) { return links[from * nodes.size() + to]; }
  const Link& link(uint32_t from, uint32_t to) const { return links[from * nodes.size() + to]; }
  auto operator<=>(const Visible&) const = default;
};

struct World {
  Visible visible;
  std::vector<Blob> histories;  // One for each selected property.

  auto operator<=>(const World&) const = default;
};

// The fields are in the order of the round robin. An action uses `owner` for its index and `detail`
// for its arguments.
struct Obligation {
  enum class Kind : uint8_t { flush, timer, reset, delivery, action };

  uint32_t owner = 0;
  Kind kind = Kind::action;
  Arguments detail{};  // The peer or the timer.
  Blob message{};
  bool strong = false;

  auto operator<=>(const Obligation&) const = default;
};

enum class Cause : uint8_t { progress, request, fault };

struct Move {
  World world;  // Where it leads.
  Cause cause = Cause::progress;
  std::optional<Obligation> obligation{};
  std::vector<Obligation> postponed{};  // The timers that it armed.
  std::set<size_t> rejected_by{};       // Properties whose `observe` refused it.
  bool threw = false;
};

struct Offer {
  uint32_t node;
  Blob request;
};

// A model with its options. Every option of the environment must be given.
struct System {
  System(const lockstep_model& model, lockstep::Options chosen);

  const lockstep_core& core;
  lockstep::Options options;
  Machine machine;
  std::vector<lockstep_property> properties;  // Those selected, in the model's order.
  std::vector<Offer> offers;

  bool has_actions() const { return core.actions.count > 0; }
  World blank_world() const;

  // Shows a step to each property that keeps watch.
  void observe(lockstep_step step, Move& move) const;

  uint32_t subjects(size_t property) const;
  bool ask(bool (*predicate)(const lockstep_world*), size_t property, uint32_t subject,
           const World& world) const;
  bool allows(size_t property, uint32_t subject, const World& before, const World& after) const;
};

template <class Item>
std::span<const Item> items_of(const lockstep_list& list) {
  return {static_cast<const Item*>(list.items), list.count};
}

// Init and Next, for each shape of model.
std::vector<Move> boot_nodes(const System& system);
std::vector<Move> node_moves(const System& system, const World& world);
std::vector<Move> init_actions(const System& system);
std::vector<Move> action_moves(const System& system, const World& world);

}  // namespace reference
