#include "search/shortest_path.h"

#include "base/error.h"
#include "store/key_index.h"

namespace lockstep {
namespace {

// The places in the archive of those worlds of a level that have a successor among `marked`.
std::vector<size_t> parents_in(Engine& engine, const Archive& archive, size_t level,
                               const KeyList& marked) {
  struct Work {
    KeyList successors;
    Expansion expansion = {.checks = false, .with_edges = true};
    std::vector<uint32_t> places;
    std::vector<size_t> parents;
  };
  KeyIndex index(marked);
  index.enter(0, marked.size());
  std::vector<Work> works(engine.workers());
  const size_t start = archive.level_start(level);
  engine.for_pieces(archive.level_ends[level] - start, batch_worlds,
                    [&](uint32_t worker, size_t first, size_t size) {
                      auto& [successors, expansion, places, parents] = works[worker];
                      successors.resize(0);
                      successors.widen(marked.words());
                      expansion.clear();
                      engine.expander(worker).expand(archive.keys.range(start + first, size),
                                                     successors, expansion);
                      places.resize(successors.size());
                      index.find(successors.all(), places.data());
                      for (size_t world = 0, edge = 0; world < expansion.ends.size(); ++world) {
                        bool leads = false;
                        for (; edge < expansion.ends[world]; ++edge) {
                          leads |= places[edge] != KeyIndex::absent;
                        }
                        if (leads) parents.push_back(start + first + world);
                      }
                    });
  engine.space->tidy();
  std::vector<size_t> parents;
  for (const Work& work : works) {
    parents.insert(parents.end(), work.parents.begin(), work.parents.end());
  }
  return parents;
}

}  // namespace

Execution shortest_path(Engine& engine, Archive& archive, size_t level, KeyList targets) {
  Space& space = *engine.space;
  archive.keys.widen(space.words());
  targets.widen(space.words());
  std::vector<std::vector<size_t>> marks(level);
  KeyList gathered(space.words());
  const auto marked = [&](size_t at) -> const KeyList& {
    if (at == level) return targets;
    gathered.gather(archive.keys, marks[at]);
    return gathered;
  };
  for (size_t at = level; at-- > 0;) marks[at] = parents_in(engine, archive, at, marked(at + 1));

  Execution execution;
  std::vector<uint64_t> key(space.words());
  for (size_t at = 0; at <= level; ++at) {
    KeyIndex index(marked(at));
    index.enter(0, at == level ? targets.size() : marks[at].size());
    std::vector<Move> moves =
        at == 0 ? engine.machine().starts() : engine.machine().moves(execution.world());
    const auto next = std::ranges::find_if(moves, [&](const Move& move) {
      return !move.failure && space.encode(move.to, key.data()) &&
             index.find(key) != KeyIndex::absent;
    });
    if (next == moves.end()) {
      throw not_repeatable();
    }
    execution.moves.push_back(std::move(*next));
  }
  return execution;
}

}  // namespace lockstep
