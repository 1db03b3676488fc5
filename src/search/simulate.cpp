#include "search/simulate.h"

#include <fmt/core.h>

#include <numeric>

#include "base/error.h"
#include "search/bookends.h"
#include "search/engine.h"
#include "search/shrink.h"
#include "search/vacuity.h"
#include "search/verdict.h"

namespace lockstep {
namespace {

uint64_t draw(uint64_t seed, uint64_t walk, uint64_t step) {
  return scramble(scramble(scramble(seed + 1) + walk + 1) + step + 1) >> 32;
}

// Walks with consecutive numbers, which advance together so that the expander gets batches.
class Flock {
 public:
  Flock(Engine& engine, uint32_t worker, const Walks& walks)
      : engine_(engine), worker_(worker), walks_(walks) {}

  void start(const KeyList& initial, uint64_t first, uint64_t count) {
    numbers_.resize(count);
    std::iota(numbers_.begin(), numbers_.end(), first);
    picks_.clear();
    for (const uint64_t walk : numbers_) {
      picks_.push_back(draw(walks_.seed, walk, 0) % initial.size());
    }
    keys_.gather(initial, picks_);
    step_ = 0;
  }

  bool done() const { return numbers_.empty(); }
  Key key(size_t index) const { return keys_[index]; }

  // Returns false, with nothing changed, if the space has to be widened first.
  bool advance() {
    keys_.widen(engine_.space->words());
    successors_.resize(0);
    successors_.widen(keys_.words());
    expansion_.clear();
    expansion_.gate_all = engine_.request.gate_all || numbers_.front() < batch_worlds;
    engine_.expander(worker_).expand(keys_.all(), successors_, expansion_);
    const auto& findings = expansion_.findings;
    const bool urgent = !findings.empty() && findings.back().rank.urgent;
    if (engine_.space->outgrown() && !urgent) return false;

    // Only a walk of lower number than a failed one can still matter.
    size_t alive = numbers_.size();
    if (!findings.empty()) failed = numbers_[alive = findings.front().index];
    if (urgent || step_++ == walks_.length) alive = 0;
    picks_.clear();
    for (size_t index = 0; index < alive; ++index) {
      if (const auto edge = pick(index)) {
        numbers_[picks_.size()] = numbers_[index];
        picks_.push_back(*edge);
      }
    }
    numbers_.resize(picks_.size());
    keys_.gather(successors_, picks_);
    moves += picks_.size();
    return true;
  }

  std::optional<uint64_t> failed;
  uint64_t moves = 0;

 private:
  // An even choice would spend every fault in the first few moves. So each walk has its own taste
  // for faults, from even down to one in 256.
  std::optional<uint32_t> pick(size_t index) {
    const uint64_t walk = numbers_[index];
    const uint64_t fault_weight = 256 >> (2 * (walk % 5));
    const uint32_t first = index == 0 ? 0 : expansion_.ends[index - 1];
    weights_.clear();
    uint64_t total = 0;
    for (uint32_t edge = first; edge < expansion_.ends[index]; ++edge) {
      const bool fault =
          engine_.system.parts.duties[expansion_.labels[edge].duty()].pace == Pace::fault;
      if (!same_key(successors_[edge].data(), keys_[index].data(), keys_.words())) {
        total += fault ? fault_weight : 256;
      }
      weights_.push_back(total);
    }
    if (total == 0) return std::nullopt;
    return first +
           (std::ranges::upper_bound(weights_, (draw(walks_.seed, walk, step_) * total) >> 32) -
            weights_.begin());
  }

