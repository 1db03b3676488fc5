#include "search/verify.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "core/line_coverage.h"
#include "search/action_expander.h"
#include "search/bookends.h"
#include "search/liveness.h"
#include "search/shortest_path.h"
#include "search/vacuity.h"
#include "world/fairness.h"

namespace lockstep {
namespace {

// Says what failed in the last level, and how to get there.
void explain_failure(Engine& engine, Explored& explored, Evidence& evidence) {
  engine.limits.lift_deadline();
  Execution& execution = evidence.execution;
  const World any_culprit = engine.space->decode(explored.culprits.keys[0]);
  std::string lost;
  try {
    Archive archive = explored.archive ? std::move(*explored.archive)
                                       : relist(engine, std::max<uint64_t>(explored.depth - 1, 1));
    execution =
        shortest_path(engine, archive, explored.depth - 1, std::move(explored.culprits.keys));
  } catch (const Exhausted& limit) {
    lost = limit.what();
  } catch (const std::bad_alloc&) {
    lost = "out of memory";
  }
  Inspection found = engine.machine().inspect(lost.empty() ? execution.world() : any_culprit);
  if (!lost.empty()) execution.notes.push_back("the trace could not be rebuilt: " + lost);
  if (lost.empty() && found.failed_move) execution.moves.push_back(std::move(*found.failed_move));
  evidence.failure =
      found.failure.value_or(Failure::of_core(engine.system.model, "the model",
                                              {Fault::Kind::nondeterminism,
                                               "is not deterministic: it failed in the last world "
                                               "during the search, and not when run again"}));
}

// Judges, in order, what only a finished search can: witnesses, vacuity and liveness.
void judge_finished(Engine& engine, Explored& explored, Evidence& evidence) {
  const System& system = engine.system;
  std::optional<Failure> vacuous;
  for (size_t index = 0; index < system.properties.size(); ++index) {
    if (const auto why = why_vacuous(system, explored, index)) {
      evidence.standings[index] = Standing::vacuous;
      keep_first(vacuous, Failure{{Rank::Stage::world, static_cast<uint16_t>(index)},
                                  system.properties[index]->name,
                                  *why});
    } else if (!needs_graph(*system.properties[index])) {
      evidence.standings[index] = Standing::holds;
    }
  }
  try {
    check_liveness(engine, explored, vacuous ? vacuous->rank.index : system.properties.size(),
                   evidence);
  } catch (const Exhausted& limit) {
    evidence.cut = limit.what();
  } catch (const std::bad_alloc&) {
    evidence.cut = "out of memory";
  }
  if (evidence.failure && !evidence.cut.empty()) {
    evidence.execution.notes.push_back("the trace could not be rebuilt: " + evidence.cut);
  }
  if (!evidence.failure) evidence.failure = vacuous;
}

void search(Engine& engine, Evidence& evidence, Outcome& outcome) {
  System& system = engine.system;
  Explored explored = explore(engine);
  outcome.states = explored.states;
  outcome.transitions = explored.transitions;
  outcome.depth = explored.depth;
  outcome.workers = engine.workers();
  evidence.exhaustive = explored.exhaustive;
  evidence.cut = explored.cut;
  if (explored.culprits.rank) {
    explain_failure(engine, explored, evidence);
  } else if (explored.exhaustive) {
    if (system.has_liveness()) outcome.assumptions = liveness_assumptions(system);
    outcome.never_seen = never_seen(system);
    if (!system.model.has_nodes() && !outcome.never_seen.empty()) {
      outcome.warnings.push_back("actions that are never possible: " + joined(outcome.never_seen));
    }
    judge_finished(engine, explored, evidence);
  } else {
    explored.archive.reset();
    outcome.growth = explored.growth.explain(system, *engine.space);
  }
  if (explored.skipped_gate) {
    outcome.notes.push_back(
        fmt::format("after the first levels, the determinism gate saw 1 world in {}; --gate-all "
                    "puts every world through it",
                    grouped(gate_sample)));
  }
  outcome.gate_seconds = engine.gate_seconds();
}

}  // namespace

Outcome check_model(const lockstep_model& model, const Request& request) {
  const Containment containment;
  Limits limits(request);
  System system(model, request.options, request.tuning.constant_hash);
  std::optional<LineCoverage> coverage;
  if (request.line_coverage) coverage.emplace(system.model);

  Outcome outcome = {.notes = unused_budgets(system, request.options),
                     .warnings = request.warnings};
  Evidence evidence = {.strict = request.strict,
                       .standings = std::vector<Standing>(system.properties.size())};
  Bookends bookends(system, request.options, evidence, outcome);
  if (!evidence.failure) {
    Engine engine(system, request, limits, bookends.starts);
    search(engine, evidence, outcome);
  }
  bookends.close(limits, evidence);
  if (coverage && evidence.exhaustive) {
    LinesReached lines = coverage->result();
    outcome.line_count = lines.total;
    outcome.missed_lines = std::move(lines.missed);
    if (!outcome.missed_lines.empty()) {
      outcome.warnings.push_back(
          fmt::format("no world reached {} of the core's {}: {}", outcome.missed_lines.size(),
                      counted(lines.total, "line"), line_list(outcome.missed_lines)));
    }
    if (!lines.measured) {
      outcome.notes.emplace_back(
          "source lines were not measured; that needs an object built with -g, on x86-64");
    }
  }
  conclude(system, evidence, outcome);
  // What a finished search refutes is liveness, whose counterexamples are only short.
  outcome.trace.shortest = !evidence.exhaustive && request.options.prefix.empty();
  outcome.search_seconds = limits.seconds();
  return outcome;
}

}  // namespace lockstep
