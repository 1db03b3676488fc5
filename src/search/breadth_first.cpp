#include "search/breadth_first.h"

#include <fmt/core.h>

#include <array>
#include <new>

#include "base/error.h"
#include "base/text.h"
#include "store/courier.h"
#include "store/level.h"
#include "store/visited.h"

namespace lockstep {
namespace {

// In an actions model, the determinism gate sees all of the levels that end within this many
// worlds.
constexpr uint64_t early_worlds = 1000;

// A level is searched in rounds. In one round a worker expands worlds, until any worker has made
// its share of successors. In the next, each successor is inserted by the worker that owns its
// shard, and in the one after that its maker learns whether it was new. The three overlap, so each
// round has one barrier. The visited set needs no atomics, the keys in transit stay in the cache,
// and between rounds the space can be widened.
class Search {
 public:
  Search(Engine& engine, Explored& result, bool checks)
      : engine_(engine),
        space_(*engine.space),
        tuning_(engine.request.tuning),
        result_(result),
        checks_(checks) {}

  // Stops after listing level `last_depth`, if that is not zero.
  void run(uint64_t archive_bytes, uint64_t last_depth) {
    start();
    result_.archive.emplace();
    while (const uint64_t size = next_level()) {
      ++result_.depth;
      result_.states += size;
      result_.growth.note(result_.depth, level_);
      keep_level(archive_bytes);
      if (result_.depth == last_depth) return;
      expand_level(size < tuning_.solo_worlds);
      if (failed_) return;
      engine_.system.retire_witnesses();
    }
    result_.exhaustive = true;
  }

  // Also after a limit has cut the search.
  void collect() {
    for (const auto& worker : workers_) {
      result_.transitions += worker->transitions;
      result_.saw_quiescence |= worker->saw_quiescence;
      result_.saw_change |= worker->saw_change;
      result_.skipped_gate |= worker->skipped_gate;
      if (result_.exhaustive) {
        result_.quiescent.widen(space_.words());
        result_.quiescent.append(worker->quiescent.all(), space_.words());
      }
      result_.culprits.merge(worker->culprits);
    }
    if (!result_.culprits.rank) result_.states = states_seen();
  }

 private:
  struct alignas(128) Worker {
    Visited visited;
    Courier courier;
    Level next;
    std::array<Outbox, 2> outboxes;  // For odd and even rounds.
    KeyList widened;
    KeyList made;
    KeyList fresh;
    std::span<const Block> share;  // Of the level, and not yet begun.
    Block block;                   // What is left of the one that it is expanding...
    Block whole;                   // ...and all of it.
    Expansion expansion;
    Culprits culprits;
    KeyList quiescent;
    uint64_t transitions = 0;
    bool saw_quiescence = false;
    bool saw_change = false;
    bool skipped_gate = false;
    int rounds_owed = 0;  // Until all that it has sent is back.
  };

  void start() {
    const KeyList initial = engine_.initial_keys();
    for (uint32_t index = 0; index < engine_.workers(); ++index) {
      const Visited::Setup setup = {index, engine_.workers(), tuning_.constant_hash,
                                    tuning_.portable,
                                    [this](uint64_t bytes) { engine_.limits.admit(bytes); }};
      workers_.push_back(
          std::make_unique<Worker>(Visited(setup, space_.bits()), Courier(tuning_.constant_hash)));
      for (Outbox& outbox : workers_.back()->outboxes) outbox.parcels.resize(engine_.workers());
    }
    fit_to_space();
    Worker& first = *workers_.front();
    first.courier.post(initial, first.outboxes.at(parity_));
    dispatch(first);
    drain(true);
  }

  void drain(bool solo) {
    round(solo, false);
    round(solo, false);
  }

  // Nothing may be in transit.
  void fit_to_space() {
    for (const auto& worker : workers_) {
      worker->visited.widen(space_.bits());
      worker->quiescent.widen(space_.words());
      worker->widened.widen(space_.words());
      worker->made.widen(space_.words());
    }
  }

