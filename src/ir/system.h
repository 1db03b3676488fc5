// A program's nodes. Their code is ordinary functions, which reach their host by outside calls.
#pragma once

#include "ir/program.h"

namespace lockstep::ir {

// Begins the name of such a call. lockstep/support/node.h defines the words that may follow it.
inline constexpr std::string_view system_call = "system ";

struct System {
  struct Setting {
    std::string name;
    int64_t fallback = 0;
    int64_t least = 0;
    int64_t most = 0;
  };

  struct Role {
    std::string name;
    bool is_machine = false;
    TypeId memory = TypeId::unit;  // A record, or a machine's `self`.
    TypeId disk = TypeId::unit;
    std::optional<FunctionId> start;  // Takes `&mut` memory and the disk, or is the machine.
    // By case of `event`. Each takes the case's fields, and then `&mut` memory or `&mut` disk.
    std::vector<std::optional<FunctionId>> handlers;
    std::vector<std::optional<FunctionId>> appliers;
  };

  std::string name;
  uint32_t nodes = 0;
  std::vector<Setting> settings;
  std::vector<Role> roles;      // Node i has role i, and the last serves the rest.
  TypeId event = TypeId::unit;  // A sum, whose first case is `reset`.
  std::vector<uint32_t> kinds;  // The lockstep_event_kind of each case.
  TypeId reply = TypeId::unit;
  std::optional<FunctionId> clients;
  std::vector<std::vector<bool>> node_parameters;  // By property: which range over the nodes.
};

}  // namespace lockstep::ir
