// The reference checker against TLC, and the engine against the reference checker.
// LOCKSTEP_SEEDS is the number of random protocols for each network and each kind of actions model.
#include <gtest/gtest.h>

#include <cstdlib>
#include <set>
#include <span>
#include <sstream>

#include "base/text.h"
#include "reference/checker.h"
#include "reference/random_models.h"
#include "reference/scenario.h"
#include "search/verify.h"

LOCKSTEP_DECLARE_MODEL(chain);
LOCKSTEP_DECLARE_MODEL(election);
LOCKSTEP_DECLARE_MODEL(lock);
LOCKSTEP_DECLARE_MODEL(paxos);
LOCKSTEP_DECLARE_MODEL(register);
LOCKSTEP_DECLARE_MODEL(twophase);

namespace reference {
namespace {

using lockstep::Outcome;
using lockstep::Tuning;

// ---- The reference against TLC ------------------------------------------------------------------

// Searches with no faults but those that `words` ask for.
std::string summary(const lockstep_model& model, const char* property, const char* words,
                    std::map<std::string, int64_t> settings = {}) {
  lockstep::Options options{.drops = 0,
                            .dups = 0,
                            .crashes = 0,
                            .crash_keeps = lockstep::CrashKeeps::prefix,
                            .retries = 0,
                            .settings = std::move(settings),
                            .properties = {property}};
  std::istringstream stream(words);
  for (std::string key, value; stream >> key >> value;) options.set(key, value);
  const Answer answer = check(model, options, UINT64_MAX).value();
  if (answer.finding == Finding::fair_cycle) return "fair cycle";
  if (answer.finding != Finding::pass) return "trace " + std::to_string(*answer.trace_length);
  return std::to_string(answer.states) + " states, depth " + std::to_string(answer.depth);
}

// The expected answers are from tests/calibration/cases.jsonl.
TEST(Reference, CountsAsTlcDoes) {
  EXPECT_EQ(summary(lockstep_model_twophase, "consistent", "", {{"managers", 5}}),
            "8832 states, depth 17");
  EXPECT_EQ(summary(lockstep_model_register, "acked_survives",
                    "nodes 1 network tcp crashes 1 crash_keeps subset retries 1"),
            "268 states, depth 11");
  EXPECT_EQ(
      summary(lockstep_model_chain, "answered_when_idle", "nodes 3 network tcp drops 1 crashes 1"),
      "26272 states, depth 26");
  EXPECT_EQ(summary(lockstep_model_paxos, "agreement", "nodes 2 network fifo drops 1 crashes 1"),
            "15944 states, depth 30");
  EXPECT_EQ(summary(lockstep_model_election, "terms_never_fall",
                    "nodes 3 network bag drops 1 dups 1 crashes 1"),
            "20114 states, depth 15");
  EXPECT_EQ(summary(lockstep_model_election, "terms_never_fall", "nodes 3 network set crashes 1"),
            "519 states, depth 10");
}

TEST(Reference, FindsTlcsShortestCounterexamples) {
  EXPECT_EQ(summary(lockstep_model_chain, "answered_when_idle", "nodes 3 network bag"), "trace 12");
  EXPECT_EQ(summary(lockstep_model_lock, "one_holder", "nodes 3 network tcp crashes 1"), "trace 9");
}

TEST(Reference, JudgesLivenessAsTlcDoes) {
  EXPECT_EQ(summary(lockstep_model_lock, "nobody_starves", "nodes 4 network fifo"),
            "256 states, depth 11");
  EXPECT_EQ(summary(lockstep_model_chain, "always_answers", "nodes 3 network set"),
            "93 states, depth 16");
  EXPECT_EQ(summary(lockstep_model_lock, "lock_keeps_moving", "nodes 3 network fifo drops 1"),
            "fair cycle");
  EXPECT_EQ(summary(lockstep_model_election, "someone_is_elected", "nodes 3 network fifo"),
            "fair cycle");
}

// ---- The engine against the reference -----------------------------------------------------------

constexpr uint32_t default_seeds = 16;
constexpr uint64_t max_states = 20'000;

struct Variant {
  const char* name;
  Tuning tuning;
  uint64_t max_states = UINT64_MAX;
};

// Most set `solo_worlds` to zero, since levels this small would otherwise never be shared out.
constexpr Variant variants[] = {
    {"default", {}},
    {"no solo levels", {.solo_worlds = 0}},
    {"cache off", {.cache = false, .solo_worlds = 0}},
    {"constant hash", {.constant_hash = true, .solo_worlds = 0}, 1000},
    {"portable", {.portable = true, .solo_worlds = 0}},
    {"55 wasted bits", {.wasted_key_bits = 55, .solo_worlds = 0}},
    {"68 wasted bits", {.wasted_key_bits = 68, .solo_worlds = 0}},
    {"120 wasted bits", {.wasted_key_bits = 120, .solo_worlds = 0}},
    {"190 wasted bits, portable", {.portable = true, .wasted_key_bits = 190, .solo_worlds = 0}},
    {"short rounds", {.round_keys = 8, .solo_worlds = 0}, 3000},
    {"no kept levels", {.solo_worlds = 0, .kept_level_bytes = 0}},
    {"caches always emptied", {.solo_worlds = 0, .cache_bytes = 0}},
};
constexpr uint32_t worker_counts[] = {1, 2, 5};

void expect_agreement(const Outcome& outcome, const Answer& answer) {
  const bool passes = answer.finding == Finding::pass;
  EXPECT_EQ(outcome.verdict, passes ? lockstep::Verdict::pass : lockstep::Verdict::violation)
      << outcome.reason;
  EXPECT_EQ(outcome.violated, answer.violated) << outcome.reason;
  if (answer.finding != Finding::bad_start) {
    EXPECT_EQ(outcome.states, answer.states);
    EXPECT_EQ(outcome.depth, answer.depth);
  }
  const auto& steps = outcome.trace.steps;
  const auto& loop_start = outcome.trace.loop_start;
  if (answer.trace_length) {
    EXPECT_EQ(steps.size(), *answer.trace_length);
  } else {
    EXPECT_FALSE(steps.empty());
  }
  if (answer.finding == Finding::fair_cycle) {
    ASSERT_LT(loop_start.value_or(steps.size()), steps.size());
    EXPECT_TRUE(steps[*loop_start].world == steps.back().world) << "the loop is not closed";
  }
}

void expect_same_trace(const lockstep::Trace& trace, const lockstep::Trace& expected) {
  EXPECT_EQ(trace.loop_start, expected.loop_start);
  ASSERT_EQ(trace.steps.size(), expected.steps.size());
  for (size_t i = 0; i < trace.steps.size(); ++i) {
    ASSERT_EQ(trace.steps[i].words, expected.steps[i].words) << "step " << i;
    ASSERT_TRUE(trace.steps[i].action == expected.steps[i].action) << "step " << i;
    ASSERT_TRUE(trace.steps[i].world == expected.steps[i].world) << "step " << i;
  }
}

uint32_t seed_count() {
  const char* const given = std::getenv("LOCKSTEP_SEEDS");
  return given ? lockstep::parse_integer("LOCKSTEP_SEEDS", given, 1, 1'000'000) : default_seeds;
}

// Holds the engine against the reference, and keeps count so that a dull sample fails.
class Agreement : public testing::Test {
 protected:
  void compare_random(Scenario (*make)(uint32_t seed), uint32_t kinds) {
    const uint32_t wanted = seed_count() * kinds;
    // A sample too small to be varied is extended.
    for (uint32_t seed = 0; seed < wanted || (seed < default_seeds * kinds && !is_varied());
         ++seed) {
      compare(make(seed), variants);
      if (HasFailure()) return;
    }
    EXPECT_TRUE(is_varied());
    if (seed_count() < default_seeds) return;
    EXPECT_GT(sizeable_ * 3, wanted) << "too few searches reach 100 worlds";
    for (const Finding finding : {Finding::vacuous, Finding::dead_end, Finding::too_slow}) {
      EXPECT_TRUE(findings_.contains(finding)) << static_cast<int>(finding);
    }
  }

