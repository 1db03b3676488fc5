#pragma once

#include <deque>
#include <set>

#include "explore/menu.h"

namespace lockstep::exploration {

// One machine or function, called from outside. A world is where it has stopped between two steps.
// Only one thread may play it.
class MachineGame : public Game {
 public:
  // Each result of the outside calls in `fair` is owed.
  MachineGame(const Inquiry& inquiry, Menu& menu, ir::FunctionId machine, uint32_t growth,
              std::set<std::string> fair);

  size_t words() const override { return stop_word + 1; }
  bool plays(Words world, lockstep_fairness fairness, const Visit& visit) override;

  // It has completed, or was never started, or nothing is known of how it goes on.
  bool is_at_rest(Words world);

  bool was_started = false;
  bool was_cut = false;
  std::set<std::pair<ir::FunctionId, uint32_t>> visited;  // States, counted from 1.
  std::set<ir::OutsideId> answered;
  std::set<ir::OutsideId> unanswered;  // No explored answer met its `ensures`, somewhere.

 private:
  static constexpr uint32_t stop_word = header_words;
  static constexpr uint32_t completed = 1;

  struct Stop {
    const Returned* at = nullptr;
    std::optional<std::vector<const Ending*>> endings;
  };

  const std::vector<const Ending*>& endings(uint32_t stop);
  void step(const Returned* from, const std::string& arguments,
            const std::vector<Question>& questions, std::vector<const Ending*>& into);
  std::set<ir::Integer> magnitudes(const Returned& at) const;
  bool is_in_cycle(const Returned& at);

  const Inquiry& inquiry_;
  Menu& menu_;
  ir::FunctionId machine_;
  uint32_t growth_;
  std::set<std::string> fair_;
  CheckedInvoker invoker_;
  ir::Types types_;
  ir::TypeId frame_ = ir::TypeId::unit;
  std::set<ir::Integer> constants_;
  std::deque<Ending> all_endings_;
  std::deque<Stop> stops_;
  std::map<std::string_view, uint32_t> stop_numbers_;
  std::map<std::pair<std::string, std::string>, uint32_t> duties_;
  std::map<std::pair<ir::FunctionId, uint32_t>, bool> cyclic_;
};

}  // namespace lockstep::exploration
