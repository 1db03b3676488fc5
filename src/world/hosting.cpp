#include "world/hosting.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "world/step.h"

namespace lockstep {
namespace {

// A memory that was merged away leads to more that the search never saw, such as one whose
// forgotten counter is higher still. They are followed, a generation at a time, within these.
constexpr size_t most_generations = 64;
constexpr size_t most_later_steps = 10'000;

// Empty if they agree.
std::string difference(const std::vector<StepOutput>& real, const std::vector<StepOutput>& kept) {
  if (real.back().failure) return "one fails, since " + real.back().failure->reason;
  const auto differ_in = [&](auto field) {
    return !std::ranges::equal(real, kept, {}, field, field);
  };
  if (differ_in(&StepOutput::choices)) return "they make different choices";
  if (differ_in(&StepOutput::effects)) return "they have different effects";
  if (differ_in(&StepOutput::state)) return "they leave different states";
  return differ_in(&StepOutput::map) ? "they leave memories that do not merge" : "";
}

std::string event_words(const Model& model, const Parts& parts, const StepInput& input) {
  const auto data = [&](const TypeRef& type) { return to_text(decode(type, parts[input.data])); };
  switch (input.kind) {
    case LOCKSTEP_MESSAGE:
      return fmt::format("receiving {} from node {}", data(model.message_type), input.peer);
    case LOCKSTEP_TIMER: return fmt::format("timer {}", input.timer);
    case LOCKSTEP_WRITTEN: return "writing " + data(model.role_of(input.node).record_type);
    case LOCKSTEP_REQUEST: return "the request " + data(model.request_type);
    default: return fmt::format("a reset from node {}", input.peer);
  }
}

}  // namespace

std::vector<StepOutput> Hosting::run(Runner& runner, const StepInput& input, bool merges) {
  Call call = call_of(parts_, input);
  const std::string_view image = std::exchange(call.map, {});
  std::vector<StepOutput> outputs =
      outputs_of(model_, parts_, input, lodger_.run(runner, call, image));
  for (size_t index = 0; index < outputs.size() && !outputs[index].failure; ++index) {
    const hosted::Remains& remains = lodger_.remains.at(index);
    StepOutput& output = outputs[index];
    const Blob real = output.map = parts_.blob(remains.real);
    if (!merges) continue;
    output.map = parts_.blob(remains.merged);
    if (!remains.key.empty()) {
      const Standpoint keyed = {input.node, output.state, parts_.blob(remains.key)};
      output.map = by_key_.try_emplace(keyed, output.map).first->second;
    }
    const Merge merge = {{input.node, output.state, output.map}, real};
    if (real != output.map && merges_.insert(merge).second) untested_.push_back(merge);
  }
  return outputs;
}

std::vector<StepOutput> Hosting::step(Runner& runner, const StepInput& input, bool merges) {
  const std::lock_guard lock(mutex_);
  std::vector<StepOutput> outputs = run(runner, input, merges);
  if (merges && input.kind != LOCKSTEP_START) {
    std::vector<Trial>& trials = trials_[{input.node, input.state, input.map}];
    if (std::ranges::count(trials, input, &Trial::input) == 0) trials.push_back({input, outputs});
  }
  return outputs;
}

std::string Hosting::test(Runner& runner, Blob real, const Trial& trial) {
  StepInput input = trial.input;
  input.map = real;
  const std::string words = difference(run(runner, input, true), trial.outputs);
  if (words.empty()) return "";
  return fmt::format("two memories of node {} with the state {} count as one, but on {} {}",
                     input.node,
                     to_text(decode(model_.role_of(input.node).state_type, parts_[input.state])),
                     event_words(model_, parts_, input), words);
}

std::optional<Failure> Hosting::test_merges(const std::function<void()>& check_limits) {
  Runner runner(model_);
  size_t later_steps = 0;
  for (size_t generation = 0; generation < most_generations; ++generation) {
    const std::vector<Merge> merges = std::exchange(untested_, {});
    for (const Merge& merge : merges) {
      if (generation != 0) later_steps += trials_[merge.kept].size();
    }
    if (later_steps > most_later_steps) break;
    // The least is reported, since their order depends on the workers.
    std::string least;
    for (const auto& [kept, real] : merges) {
      check_limits();
      for (const Trial& trial : trials_[kept]) {
        const std::string words = test(runner, real, trial);
        if (!words.empty() && (least.empty() || words < least)) least = words;
      }
    }
    if (!least.empty()) return unsound(model_, least);
  }
  return std::nullopt;
}

Failure Hosting::unsound(const Model& model, std::string_view evidence) {
  const lockstep_hosting& hosting = model.hosted->hosting;
  std::string reason(evidence);
  if (hosting.key != nullptr) reason += ". `key` may leave out something that matters";
  if (hosting.forget != nullptr) reason += ". `forget` may clear something that matters";
  if (!hosting.keeps_addresses) {
    reason += ". If the code orders, hashes or disguises pointers, set `.keeps_addresses`";
  }
  return {{Rank::Stage::core}, "sound_merges", reason};
}

}  // namespace lockstep
