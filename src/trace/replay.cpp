#include "trace/replay.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/resources.h"
#include "core/sanitizer.h"
#include "search/bookends.h"
#include "world/describe.h"
#include "world/fairness.h"

namespace lockstep {
namespace {

bool same_content(const Value& a, const Value& b);

// Whether `whole` has each of the record's fields, in any order.
bool has_fields(const Value& whole, const Value& record) {
  return std::ranges::all_of(record.items, [&](const Value& field) {
    return std::ranges::any_of(whole.items, [&](const Value& other) {
      return other.name == field.name && same_content(field, other);
    });
  });
}

bool same_content(const Value& a, const Value& b) {
  if (a.text != b.text || a.items.size() != b.items.size()) return false;
  if (std::ranges::equal(a.items, b.items, [](const Value& x, const Value& y) {
        return x.name == y.name && same_content(x, y);
      })) {
    return true;
  }
  return a.kind == Value::Kind::record && has_fields(b, a) && has_fields(a, b);
}

// Only the property that failed is asked, since another may have failed later in the same search.
Options options_for(const lockstep_model& descriptor, const SavedTrace& trace) {
  const std::string name = Model(descriptor, {}).name;
  if (name != trace.model) {
    throw Error(fmt::format("the trace is of model `{}`, but this is `{}`", trace.model, name));
  }
  if (trace.sanitized && !has_sanitizer()) {
    throw Error("the trace was found with --sanitize, and without that its failure may go unseen");
  }
  Options options = trace.options;
  if (std::ranges::count(options.properties, trace.violated) != 0) {
    options.properties = {trace.violated};
  } else if (!trace.violated.empty() && !is_built_in_property(trace.violated)) {
    throw Error(fmt::format(
        "the trace is damaged: it says that `{}` failed, which is not among its properties",
        trace.violated));
  }
  return options;
}

// Returns why the trace no longer applies, or nothing.
std::string judge_liveness(Machine& machine, const SavedTrace& trace, Evidence& evidence) {
  Execution& execution = evidence.execution;
  execution.loop_start = trace.loop_start;
  try {
    evidence.failure = refutes(machine, 0, execution);
  } catch (const Exhausted& limit) {
    evidence.cut = limit.what();
  }
  if (!evidence.failure && trace.loop_start &&
      execution.moves[*trace.loop_start].to != execution.world()) {
    execution.loop_start.reset();
    return "the loop does not come back to the world where it began";
  }
  return "";
}

}  // namespace

Outcome replay_trace(const lockstep_model& model, const SavedTrace& trace) {
  const Stopwatch watch;
  const Containment containment;
  System system(model, options_for(model, trace));
  Machine machine(system);
  Player player(machine);
  Evidence evidence = {.standings = std::vector<Standing>(system.properties.size())};
  std::string divergence;
  for (size_t index = 0; index < trace.steps.size() && !player.failure && divergence.empty();
       ++index) {
    const SavedTrace::Step& step = trace.steps[index];
    if (!player.play(
            [&](ActionId action) { return has_fields(step.action, action_value(system, action)); },
            [&](const Move& move) {
              return same_content(step.action, move_value(system, move));
            })) {
      divergence = fmt::format("step {} is not possible: {}", index + 1, step.words);
    }
  }
  evidence.failure = std::move(player.failure);
  evidence.execution = std::move(player.execution);
  const bool played = !evidence.failure && divergence.empty();
  if (played && !system.properties.empty() && trace.violated == system.properties.front()->name &&
      needs_graph(*system.properties.front())) {
    divergence = judge_liveness(machine, trace, evidence);
  }
  confirm_on_real_heaps(system, evidence);
  evidence.exhaustive = played;
  if (!divergence.empty()) evidence.cut = divergence;

  Outcome outcome = {.depth = evidence.execution.moves.size(),
                     .mode = Mode::replay,
                     .diverged = !divergence.empty(),
                     .workers = 1};
  conclude(system, evidence, outcome);
  if (outcome.verdict == Verdict::violation && !trace.violated.empty() &&
      outcome.violated != trace.violated) {
    outcome.notes.push_back(
        fmt::format("this is another failure than the trace's own, `{}`", trace.violated));
  }
  outcome.search_seconds = watch.seconds();
  return outcome;
}

}  // namespace lockstep