  uint64_t next_level() {
    level_.clear();
    uint64_t size = 0;
    for (const auto& worker : workers_) {
      for (const Block& block : worker->next) size += level_.emplace_back(block).count;
    }
    std::span<const Block> rest = level_;
    for (const auto& worker : workers_) {
      worker->share = rest.first(worker->next.size());
      rest = rest.subspan(worker->next.size());
      worker->next.clear();
    }
    return size;
  }

  void keep_level(uint64_t most_bytes) {
    auto& archive = result_.archive;
    if (result_.states * space_.words() * sizeof(uint64_t) > most_bytes) archive.reset();
    if (!archive) return;
    archive->keys.widen(space_.words());
    engine_.limits.admit((result_.states - archive->keys.size()) * space_.words() *
                         sizeof(uint64_t));
    for (const Block& block : level_) archive->keys.append(block.keys(), block.words);
    archive->level_ends.push_back(archive->keys.size());
    engine_.limits.settle();
  }

  void expand_level(bool solo) {
    const auto busy = [](const auto& worker) {
      return !worker->share.empty() || worker->block.count != 0 || worker->rounds_owed > 0;
    };
    while (!urgent_ && std::ranges::any_of(workers_, busy)) {
      round(solo, true);
      if (space_.outgrown()) {
        drain(solo);
        space_.widen();
        fit_to_space();
      }
      if (const auto most = engine_.request.max_states;
          checks_ && !failed_ && most && states_seen() > *most) {
        throw Exhausted(fmt::format("the limit of {} was reached", counted(*most, "state")));
      }
    }
  }

  void round(bool solo, bool expands) {
    parity_ ^= 1;
    round_over_ = !expands;
    const Crew::Job job = [&](uint32_t index) {
      receive(index);
      produce(index);
      dispatch(*workers_[index]);
    };
    if (solo) {
      for (uint32_t index = 0; index < workers_.size(); ++index) job(index);
    } else {
      engine_.crew.run(job);
    }
    space_.tidy();
    engine_.limits.settle();
    if (!checks_) return;
    uint64_t transitions = 0;
    for (const auto& worker : workers_) transitions += worker->transitions;
    engine_.limits.report({states_seen(), transitions, result_.depth});
  }

  void receive(uint32_t index) {
    Worker& worker = *workers_[index];
    if (worker.rounds_owed > 0) {
      worker.courier.collect(worker.outboxes.at(parity_), worker.fresh);
      pool_.append(worker.next, worker.fresh.all(), worker.fresh.words());
      --worker.rounds_owed;
    }
    for (const auto& sender : workers_) {
      Parcel& parcel = sender->outboxes.at(parity_ ^ 1).parcels[index];
      if (!parcel.keys.empty() && !failed_) worker.visited.insert(parcel.keys, parcel.fresh);
    }
  }

  void dispatch(Worker& worker) const {
    Outbox& outbox = worker.outboxes.at(parity_);
    if (!outbox.keys.empty()) worker.rounds_owed = 2;
    worker.courier.seal(outbox);
  }

  void produce(uint32_t index) {
    Worker& worker = *workers_[index];
    KeyList& made = worker.made;
    Expansion& expansion = worker.expansion;
    expansion.checks = checks_;
    expansion.gate_all = checks_ && (engine_.request.gate_all || result_.states <= early_worlds);
    // Relaxed: the flag only shortens a round.
    for (uint64_t work = 0; !round_over_.load(std::memory_order_relaxed);) {
      const std::span<const uint64_t> keys = next_batch(worker);
      if (keys.empty()) return;
      engine_.limits.check();
      made.resize(0);
      expansion.clear();
      engine_.expander(index).expand(keys, made, expansion);
      const bool urgent = !expansion.findings.empty() && expansion.findings.back().rank.urgent;
      if (space_.outgrown() && !urgent) break;
      account(worker, keys);
      work += made.size() + batch_worlds;
      if (!failed_) worker.courier.post(made, worker.outboxes.at(parity_));
      if (urgent) urgent_ = true;
      if (urgent || work >= tuning_.round_keys) break;
    }
    round_over_ = true;
  }

