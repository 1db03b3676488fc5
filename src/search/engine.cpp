#include "search/engine.h"

#include "search/bit_space.h"
#include "search/part_space.h"
#include "store/visited.h"

namespace lockstep {
namespace {

std::unique_ptr<Space> make_space(System& system, const Tuning& tuning, const World& first) {
  if (tuning.cache && BitSpace::suits(system)) {
    return std::make_unique<BitSpace>(system, tuning, first);
  }
  return std::make_unique<PartSpace>(system, tuning);
}

}  // namespace

Engine::Engine(System& system, const Request& request, Limits& limits,
               const std::vector<Move>& starts)
    : system(system),
      request(request),
      limits(limits),
      space(make_space(system, request.tuning, starts.front().to)),
      crew(std::min<size_t>(request.workers != 0 ? request.workers : usable_cores(),
                            Visited::max_workers),
           [](const std::function<void()>& life) {
             const GuardedThread guard;
             life();
           }),
      starts_(starts) {
  for (uint32_t worker = 0; worker < workers(); ++worker) {
    machines_.push_back(std::make_unique<Machine>(system));
    expanders_.push_back(space->expander(*machines_.back()));
  }
}

KeyList Engine::initial_keys() {
  for (;; space->widen()) {
    KeyList keys(space->words());
    keys.resize(starts_.size());
    for (size_t index = 0; index < starts_.size(); ++index) {
      space->encode(starts_[index].to, keys.data() + (index * keys.words()));
    }
    if (!space->outgrown()) return keys;
  }
}

void Engine::for_pieces(size_t count, size_t piece,
                        const std::function<void(uint32_t, size_t, size_t)>& job) {
  std::atomic<size_t> next = 0;
  const auto work = [&](uint32_t worker) {
    for (size_t first = 0; (first = next.fetch_add(piece)) < count;) {
      limits.check();
      job(worker, first, std::min(piece, count - first));
    }
  };
  if (count <= piece) {
    work(0);
  } else {
    crew.run(work);
  }
}

double Engine::gate_seconds() const {
  double seconds = 0;
  for (const auto& machine : machines_) seconds += machine->runner.gate_seconds;
  return seconds / workers();
}

}  // namespace lockstep
