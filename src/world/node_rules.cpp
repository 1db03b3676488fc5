#include "world/node_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "world/hosting.h"
#include "world/step.h"

namespace lockstep {
namespace {

// A list that is copied only if a step changes it.
template <class T>
class ListEditor {
 public:
  ListEditor(Parts& parts, List& list) : parts_(parts), list_(list) {}

  std::vector<T>& edit() {
    if (!std::exchange(edited_, true)) items_ = parts_.copy<T>(list_);
    return items_;
  }

  // Returns false if the list has become too long.
  bool store() {
    if (items_.size() > max_queue_length) return false;
    if (edited_) list_ = parts_.list(items_);
    return true;
  }

 private:
  Parts& parts_;
  List& list_;
  std::vector<T> items_;
  bool edited_ = false;
};

Failure too_many(uint32_t node, std::string_view what) {
  return Failure::of_limit(
      fmt::format("node {} has more than {} {}, which is the limit; they seem "
                  "to grow without bound",
                  node, grouped(max_queue_length), what));
}

}  // namespace

std::vector<ActionId> NodeRules::own_actions(uint32_t node, PartId local) {
  const Local& own = parts_.local(node, local);
  std::vector<ActionId> actions;
  if (own.pending != List::empty) {
    actions.push_back(parts_.actions.add(
        {ActionKind::flush, node, 0, 0, parts_.items<Blob>(own.pending).front()}));
  }
  for (const uint32_t timer : parts_.items<uint32_t>(own.timers)) {
    actions.push_back(parts_.actions.add({ActionKind::fire, node, 0, timer}));
  }
  return actions;
}

std::vector<Reaction> NodeRules::react(ActionId action_id, PartId local_id) {
  const Action& action = parts_.actions[action_id];
  Local local = parts_.local(action.node, local_id);
  std::vector<Reaction> reactions;
  StepInput input;
  if (action.inside != ActionId::none) {
    interrupt(action, local, reactions);
  } else if (action.kind == ActionKind::crash) {
    crash(action, local, reactions);
  } else if (action.kind == ActionKind::lose || action.kind == ActionKind::cut) {
    // The node does not notice yet.
    carry_out(action, local, {local.state, local.map}, reactions.emplace_back());
  } else if (auto failure = arrive(action, local, input)) {
    reactions.push_back({.failure = std::move(failure)});
  } else {
    step(action, local, input, reactions);
  }
  return reactions;
}

std::optional<Failure> NodeRules::arrive(const Action& action, Local& local, StepInput& input) {
  input = {.data = action.body};
  switch (action.kind) {
    case ActionKind::flush: {
      auto pending = parts_.copy<Blob>(local.pending);
      pending.erase(pending.begin());
      local.pending = parts_.list(pending);
      StepOutput applied = apply(action.node, local.disk, action.body);
      if (applied.failure) return applied.failure;
      local.disk = applied.state;
      input.kind = LOCKSTEP_WRITTEN;
      break;
    }
    case ActionKind::fire: {
      auto timers = parts_.copy<uint32_t>(local.timers);
      std::erase(timers, action.number);
      local.timers = parts_.list(timers);
      input = {.kind = LOCKSTEP_TIMER, .timer = action.number};
      break;
    }
    case ActionKind::deliver:
    case ActionKind::duplicate:
      input = {.kind = LOCKSTEP_MESSAGE, .peer = action.peer, .data = action.body};
      break;
    case ActionKind::see_reset: input = {.kind = LOCKSTEP_RESET, .peer = action.peer}; break;
    case ActionKind::request:
    case ActionKind::retry:
      input.kind = LOCKSTEP_REQUEST;
      input.token = action.number + 1 + (action.attempt * system_.requests.size());
      break;
    default: input = {.kind = LOCKSTEP_START, .data = local.disk};
  }
  input.node = action.node;
  input.state = local.state;
  input.map = local.map;
  return std::nullopt;
}

// Many choices of surviving writes leave the same disk. Folding in one write at a time, and keeping
// each disk once, costs the number of disks and not two to the number of writes.
void NodeRules::crash(const Action& action, const Local& before, std::vector<Reaction>& reactions) {
  struct Survivor {
    Blob disk;
    std::vector<uint32_t> kept;
  };
  const bool prefix = system_.environment.crash_keeps == CrashKeeps::prefix;
  std::vector<Survivor> survivors = {{before.disk, {}}};
  std::set<Blob> seen = {before.disk};
  const auto pending = parts_.items<Blob>(before.pending);
  for (uint32_t write = 0; write < pending.size(); ++write) {
    const size_t count = survivors.size();
    for (size_t index = prefix ? count - 1 : 0; index < count; ++index) {
      Survivor next = survivors[index];
      next.kept.push_back(write);
      StepOutput applied = apply(action.node, next.disk, pending[write]);
      if (survivors.size() == max_outputs) {
        applied.failure = Failure::of_limit(fmt::format(
            "a crash of node {} can leave more than {} different disks, which is the limit",
            action.node, grouped(max_outputs)));
      }
      if (applied.failure) {
        reactions.push_back({.failure = std::move(applied.failure), .kept = next.kept});
        return;
      }
      next.disk = applied.state;
      if (seen.insert(next.disk).second || prefix) survivors.push_back(std::move(next));
    }
  }
  const Blob zeroed = parts_.local(action.node, 0).state;
  for (const auto& [disk, kept] : survivors) {
    if (seen.erase(disk) == 0) continue;
    const size_t first = reactions.size();
    step(action, {.state = zeroed, .disk = disk, .replies = before.replies},
         {.node = action.node, .kind = LOCKSTEP_START, .data = disk, .state = zeroed}, reactions);
    for (Reaction& reaction : std::span(reactions).subspan(first)) reaction.kept = kept;
  }
}

void NodeRules::step(const Action& action, const Local& before, const StepInput& input,
                     std::vector<Reaction>& reactions) {
  const StepOutputs outputs = call(input);
  for (const StepOutput& output : *outputs) {
    Reaction& reaction = reactions.emplace_back();
    reaction.step = {outputs, &output};
    reaction.failure = output.failure;
    if (output.failure) continue;
    carry_out(action, before, output, reaction);
    reaction.observation = record_observation(system_, input, output);
  }
}

Local NodeRules::carry_out(const Action& action, Local local, const StepOutput& output,
                           Reaction& reaction) {
  const uint32_t node = action.node;
  ListEditor<Blob> pending(parts_, local.pending);
  ListEditor<uint32_t> timers(parts_, local.timers);
  ListEditor<Blob> replies(parts_, local.replies);
  std::vector<ActionId> rearmed;
  std::vector<std::pair<uint32_t, Blob>> sends;

  if (action.kind == ActionKind::cut) sends.emplace_back(action.peer, reset_mark);
  if (action.kind == ActionKind::crash && system_.environment.has_links()) {
    for (uint32_t peer = 0; peer < system_.model.nodes; ++peer) {
      if (peer != node) sends.emplace_back(peer, reset_mark);
    }
  }
  for (const Effect& effect : output.effects) {
    if (effect.kind == LOCKSTEP_SEND) {
      sends.emplace_back(effect.peer, effect.data);
    } else if (effect.kind == LOCKSTEP_PERSIST) {
      pending.edit().push_back(effect.data);
    } else if (effect.kind == LOCKSTEP_WRITE_NOW) {
      const StepOutput applied = apply(node, local.disk, effect.data);
      keep_first(reaction.failure, applied.failure);
      if (!applied.failure) local.disk = applied.state;
    } else if (effect.kind == LOCKSTEP_REPLY) {
      const auto bytes = [&](Blob blob) { return parts_[blob]; };
      auto& made = replies.edit();
      made.insert(std::ranges::upper_bound(made, bytes(effect.data), {}, bytes), effect.data);
    } else {
      auto& armed = timers.edit();
      std::erase(armed, effect.timer);
      if (effect.kind == LOCKSTEP_CANCEL) continue;
      armed.insert(std::ranges::lower_bound(armed, effect.timer), effect.timer);
      rearmed.push_back(parts_.actions.add({ActionKind::fire, node, 0, effect.timer}));
    }
  }
  if (!pending.store()) reaction.failure = too_many(node, "pending writes");
  if (!timers.store()) reaction.failure = too_many(node, "armed timers");
  if (!replies.store()) reaction.failure = too_many(node, "replies");
  if (reaction.failure) return local;

  local.state = output.state;
  local.map = output.map;
  reaction.local = parts_.add_local(node, local);
  reaction.duty = duty_of(action, rearmed);
  std::ranges::stable_sort(sends, {}, &std::pair<uint32_t, Blob>::first);
  std::vector<Letter> letters;
  for (size_t index = 0; index < sends.size(); ++index) {
    const auto [to, body] = sends[index];
    letters.push_back({node, body});
    if (index + 1 < sends.size() && sends[index + 1].first == to) continue;
    reaction.mail.push_back(parts_.mail.add({to, parts_.list(letters)}));
    letters.clear();
  }
  return local;
}

DutyId NodeRules::duty_of(const Action& action, const std::vector<ActionId>& rearmed) {
  Duty duty = {.pace = action.kind == ActionKind::request ? Pace::request : Pace::fault,
               .rearmed = parts_.list(rearmed)};
  if (action.kind <= ActionKind::deliver) {
    // A datagram is owed for itself. A link or a disk is owed whatever comes next on it.
    Action owed = action;
    if (action.kind == ActionKind::flush || system_.environment.has_links()) {
      owed.body = Blob::empty;
    }
    duty.pace = Pace::progress;
    duty.obligation = parts_.actions.add(owed);
  }
  return parts_.duties.add(duty);
}

StepOutput NodeRules::apply(uint32_t node, Blob disk, Blob record) {
  if (system_.model.role_of(node).apply == nullptr) return {record};
  return call({.node = node, .data = record, .state = disk})->front();
}

StepOutputs NodeRules::call(const StepInput& input) {
  // Where steps rarely repeat, the cache would cost more than it saves.
  const bool cached = cached_ && ++calls_ < 50'000 + (4 * hits_);
  if (StepOutputs known = cached ? system_.step_cache.find(input) : nullptr) {
    ++hits_;
    return known;
  }
  auto& seen = system_.events_seen[system_.model.role_index(input.node)];
  if ((seen >> input.kind & 1) == 0) seen |= 1U << input.kind;

  const auto outputs = std::make_shared<std::vector<StepOutput>>(
      system_.hosting && input.kind != 0
          ? system_.hosting->step(runner_, input, merges_)
          : outputs_of(system_.model, parts_, input, runner_.run(call_of(parts_, input))));
  if (cached) system_.step_cache.insert(input, outputs);
  return outputs;
}

}  // namespace lockstep
