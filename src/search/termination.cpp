#include "search/termination.h"

#include <algorithm>

namespace lockstep {

Termination::Termination(const System& system)
    : system_(system), possible_(system.has_liveness()), changes_(system.model.nodes) {}

void Termination::note(ActionId action_id, PartId before, const Reaction& reaction) {
  if (!possible_ || reaction.failure) return;
  const Action& action = system_.parts.actions[action_id];
  const Duty& duty = system_.parts.duties[reaction.duty];
  if (duty.pace != Pace::progress || action.kind == ActionKind::see_reset) return;
  if (reaction.local != before) {
    const std::lock_guard lock(mutex_);
    changes_[action.node].push_back({before, reaction.local});
    return;
  }
  const bool renews = system_.environment.network == Network::set ? duty.rearmed != List::empty
                                                                  : !reaction.mail.empty();
  if (action.kind != ActionKind::deliver || renews) possible_ = false;
}

// Takes away local parts that nothing leads to. What is left lies on a cycle, or after one.
bool Termination::is_proved() {
  for (uint32_t node = 0; node < changes_.size() && possible_; ++node) {
    std::vector<Change>& changes = changes_[node];
    std::ranges::sort(changes, {}, &Change::before);
    std::vector<uint32_t> ways_in(system_.parts.value_count(local_field(node)));
    for (const Change& change : changes) ++ways_in[change.after];
    std::vector<PartId> taken;
    for (PartId local = 0; local < ways_in.size(); ++local) {
      if (ways_in[local] == 0) taken.push_back(local);
    }
    for (size_t next = 0; next < taken.size(); ++next) {
      for (const Change& change :
           std::ranges::equal_range(changes, taken[next], {}, &Change::before)) {
        if (--ways_in[change.after] == 0) taken.push_back(change.after);
      }
    }
    if (taken.size() < ways_in.size()) possible_ = false;
  }
  return possible_;
}

}  // namespace lockstep
