#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "explore/call_cache.h"
#include "lifecycle/state_graph.h"

namespace lockstep::exploration {

// The calls that clients and the outside world may make.
struct Repertoire {
  struct Entry {
    Call* call = nullptr;
    uint32_t duty = 0;
  };

  // Calls that are refused unless one instance has an edge to a certain state. A large lifecycle
  // would otherwise cost its states times its edges.
  struct Exits {
    uint32_t place = 0;
    ir::LifecycleId lifecycle = {};
    std::map<uint32_t, std::vector<Entry>> by_target;
  };

  Repertoire(const Inquiry& inquiry, Menu& menu, CallCache& cache);

  // Returns false if `visit` did.
  template <class Visit>
  bool for_each(Words world, const Visit& visit) const {
    for (const Entry& entry : general) {
      if (!visit(entry)) return false;
    }
    for (const auto& [key, each] : exits) {
      const uint32_t word = Places::read(world, each.place);
      const StateGraph& graph = graphs[static_cast<size_t>(each.lifecycle)];
      for (const uint32_t target : graph.targets[word == 0 ? graph.initial : word - 1]) {
        const auto found = each.by_target.find(target);
        if (found != each.by_target.end() && !std::ranges::all_of(found->second, visit)) {
          return false;
        }
      }
    }
    return true;
  }

  size_t size = 0;
  std::vector<Entry> general;
  std::map<std::string, Exits> exits;  // By the instance's key.
  std::vector<StateGraph> graphs;
};

inline bool is_callable(const ir::Function& function) {
  return function.kind == ir::Function::Kind::handler &&
         (function.caller == ir::Function::Caller::client ||
          function.caller == ir::Function::Caller::world);
}

}  // namespace lockstep::exploration
