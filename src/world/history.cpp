#include "world/history.h"

#include <algorithm>
#include <cstring>

#include "core/junk.h"
#include "core/runner.h"
#include "world/judge.h"
#include "world/linearizability.h"

namespace lockstep {
namespace {

// Stored as a list: of one, or of two for a crash inside a step.
struct Observation {
  StepInput input;  // In an actions model, `timer` is the action and `data` its arguments.
  Blob after = Blob::empty;
  List effects = List::empty;
};

ObservationId store(Parts& parts, const Observation& observation) {
  return static_cast<ObservationId>(parts.list(std::vector{observation}));
}

}  // namespace

ObservationId record_observation(System& system, const StepInput& input, const StepOutput& output) {
  if (!system.has_observers) return ObservationId::none;
  Parts& parts = system.parts;
  if (std::ranges::any_of(system.properties,
                          [](auto* property) { return property->observe != nullptr; })) {
    return store(parts, {input, output.state, parts.list(output.effects)});
  }
  // Linearizability sees only requests and replies, so most steps are nothing to it.
  std::vector<Effect> replies = output.effects;
  std::erase_if(replies, [](const Effect& effect) { return effect.kind != LOCKSTEP_REPLY; });
  if (replies.empty() && input.kind != LOCKSTEP_REQUEST) return ObservationId::none;
  return store(parts,
               {{.kind = input.kind, .token = input.token}, Blob::empty, parts.list(replies)});
}

ObservationId record_observation(System& system, const Action& action, Blob before, Blob after) {
  if (!system.has_observers) return ObservationId::none;
  return store(system.parts,
               {{.timer = action.number, .data = action.body, .state = before}, after});
}

ObservationId chain_observations(System& system, ObservationId first, ObservationId second) {
  auto both = system.parts.copy<Observation>(static_cast<List>(first));
  std::ranges::copy(system.parts.items<Observation>(static_cast<List>(second)),
                    std::back_inserter(both));
  return static_cast<ObservationId>(system.parts.list(both));
}

Observed Observers::observe(PartId history, ObservationId observation) {
  Observed observed = {history};
  if (observation == ObservationId::none) return observed;
  const size_t count = system_.parts.items<Observation>(static_cast<List>(observation)).size();
  for (size_t index = 0; index < count && !observed.failure; ++index) {
    observed = observe_step(observed.history, observation, index);
  }
  return observed;
}

Observed Observers::observe_step(PartId history, ObservationId observation, size_t which) {
  Parts& parts = system_.parts;
  const auto& [input, after, effect_list] =
      parts.items<Observation>(static_cast<List>(observation))[which];
  const auto bytes = [&](Blob blob) {
    return lockstep_bytes{parts[blob].data(), parts[blob].size()};
  };
  const auto size = [&](Blob blob) { return static_cast<uint32_t>(parts[blob].size()); };

  std::vector<lockstep_effect> effects;
  for (const Effect& effect : parts.items<Effect>(effect_list)) {
    effects.push_back({effect.kind, effect.peer, effect.timer, size(effect.data), effect.token,
                       effect.delay_ms, bytes(effect.data).data});
  }
  const lockstep_event event = {input.kind,       input.peer,  input.timer,
                                size(input.data), input.token, bytes(input.data).data};
  lockstep_step step = {.node = input.node,
                        .effects = effects.data(),
                        .effect_count = effects.size(),
                        .before = bytes(input.state),
                        .after = bytes(after)};
  if (system_.model.has_nodes()) {
    step.event = &event;
  } else {
    step.action = input.timer;
    std::memcpy(&step.arguments, event.data, sizeof step.arguments);
  }

  Observed observed;
  std::vector<Blob> histories(parts.history(history).begin(), parts.history(history).end());
  for (size_t index = 0; index < histories.size(); ++index) {
    const Property& property = *system_.properties[index];
    if (property.kind == LOCKSTEP_KIND_LINEARIZABLE) {
      keep_first(observed.failure, linearize(system_, index, step, histories[index]));
    } else if (property.observe != nullptr) {
      keep_first(observed.failure, ask(index, step, histories[index]));
    }
  }
  observed.history = parts.add_history(histories);
  return observed;
}

std::optional<Failure> Observers::ask(uint16_t index, const lockstep_step& seen, Blob& history) {
  const Property& property = *system_.properties[index];
  const Rank rank = {Rank::Stage::edge, index};
  WorldView view(system_);
  lockstep_step step = seen;
  step.world = &view;
  const std::string_view before = system_.parts[history];
  bool accepted = false;
  const auto run = [&](Side side, Zone& zone) {
    char* const bytes = zone.hold(before);
    auto fault = guarded([&] {
      over_junk(side, before.size(), [&] { accepted = property.observe(bytes, &step); });
    });
    if (!fault && !zone.margins_intact()) {
      fault = {Fault::Kind::crash, "reaches outside its history"};
    }
    return fault;
  };
  // A history is part of the world, so it goes through the determinism gate as a state does.
  auto fault = run(Side::first, first_);
  if (!fault && !before.empty()) fault = run(Side::second, second_);
  if (!fault && !before.empty()) {
    fault = compare_bytes(property.history_type, "its history", first_.bytes(), second_.bytes());
  }
  if (fault) return Failure::of_property(system_.model, rank, property.name, *fault);
  history = system_.parts.blob(first_.bytes());
  if (accepted) return std::nullopt;
  return Failure{rank, property.name, view.reason()};
}

}  // namespace lockstep
