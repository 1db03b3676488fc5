#include "world/step.h"

#include <fmt/core.h>

namespace lockstep {

Call call_of(const Parts& parts, const StepInput& input) {
  return {.entry = input.kind == 0 ? Call::Entry::apply : Call::Entry::step,
          .node = input.node,
          .state = parts[input.state],
          .map = parts[input.map],
          .event = {input.kind, input.peer, input.timer, 0, input.token},
          .input = parts[input.data]};
}

std::vector<StepOutput> outputs_of(const Model& model, Parts& parts, const StepInput& input,
                                   std::span<const Run> runs) {
  std::vector<StepOutput> outputs;
  for (const Run& run : runs) {
    StepOutput& output = outputs.emplace_back();
    output.choices = run.choices;
    if (run.fault) {
      output.failure = Failure::of_core(
          model, fmt::format("{}node {}", input.kind == 0 ? "`apply` of " : "", input.node),
          *run.fault);
      continue;
    }
    const Successor& after = run.successors.front();
    output.state = after.state == parts[input.state] ? input.state : parts.blob(after.state);
    output.map = parts.blob(after.map);
    output.effects.reserve(run.effects.size());
    for (const Emitted& effect : run.effects) {
      output.effects.push_back({effect.kind, effect.peer, effect.timer, parts.blob(effect.data),
                                effect.token, effect.delay_ms});
    }
  }
  return outputs;
}

}  // namespace lockstep
