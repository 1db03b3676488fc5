#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "world/failure.h"
#include "world/parts.h"

namespace lockstep {

// Everything that a core's function receives, apart from the settings, which never change.
struct StepInput {
  uint32_t node = 0;
  uint32_t kind = 0;  // Of the event. Zero calls `apply`.
  uint32_t peer = 0;
  uint32_t timer = 0;
  Blob data = Blob::empty;
  Blob state = Blob::empty;  // For `apply`, the disk.
  Blob map = Blob::empty;
  uint32_t unused = 0;
  uint64_t token = 0;

  bool operator==(const StepInput&) const = default;
};

struct StepOutput {
  Blob state = Blob::empty;
  Blob map = Blob::empty;
  std::vector<Effect> effects;
  std::vector<uint32_t> choices;
  std::optional<Failure> failure;
};

// One for each sequence of choices.
using StepOutputs = std::shared_ptr<const std::vector<StepOutput>>;

// What the core answered before. It stands behind the search's own tables, whose keys also hold
// disks and timers, so that a slow step runs as seldom as it can. Any thread may use it.
class StepCache {
 public:
  StepOutputs find(const StepInput& input);
  void insert(const StepInput& input, const StepOutputs& outputs);
  void clear();

 private:
  struct Hash {
    size_t operator()(const StepInput& input) const;
  };
  struct Shard {
    std::mutex mutex;
    std::unordered_map<StepInput, StepOutputs, Hash> map;
  };

  Shard& shard_of(const StepInput& input) { return shards_[Hash()(input) >> 60]; }

  std::array<Shard, 16> shards_;
};

}  // namespace lockstep
