#pragma once

#include <functional>
#include <set>

#include "ir/program.h"

namespace lockstep::emit {

using Locals = std::set<ir::LocalId>;

// Those that a formula reads before it has assigned them.
Locals inputs_of(const ir::Program& program, const ir::Formula& formula);

// Visits each `ask` and `call` of a prepared body, last first, with the locals that may be read
// after it has begun. What contracts read at a `finish` or a `jump` does not count.
void for_each_wait(const ir::Program& program, const ir::Block& body,
                   const std::function<void(const ir::Statement&, const Locals&)>& visit);

}  // namespace lockstep::emit
