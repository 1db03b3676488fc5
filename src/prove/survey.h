// What can be told about a program's code without running it.
#pragma once

#include <functional>
#include <set>

#include "prove/layout.h"

namespace lockstep::proving {

struct Writes {
  std::map<ir::LocalId, std::set<size_t>> leaves;
  std::set<ir::SlotId> slots;
};

struct SlotUse {
  std::set<ir::SlotId> used;
  std::set<ir::SlotId> written;
};

// Whether a statement goes to the next turn of a loop or a cycle, or ends it.
enum class Course : uint8_t { onward, again, out };
using Courses = std::function<Course(const ir::Statement&)>;

class Survey {
 public:
  explicit Survey(const ir::Program& program);

  const ir::Program& program;
  const Layout layout;

  struct Summary {
    std::set<ir::FunctionId> callees;
    std::set<ir::FunctionId> callers;
    size_t size = 0;  // In statements.
    SlotUse own_slots;
    // What it may change in its `&mut` parameters. Nothing means all of them.
    std::optional<Writes> changes;
  };
  const Summary& operator[](ir::FunctionId function) const { return summaries_[function]; }

  SlotUse slots_of(ir::FunctionId function) const;  // With those of all that it calls.
  bool can_call(ir::FunctionId caller, ir::FunctionId callee) const;  // However indirectly.

  void add_writes(std::span<const ir::Statement> block, Writes& writes) const;
  // Only those writes that the next turn can see.
  void add_carried(const ir::Block& block, const Courses& courses, Writes& writes) const;
  // The leaves of a call's `&mut` arguments that it may change.
  void add_changes(const ir::Statement& call, Writes& writes) const;

  // The checks that belong to a function. Those of a function or a machine that it calls are the
  // callee's own, but for its `requires`.
  std::set<ir::CheckId> checks_of(ir::FunctionId function) const;
  // Whether it must show that such a check never fails.
  bool is_owed(ir::CheckId check, ir::FunctionId function) const;

 private:
  void summarise(ir::FunctionId id);
  void find_changes(ir::FunctionId id, int depth, std::set<ir::FunctionId>& begun);
  void add_place(const ir::Place& place, const std::set<size_t>* leaves, Writes& writes) const;

  ir::Table<ir::FunctionId, Summary> summaries_;
};

// Handlers and predicates are judged as part of each handler that calls them.
inline bool is_part_of_caller(const ir::Function& function) {
  return function.kind != ir::Function::Kind::function &&
         function.kind != ir::Function::Kind::machine;
}

inline bool has_contract(const ir::Function& function) {
  return !function.preconditions.empty() || !function.postconditions.empty();
}

}  // namespace lockstep::proving
