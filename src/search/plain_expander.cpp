#include "search/plain_expander.h"

namespace lockstep {

void PlainExpander::expand(std::span<const uint64_t> keys, KeyList& successors,
                           Expansion& expansion) {
  const size_t words = space_.words();
  for (uint32_t index = 0; index < keys.size() / words; ++index) {
    if (!expand_one(keys.subspan(index * words, words), index, successors, expansion)) return;
  }
}

bool PlainExpander::expand_one(Key key, uint32_t index, KeyList& successors, Expansion& expansion) {
  const World world = space_.decode(key);
  const Inspection found = machine_.inspect(world, expansion.checks);
  if (found.failure) {
    expansion.findings.push_back({index, found.failure->rank});
  } else {
    expansion.saw_quiescence |= found.quiescent;
  }
  expansion.transitions += found.moves.size();
  for (const Move& move : found.moves) {
    const bool changes = differ(world, move.to);
    expansion.saw_change |= changes;
    space_.encode(move.to, successors.make_room(1));
    successors.resize(successors.size() + 1);
    if (expansion.with_edges) expansion.labels.push_back(Label::of(move.duty, changes));
  }
  if (expansion.with_edges) expansion.ends.push_back(expansion.labels.size());
  return !found.failure || !found.failure->rank.urgent;
}

void PlainExpander::evaluate(std::span<const uint64_t> keys, std::span<const Check> checks,
                             uint64_t* answers, std::vector<Finding>& findings) {
  const size_t words = space_.words();
  for (uint32_t index = 0; index < keys.size() / words; ++index) {
    const World world = space_.decode(keys.subspan(index * words, words));
    if (const auto failure = machine_.judge.evaluate(checks, world.data(), answers[index])) {
      findings.push_back({index, failure->rank});
      if (failure->rank.urgent) return;
    }
  }
}

}  // namespace lockstep
