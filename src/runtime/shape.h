#pragma once

#include <map>
#include <set>
#include <string>

#include "ir/program.h"

namespace lockstep {

// All that the meaning of a store's bytes depends on.
struct StoreShape {
  struct Slot {
    std::string kind;  // "map", "list", "value" or "lifecycle".
    ir::TypeId key = ir::TypeId::unit;
    ir::TypeId value = ir::TypeId::unit;
    std::set<std::string> states;
    std::string initial;
    std::set<std::string> moving;     // The states that have an exit...
    std::set<std::string> finishing;  // ...and those that are, or lead to, one that has none.
    std::set<std::string> finals;     // As declared. It is not stored.
    std::string invariants;           // A digest of their code.
  };

  ir::Types types = ir::basic_types();
  std::map<std::string, Slot> slots;
  // The record of the parameters of each.
  std::map<std::string, ir::TypeId> commands;
  std::map<std::string, ir::TypeId> deadlines;
};

StoreShape shape_of(const ir::Program& program);

// "Cell.command"
std::string stored_name(const ir::Program& program, const ir::Command& command);

// JSON that does not change with the order of the source's items, or with types that are not
// stored.
std::string describe(const StoreShape& shape);

// The reverse, for a text whose fingerprint has been checked.
StoreShape read_shape(std::string_view description);

std::string fingerprint_of(std::string_view description);

}  // namespace lockstep
