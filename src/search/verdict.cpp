#include "search/verdict.h"

#include <algorithm>

#include "base/error.h"
#include "world/describe.h"

namespace lockstep {
namespace {

// Without this, the trace of a queue that grows at each step would take quadratic memory.
constexpr size_t most_items_shown = 64;

Trace trace_of(const System& system, const Execution& execution) {
  Trace trace = {.loop_start = execution.loop_start, .notes = execution.notes};
  const World* from = nullptr;
  for (const Move& move : execution.moves) {
    trace.steps.push_back(
        {move_value(system, move), move_words(system, from != nullptr ? *from : move.to, move),
         effect_words(system, move), world_value(system, move.to, most_items_shown)});
    from = &move.to;
  }
  return trace;
}

}  // namespace

Outcome outcome_of(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
    return {.verdict = Verdict::incomplete, .reason = "out of memory"};
  }
  const bool exhausted = dynamic_cast<const Exhausted*>(&error) != nullptr;
  return {.verdict = exhausted ? Verdict::incomplete : Verdict::error, .reason = error.what()};
}

void conclude(const System& system, const Evidence& evidence, Outcome& outcome) {
  outcome.model = system.model.name;
  outcome.options = system.resolved_options();
  outcome.trace = trace_of(system, evidence.execution);
  const auto& failure = evidence.failure;
  for (size_t index = 0; index < system.properties.size(); ++index) {
    const Property& property = *system.properties[index];
    Standing standing = evidence.standings.at(index);
    const bool blamed = failure && !failure->is_limit() &&
                        failure->rank.stage != Rank::Stage::core && failure->rank.index == index;
    if (blamed && standing != Standing::vacuous) standing = Standing::violated;
    outcome.properties.push_back({property.name, std::string(kind_name(property)), standing});
  }
  decide(evidence, outcome);
}

void decide(const Evidence& evidence, Outcome& outcome) {
  const auto& failure = evidence.failure;
  const auto all_hold = std::ranges::all_of(outcome.properties, [&](const PropertyResult& result) {
    return result.standing == Standing::holds ||
           (outcome.mode != Mode::search && result.standing != Standing::violated);
  });

  outcome.verdict = Verdict::error;
  outcome.reason = "the run ended with a property undecided";
  if (failure && !failure->is_limit()) {
    outcome.verdict = Verdict::violation;
    outcome.violated = failure->name;
    outcome.subject = failure->subject;
    outcome.reason = !failure->reason.empty() ? failure->reason
                     : failure->rank.stage == Rank::Stage::edge
                         ? "it does not allow the last step"
                         : "it does not hold in the last world";
  } else if (failure || !evidence.cut.empty()) {
    outcome.verdict = Verdict::incomplete;
    outcome.reason = failure ? failure->reason : evidence.cut;
  } else if (outcome.properties.empty() && outcome.mode == Mode::search) {
    outcome.verdict = Verdict::violation;
    outcome.violated = "has_properties";
    outcome.reason = "the model states no property, so a pass would mean nothing";
  } else if (evidence.strict && !outcome.warnings.empty()) {
    outcome.verdict = Verdict::violation;
    outcome.violated = "strict";
    outcome.reason = outcome.warnings.front();
  } else if (evidence.exhaustive && all_hold) {
    outcome.verdict = Verdict::pass;
    outcome.reason.clear();
  }
}

}  // namespace lockstep
