// A program as one graph of dependences between the leaves of its values. A variable has the same
// nodes wherever it is used, and a function the same in every call.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "flow/calls.h"
#include "flow/graph.h"
#include "flow/layout.h"
#include "ir/program.h"

namespace lockstep::flow {

// Stands for no dependence at all, and has no edges.
inline constexpr Node nothing = 0;
// Computes whatever is not just a copy of its sources: answers, stored entries, loop counters.
inline constexpr Node anything = 1;

struct Literal {
  std::optional<ir::Integer> number;
  std::string_view text;  // Or a case's name.
};

// Like a Role, it counts only if `gate` matters.
struct Meeting {
  Node left = nothing;
  Node right = nothing;
  Node gate = nothing;
  bool compares = false;
};

struct Role {
  enum class Kind : uint8_t { id, parsed, numeral, searched, status, state };

  Kind kind = Kind::id;
  Node node = nothing;
  Node gate = nothing;
  ir::LifecycleId lifecycle = {};  // For a `status` that is read, or a `state` that a move names.
};

struct Operation {
  ir::Operator kind = ir::Operator::add;
  Node left = nothing;
  Node right = nothing;
  Node result = nothing;
};

struct Measure {
  Node subject = nothing;
  Node length = nothing;
};

// A text that is joined into a longer one, with the literals beside it.
struct Piece {
  Node part = nothing;
  Node whole = nothing;
  std::string_view before;
  std::string_view after;
};

struct Failure {
  Node happens = nothing;
  Node kind = nothing;
  Node detail = nothing;
  bool possible = false;
};

struct Move {
  const ir::Statement* statement = nullptr;
  Node id = nothing;
  Node from = anything;
  Node to = nothing;
  Node outcome = nothing;   // Whether it is tried, and what comes of it.
  bool is_certain = false;  // Every call that succeeds has made it, once.
};

struct Access {
  ir::SlotId slot = {};
  Node key = anything;
  Node gate = nothing;
};

// A handler is also entered for a command or a deadline.
struct Call {
  enum class Kind : uint8_t { direct, command, deadline };

  Kind kind = Kind::direct;
  ir::FunctionId caller = {};
  ir::FunctionId callee = {};
  std::vector<Value> arguments;
};

struct Routine {
  std::vector<Value> parameters;
  Value result;
  Node commits = nothing;  // Whether it is called and its effects last.
  Node moves = nothing;    // What a call of it moves.
  Failure refusal;         // What a `try` catches...
  Failure fault;           // ...and the rest.
  bool can_move = false;
  std::vector<Move> own_moves;
  std::vector<Access> accesses;
  std::vector<uint32_t> calls;  // In `Web::calls`.
};

struct Stored {
  Node writes = nothing;  // Which entries are written or erased, and when.
  Value key;
  Value value;
};

struct Web {
  const ir::Program& program;
  Layout layout;
  Calls order;

  Graph graph;
  std::vector<ir::TypeId> types;  // By node.
  std::map<Node, Literal> literals;
  std::vector<Meeting> meetings;
  std::vector<Role> roles;
  std::vector<Operation> operations;
  std::vector<Measure> measures;
  std::vector<Piece> pieces;

  std::vector<Call> calls;
  ir::Table<ir::FunctionId, Routine> routines;
  ir::Table<ir::SlotId, Stored> slots;
  ir::Table<ir::OutsideId, Value> answers;
  ir::Table<ir::CommandId, Value> outcomes;
  std::set<ir::OutsideId> asked_by_machines;

  std::vector<Node> observed;  // What matters in itself...
  // ...and what does besides when a machine or a function is entered from outside.
  std::vector<Node> observed_alone;
  std::vector<Node> pending;  // The arguments of commands and deadlines, which outlast a call.

  const ir::Type& type_of(Node node) const { return program.types[types[node]]; }
  std::vector<Node> nodes(const Stored& slot) const;
  std::vector<Node> inputs() const;  // Of parameters that the outside can give, and of answers.
};

Web weave(const ir::Program& program, const std::set<ir::CheckId>& never_fails);

}  // namespace lockstep::flow
