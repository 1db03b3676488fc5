// A program under test, as the search sees it: an actions model over a few words of state.
#pragma once

#include <lockstep/model.h>

#include <atomic>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "program/invoker.h"
#include "search/outcome.h"
#include "search/simulate.h"

namespace lockstep::exploration {

// A world. The first is all zeros.
using Words = std::span<const uint32_t>;

// What every world begins with. The first five count the budgets that have been spent.
enum Word : uint32_t {
  grown_word,
  minted_word,
  drops_word,
  dups_word,
  crashes_word,
  watch_word,
  broken_word,  // 1 after a bug. Nothing moves from there.
  header_words,
};

enum class Growth : uint8_t { none, mints, grows };

struct Question {
  ir::OutsideId outside = {};
  std::string answer;
};

// One way in which a call of compiled code ends.
struct Ending {
  // A move of a lifecycle.
  struct Passage {
    uint32_t place = 0;
    ir::LifecycleId lifecycle = {};
    uint32_t from = 0;
    uint32_t to = 0;
  };
  struct Order {
    lockstep_act_kind kind = LOCKSTEP_DISPATCH;
    uint32_t place = 0;
  };

  std::vector<std::pair<uint32_t, uint32_t>> writes;  // Each a word of the world, and its value.
  std::vector<Passage> passages;
  std::vector<Order> orders;
  uint32_t outcome_place = 0;  // Of a command that it performs.
  Growth growth = Growth::none;
  bool steers = false;         // What it grows can affect a lifecycle.
  bool writes_unseen = false;  // To a slot that the search leaves out.
  bool is_bug = false;
  bool is_silent = false;  // An outcome or a deadline was accepted, and nothing came of it.
  bool is_sure = false;    // Only the state of the instance that it moves decides it.
  // Relaxed: it only rises, and is read after the workers have stopped.
  mutable std::atomic<bool> taken = false;

  std::optional<ir::FunctionId> function;
  std::string arguments;
  std::vector<Question> questions;
  Returned returned;
};

struct Play {
  enum class Kind : uint8_t {
    call,
    perform,  // A worker performs a command...
    stray,    // ...or one that a crash left behind does, and its outcome is dropped.
    deliver,
    duplicate,
    lose,
    fire,
    crash,
    escape,  // No real move; see `Scenario::seeks_cycle`.
  };

  Kind kind = Kind::call;
  uint32_t duty = 0;  // Plays that are owed as one.
  uint32_t place = 0;
  const Ending* ending = nullptr;
  bool cut = false;     // The budget for growth is spent, so the search does not make it.
  bool steers = false;  // Then: a lifecycle could have noticed.
};

// Many threads use one at once. What it shows them depends only on the world's content.
class Game {
 public:
  // Returns whether to go on. `next` is of no use if the play is cut.
  using Visit = std::function<bool(const Play& play, Words next)>;

  virtual ~Game() = default;
  virtual size_t words() const = 0;

  // Returns false if `visit` did.
  virtual bool plays(Words world, lockstep_fairness fairness, const Visit& visit) = 0;

  // Among those that are not faults.
  bool any_play(Words world, const std::function<bool(const Play&)>& test);
};

// A property, as `lockstep_property` has it.
struct Goal {
  lockstep_property_kind kind = LOCKSTEP_KIND_INVARIANT;
  std::function<bool(Words, uint32_t subject)> holds;
  uint32_t subjects = 1;
  std::function<bool(Words, uint32_t subject)> premise;
  std::function<bool(Words, Words, uint32_t subject)> allows;
};

// That no bug has broken the world. It must be the first goal.
Goal soundness_goal();

struct Estate;

struct Found {
  Outcome outcome;  // Its properties are the goals.
  size_t goal = 0;  // That failed.
  std::vector<Play> plays;
  std::vector<std::vector<uint32_t>> worlds;  // One more than the plays, if there is a trace.
  const Estate* estate = nullptr;  // After an upgrade, what the first of those is made from.
};

// Searches with the engine, or takes random walks.
Found search(Game& game, const std::vector<Goal>& goals, Request request,
             const std::optional<Walks>& walks);

}  // namespace lockstep::exploration
