#include "search/liveness.h"

#include <algorithm>

#include "base/error.h"
#include "search/refutation.h"
#include "search/shortest_path.h"
#include "world/fairness.h"

namespace lockstep {
namespace {

// A graph answers 64 checks, and a goal may come with a premise.
constexpr size_t goals_at_once = 32;

class Liveness {
 public:
  Liveness(Engine& engine, Archive& archive, const KeyList& quiescent, Evidence& evidence)
      : engine_(engine),
        system_(engine.system),
        archive_(archive),
        quiescent_(quiescent),
        evidence_(evidence),
        premise_held_(system_.properties.size()) {}

  // `goals` are the next few of all the subjects of all the properties.
  void decide(std::span<const Check> goals) {
    std::vector<Check> checks(goals.begin(), goals.end());
    std::vector<Goal> tasks;
    bool with_faults = false;
    for (const Check& goal : goals) {
      const Property& property = *system_.properties[goal.property];
      tasks.push_back({&property, tasks.size()});
      if (property.kind == LOCKSTEP_KIND_LEADS_TO) {
        tasks.back().premise = checks.size();
        checks.push_back({goal.property, goal.subject, property.premise});
      }
      // Budgets only fall, so no cycle has a fault in it. Only the way to a cycle may.
      with_faults |=
          property.kind == LOCKSTEP_KIND_LEADS_TO || property.kind == LOCKSTEP_KIND_EVENTUALLY;
    }
    Graph graph(engine_, archive_, checks);
    if (graph.culprits.rank) {
      blame_property_code(graph, checks);
      return;
    }

    std::vector<std::optional<Refutation>> refutations(tasks.size());
    if (!are_met_at_rest(goals)) {
      graph.link(engine_, archive_, goals.size(), with_faults);
      std::atomic<size_t> last_needed = tasks.size();
      engine_.for_pieces(tasks.size(), 1, [&](uint32_t, size_t index, size_t) {
        if (index > last_needed) return;
        refutations[index] = refute(graph, tasks[index]);
        if (refutations[index]) last_needed = index;
      });
    }
    for (size_t index = 0; index < tasks.size() && !evidence_.failure; ++index) {
      const Check& goal = goals[index];
      if (const auto& refutation = refutations[index]) {
        demonstrate(graph, goal, *refutation);
        return;
      }
      const auto& premise = tasks[index].premise;
      if (!premise || graph.ever_holds(*premise)) premise_held_[goal.property] = true;
      if (goal.subject + 1 == system_.subject_count(goal.property)) settle(goal.property);
    }
  }

 private:
  // Whether every run comes to rest, and always where all of these goals hold.
  bool are_met_at_rest(std::span<const Check> goals) {
    const auto counts_steps = [&](const Check& goal) {
      return system_.properties[goal.property]->kind == LOCKSTEP_KIND_REACHES_WITHIN;
    };
    if (std::ranges::any_of(goals, counts_steps) || !engine_.space->always_comes_to_rest()) {
      return false;
    }
    std::vector<uint64_t> answers(quiescent_.size());
    std::vector<Finding> findings;
    engine_.expander(0).evaluate(quiescent_.all(), goals, answers.data(), findings);
    return findings.empty() && std::ranges::all_of(answers, [&](uint64_t answer) {
             return std::cmp_equal(std::popcount(answer), goals.size());
           });
  }

  std::optional<Refutation> refute(const Graph& graph, const Goal& goal) {
    switch (goal.property->kind) {
      case LOCKSTEP_KIND_CAN_REACH: return find_dead_end(graph, goal, engine_.limits);
      case LOCKSTEP_KIND_REACHES_WITHIN: return find_slow_schedule(graph, goal, engine_.limits);
      default: return find_fair_cycle(graph, archive_, goal, engine_.limits);
    }
  }

  void settle(uint16_t property) {
    evidence_.standings[property] = premise_held_[property] ? Standing::holds : Standing::vacuous;
    if (premise_held_[property]) return;
    evidence_.failure = {{Rank::Stage::world, property},
                         system_.properties[property]->name,
                         "its premise never holds, so it says nothing"};
  }

  void blame_property_code(Graph& graph, std::span<const Check> checks) {
    uint64_t answers = 0;
    Judge& judge = engine_.machine().judge;
    engine_.limits.lift_deadline();
    evidence_.execution =
        shortest_path(engine_, archive_, graph.culprit_level, std::move(graph.culprits.keys));
    evidence_.failure = judge.evaluate(checks, evidence_.execution.world().data(), answers);
    if (!evidence_.failure) {
      throw Exhausted("a property failed once and not again, so it is not deterministic");
    }
  }

  // Makes the counterexample on the real code, and has it judged there without the graph.
  void demonstrate(const Graph& graph, const Check& goal, const Refutation& refutation) {
    evidence_.failure = liveness_failure(system_, goal);
    engine_.limits.lift_deadline();
    std::vector<uint32_t> starts;
    size_t level = 0;
    for (uint32_t world = 0; world < (starts.empty() ? graph.size() : archive_.level_ends[level]);
         ++world) {
      if (!refutation.starts_at(world)) continue;
      starts.push_back(world);
      level = archive_.level_of(world);
    }
    KeyList keys;
    keys.gather(archive_.keys, starts);
    Execution execution = shortest_path(engine_, archive_, level, std::move(keys));
    std::vector<uint64_t> key(archive_.keys.words());
    engine_.space->encode(execution.world(), key.data());
    const auto start = std::ranges::find_if(
        starts, [&](uint32_t world) { return std::ranges::equal(archive_.keys[world], key); });
    CHECK(start != starts.end());

    const Tail tail = refutation.tail_from(*start);
    if (tail.loop_start) execution.loop_start = level + *tail.loop_start;
    for (const Graph::Edge edge : tail.edges) {
      const World to = engine_.space->decode(archive_.keys[edge.to]);
      std::vector<Move> moves = engine_.machine().moves(execution.world());
      const auto move = std::ranges::find_if(moves, [&](const Move& candidate) {
        return candidate.to == to && candidate.duty == Label{edge.label}.duty();
      });
      if (move == moves.end()) {
        throw not_repeatable();
      }
      execution.moves.push_back(std::move(*move));
    }
    // That nothing is reachable is not a thing that one execution can show.
    if (system_.properties[goal.property]->kind != LOCKSTEP_KIND_CAN_REACH) {
      CHECK(refutes(engine_.machine(), goal.property, execution));
    }
    evidence_.execution = std::move(execution);
  }

  Engine& engine_;
  const System& system_;
  Archive& archive_;
  const KeyList& quiescent_;
  Evidence& evidence_;
  std::vector<bool> premise_held_;
};

}  // namespace

void check_liveness(Engine& engine, Explored& explored, size_t end, Evidence& evidence) {
  std::vector<Check> goals;
  for (size_t property = 0; property < end; ++property) {
    if (!needs_graph(*engine.system.properties[property])) continue;
    std::ranges::copy(engine.system.checks_of(property), std::back_inserter(goals));
  }
  if (!explored.archive) return;
  Liveness liveness(engine, *explored.archive, explored.quiescent, evidence);
  for (size_t first = 0; first < goals.size() && !evidence.failure; first += goals_at_once) {
    liveness.decide(std::span(goals).subspan(first, std::min(goals_at_once, goals.size() - first)));
  }
}

}  // namespace lockstep