  Engine& engine_;
  uint32_t worker_;
  const Walks& walks_;
  uint32_t step_ = 0;
  std::vector<uint64_t> numbers_;  // Of the walks that go on.
  KeyList keys_;
  KeyList successors_;
  Expansion expansion_ = {.with_edges = true};
  std::vector<uint32_t> picks_;
  std::vector<uint64_t> weights_;
};

// Returns the number of the first walk that fails.
std::optional<uint64_t> take_walks(Engine& engine, const Walks& walks, Outcome& outcome) {
  const KeyList initial = engine.initial_keys();
  std::deque<Flock> flocks;
  for (uint32_t worker = 0; worker < engine.workers(); ++worker) {
    flocks.emplace_back(engine, worker, walks);
  }
  const uint64_t total = walks.count.value_or(engine.request.seconds ? UINT64_MAX : 100'000);
  for (uint64_t next = 0; next < total;) {
    for (Flock& flock : flocks) {
      const uint64_t count = std::min<uint64_t>(batch_worlds, total - next);
      flock.start(initial, next, count);
      next += count;
    }
    while (!std::ranges::all_of(flocks, &Flock::done)) {
      engine.crew.run([&](uint32_t worker) {
        while (!flocks[worker].done() && flocks[worker].advance()) engine.limits.check();
      });
      if (engine.space->outgrown()) engine.space->widen();
      engine.space->tidy();
    }
    for (Flock& flock : flocks) {
      outcome.transitions += std::exchange(flock.moves, 0);
      if (flock.failed) return flock.failed;
    }
    outcome.walks = next;
    engine.limits.report({0, outcome.transitions, 0, 0, 0, next});
  }
  return std::nullopt;
}

// Takes one walk again, and makes its moves on the real code.
void retrace(Engine& engine, const Walks& walks, uint64_t walk, Evidence& evidence) {
  Machine& machine = engine.machine();
  Flock flock(engine, 0, walks);
  flock.start(engine.initial_keys(), walk, 1);
  Player player(machine);
  while (!flock.done()) {
    const World world = engine.space->decode(flock.key(0));
    player.play([](ActionId) { return true; }, [&](const Move& move) { return move.to == world; });
    while (!flock.advance()) engine.space->widen();
  }
  Inspection found = machine.inspect(player.execution.world());
  if (!found.failure) {
    throw Exhausted("a walk failed once and not again, so the model is not deterministic");
  }
  if (found.failed_move) player.execution.moves.push_back(std::move(*found.failed_move));
  evidence.failure = found.failure;
  evidence.execution = std::move(player.execution);
}

}  // namespace

Outcome simulate_model(const lockstep_model& model, const Request& request, const Walks& walks,
                       const std::vector<std::string>& required) {
  const Containment containment;
  Limits limits(request);
  System system(model, request.options, request.tuning.constant_hash);
  Outcome outcome = {.mode = Mode::simulation,
                     .seed = walks.seed,
                     .notes = unused_budgets(system, request.options)};
  Evidence evidence;
  for (const Property* property : system.properties) {
    if (needs_graph(*property) && std::ranges::count(required, property->name) != 0) {
      throw Error(fmt::format("random walks cannot judge `{}`, which is of kind {}; use `verify`",
                              property->name, kind_name(*property)));
    }
    evidence.standings.push_back(needs_graph(*property) ? Standing::skipped : Standing::undecided);
  }
  if (std::ranges::count(evidence.standings, Standing::undecided) == 0) {
    throw Error("no selected property is one that random walks can judge; liveness needs `verify`");
  }

  Bookends bookends(system, request.options, evidence, outcome);
  try {
    if (!evidence.failure) {
      Engine engine(system, request, limits, bookends.starts);
      outcome.workers = engine.workers();
      if (const auto walk = take_walks(engine, walks, outcome)) {
        outcome.walks = *walk + 1;
        retrace(engine, walks, *walk, evidence);
        shrink(engine.machine(), evidence);
      }
    }
  } catch (const Exhausted& limit) {
    if (!limits.out_of_time() || outcome.walks == 0) evidence.cut = limit.what();
  } catch (const std::bad_alloc&) {
    evidence.cut = "out of memory";
  }
  evidence.exhaustive = evidence.cut.empty();
  limits.lift_deadline();
  bookends.close(limits, evidence);
  for (size_t index = 0; index < system.properties.size(); ++index) {
    const auto reached = [&](const Check& check) {
      return check.property != index || *check.witnessed;
    };
    if (system.properties[index]->kind == LOCKSTEP_KIND_WITNESS &&
        std::ranges::all_of(system.world_checks, reached)) {
      evidence.standings[index] = Standing::holds;
    }
  }
  conclude(system, evidence, outcome);
  outcome.search_seconds = limits.seconds();
  return outcome;
}

}  // namespace lockstep