  void compare_brinks(Scenario (*make)(uint32_t seed)) {
    const uint32_t wanted = 5 * seed_count();
    for (uint32_t seed = 0; passes_with_cycles_ < wanted && !HasFailure(); ++seed) {
      ASSERT_LT(seed, 100 * wanted) << "too few protocols have a brink";
      const auto brink = find_brink(make(seed));
      if (!brink) continue;
      compare(brink->first, std::span(variants).subspan(seed % std::size(variants), 1));
      compare(brink->second, {});
    }
    EXPECT_TRUE(findings_.contains(Finding::fair_cycle));
  }

 private:
  bool is_varied() const {
    return passes_with_cycles_ > 0 && findings_.contains(Finding::bad_world) &&
           findings_.contains(Finding::bad_move) && findings_.contains(Finding::fair_cycle);
  }

  void compare(const Scenario& scenario, std::span<const Variant> tried) {
    const auto answer = check(*scenario.model, scenario.options, max_states);
    if (!answer) return;
    findings_.insert(answer->finding);
    passes_with_cycles_ += answer->finding == Finding::pass && answer->has_cycle;
    sizeable_ += answer->states >= 100;

    SCOPED_TRACE(scenario.describe());
    const auto run = [&](uint32_t workers, const Tuning& tuning) {
      Outcome outcome = lockstep::check_model(
          *scenario.model, {.options = scenario.options, .workers = workers, .tuning = tuning});
      expect_agreement(outcome, *answer);
      return outcome;
    };
    const Outcome plain = run(1, {});
    for (const Variant& variant : tried) {
      if (HasFailure() || answer->states > variant.max_states) continue;
      // The few large protocols would otherwise take most of the time.
      if (!dice_.one_in(1 + answer->states / 1000)) continue;
      const uint32_t workers = worker_counts[dice_.below(std::size(worker_counts))];
      SCOPED_TRACE(testing::Message() << variant.name << ", " << workers << " workers");
      expect_same_trace(run(workers, variant.tuning).trace, plain.trace);
    }
  }

  Dice dice_;
  std::set<Finding> findings_;
  uint32_t passes_with_cycles_ = 0;
  uint32_t sizeable_ = 0;
};

TEST_F(Agreement, OnRandomNodes) { compare_random(random_nodes_scenario, kinds_of_network); }
TEST_F(Agreement, OnRandomActions) { compare_random(random_actions_scenario, kinds_of_state); }
TEST_F(Agreement, OnNodesAtTheBrinkOfLiveness) { compare_brinks(random_nodes_scenario); }
TEST_F(Agreement, OnActionsAtTheBrinkOfLiveness) { compare_brinks(random_actions_scenario); }

}  // namespace
}  // namespace reference
