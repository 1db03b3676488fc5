#include "world/fairness.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "world/describe.h"

namespace lockstep {
namespace {

constexpr size_t max_plain_worlds = 1'000'000;

class Referee {
 public:
  Referee(Machine& machine, Execution& execution)
      : machine_(machine),
        system_(machine.system),
        execution_(execution),
        moves_(execution.moves) {}

  bool holds(const Check& check, const World& world) {
    uint64_t answer = 0;
    keep_first(fault, machine_.judge.evaluate({&check, 1}, world.data(), answer));
    return answer != 0;
  }

  // The first index from which the goal is false to the end.
  size_t goal_missed_from(const Check& goal) {
    size_t first = moves_.size();
    while (first > 0 && !holds(goal, moves_[first - 1].to)) --first;
    return first;
  }

  bool loops_fairly() {
    const auto start = execution_.loop_start;
    if (!start || *start >= moves_.size() || moves_[*start].to != execution_.world()) return false;
    std::vector<ActionId> somewhere;
    std::vector<ActionId> everywhere = enabled(execution_.world());
    std::set<ActionId> taken;
    std::set<ActionId> postponed;
    for (size_t index = *start + 1; index < moves_.size(); ++index) {
      const std::vector<ActionId> here = enabled(moves_[index].to);
      somewhere.insert(somewhere.end(), here.begin(), here.end());
      std::erase_if(everywhere, [&](ActionId owed) { return std::ranges::count(here, owed) == 0; });
      const Duty& duty = system_.parts.duties[moves_[index].duty];
      if (differ(moves_[index - 1].to, moves_[index].to)) taken.insert(duty.obligation);
      for (const ActionId timer : system_.parts.items<ActionId>(duty.rearmed)) {
        postponed.insert(timer);
      }
    }
    somewhere.insert(somewhere.end(), everywhere.begin(), everywhere.end());
    notes_.clear();
    for (const ActionId owed : in_order(somewhere)) {
      if (taken.contains(owed)) continue;
      const std::string words = obligation_words(system_, owed);
      if (postponed.contains(owed)) {
        notes_.push_back(words + " is never owed, because the loop keeps arming it again");
      } else if (is_strong(system_, owed) || std::ranges::count(everywhere, owed) != 0) {
        return false;
      } else {
        notes_.push_back(words + " is never owed, because it does not stay possible");
      }
    }
    notes_.insert(notes_.begin(), somewhere.empty()
                                      ? "nothing is owed here, so the run may stay for ever"
                                      : "the loop is fair: it does all that it owes");
    note_optional_moves();
    return true;
  }

  // Whether the last `steps` moves are the round-robin schedule's, begun afresh.
  bool ends_in_schedule(size_t steps) {
    std::optional<ActionId> last;
    for (size_t index = moves_.size() - steps; index < moves_.size(); ++index) {
      const std::vector<ActionId> owed = enabled(moves_[index - 1].to);
      if (owed.empty() || !differ(moves_[index - 1].to, moves_[index].to)) return false;
      const auto next = std::ranges::find_if(
          owed, [&](ActionId other) { return !last || owed_before(system_, *last, other); });
      last = next != owed.end() ? *next : owed.front();
      if (system_.parts.duties[moves_[index].duty].obligation != *last) return false;
    }
    notes_ = {
        fmt::format("the round-robin schedule takes over after step {}", moves_.size() - steps)};
    return true;
  }

  bool is_stuck() {
    notes_ = {"nothing is owed here, so the schedule goes no further"};
    return enabled(execution_.world()).empty();
  }

  bool can_reach(const Check& goal) {
    std::set<World> seen = {execution_.world()};
    for (std::deque<World> queue = {execution_.world()}; !queue.empty(); queue.pop_front()) {
      if (holds(goal, queue.front()) || fault) return true;
      if (seen.size() > max_plain_worlds) {
        throw Exhausted("too many worlds follow the trace to replay them all; use `verify`");
      }
      for (const Move& move : machine_.moves(queue.front())) {
        if (!move.arrives()) return true;
        if (system_.parts.duties[move.duty].pace != Pace::fault && seen.insert(move.to).second) {
          queue.push_back(move.to);
        }
      }
    }
    return false;
  }

  void publish_notes() { execution_.notes = notes_; }

  std::optional<Failure> fault;  // Of a property's own code.

 private:
  std::vector<ActionId> in_order(std::vector<ActionId> owed) const {
    std::ranges::sort(owed, [&](ActionId a, ActionId b) { return owed_before(system_, a, b); });
    owed.erase(std::ranges::unique(owed).begin(), owed.end());
    return owed;
  }

  std::vector<ActionId> enabled(const World& world) {
    std::vector<ActionId> owed;
    for (const Move& move : machine_.moves(world)) {
      const ActionId obligation = system_.parts.duties[move.duty].obligation;
      if (obligation != ActionId::none && differ(world, move.to)) owed.push_back(obligation);
    }
    return in_order(owed);
  }

  void note_optional_moves() {
    std::set<std::string> names;
    for (const Move& move : machine_.moves(execution_.world())) {
      const Duty& duty = system_.parts.duties[move.duty];
      if (duty.obligation != ActionId::none || !differ(execution_.world(), move.to)) continue;
      if (system_.model.has_nodes()) {
        names.insert(duty.pace == Pace::request ? "a new request" : "a fault");
      } else {
        names.insert(fmt::format(
            "`{}`", system_.model.actions[system_.parts.actions[move.action].number].name));
      }
    }
    for (const std::string& name : names) notes_.push_back(name + " is possible, but never owed");
  }

