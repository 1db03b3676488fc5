// What is read off a web. `matters` marks the nodes on which something observed depends.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "flow/flow.h"
#include "flow/origins.h"
#include "flow/web.h"

namespace lockstep::flow {

// A value at which a comparison changes its answer, as seen from a node that leads to it.
struct Threshold {
  Node node = nothing;
  ir::Integer number = 0;
  bool is_derived = false;  // Arithmetic lies between.
};

std::vector<Threshold> find_thresholds(const Web& web, const Marks& matters);

struct Kinships {
  std::vector<Kinship> all;
  std::vector<uint32_t> of;  // By node, for those of parameters, slots, answers and outcomes.
};

Kinships find_kinships(const Web& web, const Marks& matters);

ir::Table<ir::FunctionId, std::vector<MoveSite>> find_moves(const Web& web, Origins& origins);

std::optional<std::pair<uint32_t, uint32_t>> find_plain_move(const Web& web, Origins& origins,
                                                             const Marks& matters,
                                                             ir::FunctionId function);

bool ids_are_isolated(const Web& web, Origins& origins, const Marks& matters,
                      const Kinships& kinships);

}  // namespace lockstep::flow
