#pragma once

#include <optional>
#include <vector>

#include "ir/program.h"

namespace lockstep::flow {

// Functions that can call each other form a group.
struct Calls {
  std::vector<std::vector<ir::FunctionId>> groups;  // Callees first. Tests are left out.
  ir::Table<ir::FunctionId, uint32_t> group_of;
};

Calls group_calls(const ir::Program& program);

// False for a `loop` that serves only to be left.
bool can_repeat(const ir::Statement& loop);

// `FunctionFlow::unbounded`. For a handler, a machine's cycle of states with no ranking counts too.
ir::Table<ir::FunctionId, std::optional<Span>> find_unbounded(const ir::Program& program,
                                                              const Calls& calls);

}  // namespace lockstep::flow