  Machine& machine_;
  System& system_;
  Execution& execution_;
  const std::vector<Move>& moves_;
  std::vector<std::string> notes_;
};

bool refutes_for(Referee& referee, const Property& property, const Check& goal,
                 const Check& premise, const Execution& execution) {
  // The trace may be one that ends where the premise's own code fails.
  if (property.kind == LOCKSTEP_KIND_LEADS_TO) referee.holds(premise, execution.world());
  const size_t length = execution.moves.size();
  const size_t missed = referee.goal_missed_from(goal);
  if (missed == length) return false;
  switch (property.kind) {
    case LOCKSTEP_KIND_CAN_REACH: return !referee.can_reach(goal);
    case LOCKSTEP_KIND_REACHES_WITHIN:
      return referee.is_stuck() ||
             (length - missed > property.steps && referee.ends_in_schedule(property.steps));
    case LOCKSTEP_KIND_EVENTUALLY: return missed == 0 && referee.loops_fairly();
    case LOCKSTEP_KIND_LEADS_TO:
      if (std::none_of(execution.moves.begin() + static_cast<ptrdiff_t>(missed),
                       execution.moves.end(),
                       [&](const Move& move) { return referee.holds(premise, move.to); })) {
        return false;
      }
      [[fallthrough]];
    default: return missed <= execution.loop_start.value_or(0) && referee.loops_fairly();
  }
}

}  // namespace

bool is_strong(const System& system, ActionId obligation) {
  const Action& action = system.parts.actions[obligation];
  return system.environment.fairness == Fairness::strong ||
         (action.kind == ActionKind::act &&
          system.model.actions[action.number].fairness == LOCKSTEP_STRONGLY_FAIR);
}

bool owed_before(const System& system, ActionId a, ActionId b) {
  const Action& x = system.parts.actions[a];
  const Action& y = system.parts.actions[b];
  const auto head = [](const Action& action) {
    return std::tie(action.node, action.kind, action.peer, action.number);
  };
  if (head(x) != head(y)) return head(x) < head(y);
  if (x.kind != ActionKind::act) return system.parts[x.body] < system.parts[y.body];
  return arguments_of(system.parts, x) < arguments_of(system.parts, y);
}

std::vector<std::string> liveness_assumptions(const System& system) {
  const bool strong = system.environment.fairness == Fairness::strong;
  if (system.model.has_nodes()) {
    return {fmt::format("{} fairness for each node's writes, each timer, each reset and each {}",
                        name_of(system.environment.fairness),
                        system.environment.has_links() ? "link" : "distinct message"),
            "a timer that is always armed again need not fire, and no request or fault need happen",
            "faults stop when their budgets are spent, and a crashed node restarts at once"};
  }
  std::array<std::vector<std::string>, 3> names;
  for (const lockstep_action& action : system.model.actions) {
    const bool owed =
        action.fairness == LOCKSTEP_WEAKLY_FAIR || action.fairness == LOCKSTEP_STRONGLY_FAIR;
    names.at(!owed ? 0 : strong ? 2 : action.fairness).emplace_back(action.name);
  }
  constexpr std::array<const char*, 3> labels = {"no fairness", "weak fairness", "strong fairness"};
  std::vector<std::string> lines;
  for (size_t kind = 0; kind < names.size(); ++kind) {
    if (!names.at(kind).empty()) {
      lines.push_back(fmt::format("{} for {}", labels.at(kind), joined(names.at(kind))));
    }
  }
  return lines;
}

Failure liveness_failure(const System& system, const Check& goal) {
  const Property& property = *system.properties[goal.property];
  std::string reason =
      property.subjects != nullptr ? fmt::format("for subject {}, ", goal.subject) : "";
  switch (property.kind) {
    case LOCKSTEP_KIND_EVENTUALLY: reason += "a fair run never reaches the goal"; break;
    case LOCKSTEP_KIND_ALWAYS_EVENTUALLY:
      reason += "a fair run stays away from the goal for ever";
      break;
    case LOCKSTEP_KIND_LEADS_TO:
      reason += "a fair run meets the premise and never reaches the goal";
      break;
    case LOCKSTEP_KIND_CAN_REACH:
      reason += "from the last world, no run without faults reaches the goal";
      break;
    default:
      reason += fmt::format("the round-robin schedule does not reach the goal within {}",
                            counted(property.steps, "step"));
  }
  return {{Rank::Stage::world, goal.property}, property.name, reason, goal.subject};
}

std::optional<Failure> refutes(Machine& machine, uint16_t property, Execution& execution) {
  const System& system = machine.system;
  Referee referee(machine, execution);
  const std::vector<Check> premises = system.checks_of(property, true);
  for (const Check& goal : system.checks_of(property)) {
    const bool refuted =
        refutes_for(referee, *system.properties[property], goal, premises[goal.subject], execution);
    if (referee.fault) return referee.fault;
    if (!refuted) continue;
    referee.publish_notes();
    return liveness_failure(system, goal);
  }
  return std::nullopt;
}

}  // namespace lockstep
