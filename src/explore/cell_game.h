#pragma once

#include <set>

#include "explore/repertoire.h"
#include "lifecycle/monitor.h"

namespace lockstep::exploration {

// What one search of the cells assumes and watches.
struct Scenario {
  std::vector<uint32_t> assumptions;
  std::set<std::string>
      excused;  // Properties whose bugs count as refusals, being reported already.
  bool excuses_all = false;
  bool has_liveness = false;

  // A monitor follows the instance with this key.
  const Monitor* monitor = nullptr;
  std::string watched;
  // Its moves are owed, and so is a way out of every world. The only fair runs that stay alert are
  // then those in which it moves for ever.
  bool seeks_cycle = false;
};

// Every cell of a program, with the host's commands, outcomes and deadlines.
class CellGame : public Game {
 public:
  CellGame(const Inquiry& inquiry, Menu& menu, CallCache& cache, const Repertoire& repertoire,
           const Bounds& bounds, Scenario given, size_t words);

  size_t words() const override { return words_; }
  bool plays(Words world, lockstep_fairness fairness, const Visit& visit) override;

  // A predicate, for each explored value of its parameters.
  std::vector<Call*> predicates(ir::FunctionId function, ir::FunctionId parameters_of);

  // One that fails is false.
  bool ask(Call& predicate, Words world, Words before = {});

  bool meets_assumptions(Words world);
  bool is_busy(Words world) const;  // A command, an outcome or a deadline is pending.
  Monitor::Sight sight(Words world) const;

  CallCache& cache;
  const Scenario scenario;
  // Relaxed: they only rise, and are read after the workers have stopped.
  std::atomic<bool> was_cut = false;
  std::atomic<bool> was_steering_cut = false;

 private:
  class Turn;

  const Inquiry& inquiry_;
  Menu& menu_;
  const Repertoire& repertoire_;
  Bounds bounds_;
  size_t words_;
  bool has_pending_ = false;
  uint32_t watched_ = 0;
  Monitor::Sight first_sight_ = Monitor::Sight::calm;
  std::vector<bool> is_fair_;  // By function.
  bool any_fair_ = false;
  std::vector<Call*> assumed_;
};

// Whether the budget for growth, rather than that for new ids, keeps a play from being made.
inline bool is_stunted(const Play& play) {
  return play.cut && (play.steers || play.ending->growth != Growth::mints);
}

// The property that an ending breaks, if any.
std::optional<std::string> property_broken_by(const Inquiry& inquiry, const Ending& ending);

// Whether the program dispatches a command or schedules a deadline.
bool is_controller(const ir::Program& program);

}  // namespace lockstep::exploration
