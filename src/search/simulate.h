#pragma once

#include <lockstep/model.h>

#include <optional>

#include "search/outcome.h"
#include "search/request.h"

namespace lockstep {

struct Walks {
  uint64_t seed = 1;
  std::optional<uint64_t> count;  // Unsaid, it is 100,000, or no limit if there is one on time.
  uint32_t length = 200;          // The most moves in one walk.
};

// Takes random walks. Walk i depends on the seed and on i alone, and the failing walk of least
// number is the one that is shrunk and reported, so workers change nothing. Reaching the time limit
// is a normal end. Here a verdict of `pass` means only that nothing was found.
// Liveness properties are skipped, and it is an Error for one of them to be `required`.
Outcome simulate_model(const lockstep_model& model, const Request& request, const Walks& walks,
                       const std::vector<std::string>& required);

}  // namespace lockstep