  // A worker that has finished its share takes the later half of the largest one, so that each goes
  // through long stretches of the level in order.
  Block next_block(Worker& worker) {
    const std::lock_guard lock(shares_mutex_);
    if (worker.share.empty()) {
      auto& largest = (*std::ranges::max_element(workers_, {}, [](const auto& other) {
                        return other->share.size();
                      }))->share;
      const auto all = largest;
      largest = all.first(all.size() / 2);
      worker.share = all.subspan(all.size() / 2);
    }
    return worker.share.empty() ? Block()
                                : std::exchange(worker.share, worker.share.subspan(1)).front();
  }

  std::span<const uint64_t> next_batch(Worker& worker) {
    if (worker.block.count == 0) worker.block = worker.whole = next_block(worker);
    if (worker.block.count == 0) return {};
    const auto keys = worker.block.keys().first(std::min<size_t>(worker.block.count, batch_worlds) *
                                                worker.block.words);
    if (worker.block.words == space_.words()) return keys;
    worker.widened.resize(0);
    worker.widened.append(keys, worker.block.words);
    return worker.widened.all();
  }

  // Takes in the results of a batch, and moves past it.
  void account(Worker& worker, std::span<const uint64_t> keys) {
    const size_t words = space_.words();
    const Expansion& expansion = worker.expansion;
    worker.transitions += expansion.transitions;
    worker.saw_quiescence |= expansion.saw_quiescence;
    worker.saw_change |= expansion.saw_change;
    worker.skipped_gate |= expansion.skipped_gate;
    for (const size_t index : expansion.quiescent) {
      worker.quiescent.append(keys.subspan(index * words, words));
    }
    for (const auto& [index, rank] : expansion.findings) {
      worker.culprits.add(rank, keys.subspan(index * words, words));
    }
    if (!expansion.findings.empty()) failed_ = true;
    worker.block.data += keys.size() / words * worker.block.words;
    worker.block.count -= keys.size() / words;
    if (worker.block.count == 0) pool_.release(worker.whole);
  }

  uint64_t states_seen() const {
    uint64_t states = 0;
    for (const auto& worker : workers_) states += worker->visited.size();
    return states;
  }

  Engine& engine_;
  Space& space_;
  const Tuning& tuning_;
  Explored& result_;
  bool checks_;
  std::vector<std::unique_ptr<Worker>> workers_;
  BlockPool pool_;
  Level level_;
  size_t parity_ = 0;
  std::mutex shares_mutex_;
  std::atomic<bool> round_over_ = false;
  std::atomic<bool> failed_ = false;  // The level is finished only to find the least failure.
  std::atomic<bool> urgent_ = false;
};

}  // namespace

void Culprits::add(Rank found, Key key) {
  if (!rank || found < *rank) keys.resize(0);
  rank = std::min(rank.value_or(found), found);
  if (found != *rank) return;
  keys.widen(std::max(keys.words(), key.size()));
  keys.append(key);
}

void Culprits::merge(const Culprits& other) {
  for (size_t index = 0; other.rank && index < other.keys.size(); ++index) {
    add(*other.rank, other.keys[index]);
  }
}

Explored explore(Engine& engine) {
  Explored result;
  Search search(engine, result, true);
  try {
    search.run(engine.system.has_liveness() ? UINT64_MAX : engine.request.tuning.kept_level_bytes,
               0);
  } catch (const Exhausted& limit) {
    result.cut = limit.what();
  } catch (const std::bad_alloc&) {
    result.cut = "out of memory";
  }
  search.collect();
  return result;
}

Archive relist(Engine& engine, uint64_t depth) {
  Explored result;
  Search(engine, result, false).run(UINT64_MAX, depth);
  if (!result.archive || result.depth != depth) {
    throw Exhausted("a second search did not go the same way");
  }
  return std::move(*result.archive);
}

}  // namespace lockstep
