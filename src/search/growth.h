#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "search/space.h"
#include "store/level.h"

namespace lockstep {

// A few worlds from levels along the way, from which to tell why a search does not end.
class GrowthLog {
 public:
  void note(uint64_t depth, const Level& level);

  // The queues and numbers that are larger in the late levels than in all the early ones, largest
  // gain first: "nodes[1].inbox: up to 4 items by depth 20, 9 by depth 31".
  std::vector<std::string> explain(const System& system, Space& space) const;

 private:
  struct Sample {
    uint64_t depth = 0;
    std::vector<std::vector<uint64_t>> keys;
  };

  std::vector<Sample> samples_;  // At depths that grow by a factor, and then the latest.
};

}  // namespace lockstep
