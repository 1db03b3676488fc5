#pragma once

#include <array>
#include <map>
#include <string>

#include "runtime/runtime.h"

namespace lockstep::serve {

struct Metrics {
  static constexpr std::array bounds_s = {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01,
                                          0.025,  0.05,    0.1,    0.25,  1.0,    5.0,   30.0};

  void observe(double seconds);

  // In Prometheus's text format. It counts what is pending in `journal`.
  std::string text(const ir::Program& program, Journal& journal) const;

  std::map<std::pair<ir::FunctionId, Reply::Kind>, uint64_t> calls;
  uint64_t replays = 0;
  uint64_t commits = 0;
  uint64_t failed_commits = 0;
  uint64_t questions = 0;
  JournalCounts store;
  std::array<uint64_t, bounds_s.size() + 1> buckets = {};
  double total_seconds = 0;
};

}  // namespace lockstep::serve
