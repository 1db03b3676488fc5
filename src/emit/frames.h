// What a machine keeps while it is suspended.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "ir/program.h"

namespace lockstep::emit {

// A place at which a machine goes on.
struct Resumption {
  uint32_t number = 0;
  std::vector<std::pair<ir::LocalId, uint32_t>> saved;  // Each with its field, which is optional.
};

// A field is absent unless the rest of the run may read it, so that equal futures have equal bytes.
struct Frame {
  static constexpr uint32_t resume = 0;  // The field that holds a Resumption's number.

  ir::TypeId type = ir::TypeId::unit;
  std::map<ir::LocalId, uint32_t> lasting;  // These never leave their fields.
  std::map<ir::FunctionId, uint32_t> callees;
  // One serves every cycle, since a machine that has left a cycle cannot come back to it.
  std::optional<uint32_t> ranking;
  Resumption start;
  std::vector<Resumption> states;
  std::map<const ir::Statement*, Resumption> waits;  // At asks, and at calls of machines.
};

// A function whose loops name the locals in which they count. A `count` gains the next and the last
// number as operands 2 and 3, and a `loop` with a ranking gains its last value as operand 0.
struct Prepared {
  ir::Function function;
  std::optional<Frame> frame;  // If it can be suspended.
};

// Prepares each function when it is first asked for, adding what it needs to `types`.
class Preparer {
 public:
  Preparer(const ir::Program& program, ir::Types& types) : program_(program), types_(types) {}

  const Prepared& operator[](ir::FunctionId id);

  ir::TypeId intern(ir::Type type);

 private:
  class FrameBuilder;

  ir::TypeId optional_of(ir::TypeId type);
  ir::TypeId rank_type();
  void name_counters(ir::Function& function, ir::Block& block);

  const ir::Program& program_;
  ir::Types& types_;
  std::map<ir::FunctionId, Prepared> prepared_;
};

}  // namespace lockstep::emit
