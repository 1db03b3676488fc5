#include "world/step_cache.h"

#include <bit>

#include "store/keys.h"

namespace lockstep {

size_t StepCache::Hash::operator()(const StepInput& input) const {
  const auto words = std::bit_cast<std::array<uint64_t, 5>>(input);
  return hash_key(words.data(), words.size()) + (words[1] * golden_ratio);
}

StepOutputs StepCache::find(const StepInput& input) {
  Shard& shard = shard_of(input);
  const std::lock_guard lock(shard.mutex);
  const auto found = shard.map.find(input);
  return found == shard.map.end() ? nullptr : found->second;
}

void StepCache::insert(const StepInput& input, const StepOutputs& outputs) {
  Shard& shard = shard_of(input);
  const std::lock_guard lock(shard.mutex);
  shard.map.emplace(input, outputs);
}

void StepCache::clear() {
  for (Shard& shard : shards_) {
    const std::lock_guard lock(shard.mutex);
    shard.map = {};
  }
}

}  // namespace lockstep
