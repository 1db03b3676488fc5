#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "hosted/lodger.h"
#include "world/step_cache.h"

namespace lockstep {

// The steps of a hosted model. A node's packed memory stands where a pure core has its key-value
// map. Memories are merged, and each merge is remembered, to be tested. Any thread may use it.
class Hosting {
 public:
  Hosting(const Model& model, Parts& parts) : model_(model), parts_(parts), lodger_(model) {}

  // With `merges` off, each memory stays as the step left it.
  std::vector<StepOutput> step(Runner& runner, const StepInput& input, bool merges);

  // Gives each memory that was merged away every event that its stand-in had, and requires the same
  // outcomes. `check_limits` may throw. No worker may be running.
  std::optional<Failure> test_merges(const std::function<void()>& check_limits);

  static Failure unsound(const Model& model, std::string_view evidence);

 private:
  // All that a step knows of its node.
  struct Standpoint {
    uint32_t node = 0;
    Blob state = Blob::empty;
    Blob memory = Blob::empty;
    auto operator<=>(const Standpoint&) const = default;
  };
  struct Merge {
    Standpoint kept;
    Blob real = Blob::empty;
    auto operator<=>(const Merge&) const = default;
  };
  struct Trial {
    StepInput input;
    std::vector<StepOutput> outputs;
  };

  std::vector<StepOutput> run(Runner& runner, const StepInput& input, bool merges);
  std::string test(Runner& runner, Blob real, const Trial& trial);

  const Model& model_;
  Parts& parts_;
  std::mutex mutex_;
  hosted::Lodger lodger_;
  std::map<Standpoint, Blob> by_key_;  // With the model's key in place of the memory.
  std::map<Standpoint, std::vector<Trial>> trials_;
  std::set<Merge> merges_;
  std::vector<Merge> untested_;
};

}  // namespace lockstep
