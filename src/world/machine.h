#pragma once

#include <optional>
#include <vector>

#include "world/history.h"
#include "world/judge.h"
#include "world/network.h"
#include "world/node_rules.h"

namespace lockstep {

struct Move {
  ActionId action = ActionId::none;
  std::vector<uint32_t> choices;
  std::vector<uint32_t> kept;  // The pending writes that survived a crash.
  std::vector<Effect> effects;
  uint64_t blocked = 0;  // Peers that none of those effects reached.
  DutyId duty = {};
  World to;
  // The move itself failed. After a fault of the core, `to` is the world that it left from.
  std::optional<Failure> failure;

  uint32_t cut = 0;  // In a crash inside a step, how many of the effects came first.

  // Whether the same was chosen.
  bool picks_as(const Move& other) const {
    return choices == other.choices && kept == other.kept && cut == other.cut;
  }

  // Whether it reaches a world, if perhaps one that a property objects to.
  bool arrives() const { return !failure || failure->rank.stage == Rank::Stage::edge; }
};

// Everything that can be said of one world without a search.
struct Inspection {
  std::optional<Failure> failure;   // The one of least rank.
  std::optional<Move> failed_move;  // Unless the failure is the world's own.
  std::vector<Move> moves;          // Those that did not fail. Incomplete after a failure.
  bool quiescent = true;
};

// Whether two worlds differ in more than their history.
bool differ(const World& a, const World& b);

// Moves a world one action at a time, on the real code and with no cache. The search does the same
// from tables; traces are made here, so each one that is printed has really run. Moves come in an
// order that depends only on content. Each worker has its own.
class Machine {
 public:
  // With `merges` off, the memories of hosted nodes stay as their steps leave them.
  explicit Machine(System& system, bool merges = true)
      : system(system),
        runner(system.model),
        judge(system),
        observers(system),
        cached_rules(system, runner, true),
        rules_(system, runner, false, merges) {}

  // The ways to start every node. They end with the first that fails, if one does.
  std::vector<Move> starts();

  std::vector<Opening> openings(const World& world);
  std::vector<Move> take(const World& world, const Opening& opening);
  std::vector<Move> moves(const World& world);

  // With `check` off, it asks no property about worlds or edges.
  Inspection inspect(const World& world, bool check = true);

  // Asks the invariants and the quiescence properties, running no step that they do not need.
  std::optional<Failure> check_world(const World& world);

  // Asks the action properties about a move, unless it has failed already.
  void check_move(const World& from, Move& move);

  // The action and the duty of a successor in an actions model.
  std::pair<ActionId, DutyId> name_successor(uint32_t action,
                                             const std::array<int32_t, 4>& arguments);

  System& system;
  Runner runner;
  Judge judge;
  Observers observers;
  NodeRules cached_rules;  // For filling the search's tables.

 private:
  std::vector<Move> take_node_action(const World& world, const Opening& opening);
  std::vector<Move> call_shared(const World& world, const Action& action);
  void observe(Move& move, ObservationId observation);

  NodeRules rules_;
};

}  // namespace lockstep
