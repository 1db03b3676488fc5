#pragma once

#include <optional>
#include <vector>

#include "core/runner.h"
#include "world/history.h"
#include "world/network.h"
#include "world/system.h"

namespace lockstep {

// One way in which a node can take an action: a function of its local part and the action alone.
struct Reaction {
  PartId local = 0;
  std::vector<MailId> mail;  // At most one for each node.
  DutyId duty = {};
  ObservationId observation = ObservationId::none;
  std::optional<Failure> failure;  // When set, the move goes nowhere.

  // For traces.
  std::shared_ptr<const StepOutput> step;
  std::vector<uint32_t> kept;  // The pending writes that survived a crash.
  uint32_t cut = 0;
};

// The rules of steps, timers, disks and crashes, as tests/calibration/tla/Env.tla defines them.
// Each worker has its own.
class NodeRules {
 public:
  NodeRules(System& system, Runner& runner, bool cached, bool merges = true)
      : system_(system), parts_(system.parts), runner_(runner), cached_(cached), merges_(merges) {}

  // The moves that the node's own effects have made possible: a write finishing, a timer firing.
  std::vector<ActionId> own_actions(uint32_t node, PartId local);

  // A crash inside each step that the node could make. Most have no reaction.
  std::vector<Opening> interruptions(uint32_t node, PartId local, PartId inbox, PartId budget);

  std::vector<Reaction> react(ActionId action, PartId local);

 private:
  StepOutputs call(const StepInput& input);
  StepOutput apply(uint32_t node, Blob disk, Blob record);
  // Takes the action's event from the local part, and fills in the step's input.
  std::optional<Failure> arrive(const Action& action, Local& local, StepInput& input);
  void interrupt(const Action& action, Local before, std::vector<Reaction>& reactions);
  void crash_after(const Action& action, const Local& before, const StepInput& input,
                   const StepOutput& part, std::vector<Reaction>& reactions);
  void crash(const Action& action, const Local& before, std::vector<Reaction>& reactions);
  void step(const Action& action, const Local& before, const StepInput& input,
            std::vector<Reaction>& reactions);
  Local carry_out(const Action& action, Local local, const StepOutput& output, Reaction& reaction);
  DutyId duty_of(const Action& action, const std::vector<ActionId>& rearmed);

  System& system_;
  Parts& parts_;
  Runner& runner_;
  bool cached_;
  bool merges_;
  uint64_t calls_ = 0;
  uint64_t hits_ = 0;
};

}  // namespace lockstep
