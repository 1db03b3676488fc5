// A whole program, with names resolved and types known. The C, the proofs and the bounds of a
// search are all made from this.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ir/code.h"

namespace lockstep::ir {

// One place where a run can fail.
struct Check {
  enum class Kind : uint8_t {
    // A cell refuses the call on purpose.
    refusal,  // `require` and `fail`, `wrong_state`, a failed `think`, an immutable slot.
    transition,
    guard,
    ignore,  // No `try` catches it.
    // A cell refuses the call. In a machine it is a bug.
    invariant,
    overflow,
    division,
    bounds,
    range,
    absent,
    // Always a bug. No `try` catches these.
    precondition,  // Of a function, a boundary or a state.
    postcondition,
    assertion,  // Also a loop's invariant.
    ranking,
    monotonic,
    termination,  // A limit on turns, calls in progress or outside calls.
    // A boundary's `ensures`. The checker drops the run; in production it is the outside's bug.
    assumption,
    rule,  // Of a test. It is only ever named by a `note`.
  };

  Kind kind = Kind::refusal;
  Span span;
  std::string
      name;  // The failure's kind, such as "overflow" or a tag; a monotonic property's name.
  std::string words;  // Its detail, such as "`a + b` does not fit in an `i32`".
};

inline bool is_catchable(Check::Kind kind) {
  return kind <= Check::Kind::absent && kind != Check::Kind::ignore;
}

struct Local {
  std::string name;  // Empty for a temporary. Not unique.
  TypeId type = TypeId::unit;
  bool by_reference = false;  // A `&mut` parameter. No two arguments of a call overlap.
  // In a machine: it keeps its value across jumps, as `self` and what `ensures` reads do.
  bool lasting = false;
};

struct State {
  std::string name;
  Span span;
  std::vector<LocalId> parameters;     // Without `self`.
  std::vector<Formula> preconditions;  // Checked at each jump here.
  // None or one. At each jump here it must not be negative, and must be below what it was at the
  // last jump to any state with a ranking in the same `cycle`.
  std::vector<Formula> ranking;
  uint32_t cycle = 0;  // States that can reach each other have the same number.
  Block body;
};

struct Function {
  enum class Kind : uint8_t {
    function,   // No slots, no outside calls.
    machine,    // No slots. It may jump, ask, and call functions and machines.
    handler,    // It may call only those machines that never ask.
    predicate,  // Of a property, an assumption or an invariant. It may read slots, and gives a
                // bool.
    test,       // One `cell test`.
  };
  // Who may call a handler from outside the program.
  enum class Caller : uint8_t {
    nobody,
    client,
    host,    // For an outcome or a deadline.
    worker,  // A handler of an outside cell that performs a command.
    world,   // Any other public handler of an outside cell.
  };

  Kind kind = Kind::function;
  Caller caller = Caller::nobody;
  std::string name;  // "fee", "Link::open", or a handler's without its cell.
  Span span;
  std::optional<CellId> cell;
  Table<LocalId, Local> locals;      // Each is assigned before it is read.
  uint32_t parameter_count = 0;      // The first locals.
  TypeId parameters = TypeId::unit;  // A record of those.
  TypeId result = TypeId::unit;
  std::vector<Formula> preconditions;
  // They read `result_local`, `&mut` parameters, and copies that the body makes on entry.
  std::vector<Formula> postconditions;
  std::optional<LocalId> result_local;  // Set by `finish`.
  // None or one. On entry it must not be negative, and must be below that of any call of this
  // function that is in progress.
  std::vector<Formula> ranking;
  CheckId termination = {};
  Block body;
  std::vector<State> states;
  // Of an event whose clauses all have `in`: the states, with no children, in which one applies.
  std::set<std::string> only_in;
  bool starts_zeroed = false;  // A machine named `main`.
  bool ships = true;           // False if only properties, tests and outside cells can use it.
};

// Stored entries. One value is the entry at the unit key, and a list is entries at 0, 1, 2...
struct Slot {
  enum class Kind : uint8_t { map, list, value, lifecycle };

  Kind kind = Kind::map;
  std::string name;  // "Cell.slot". It begins the stored keys.
  Span span;
  CellId cell = {};
  TypeId key = TypeId::unit;
  TypeId value = TypeId::unit;
  // Predicates of a key and a value that read no slot. Every `store` has just checked them.
  std::vector<FunctionId> invariants;
};

struct Edge {
  uint32_t from = 0;
  uint32_t to = 0;
  Span span;
  bool guarded = false;
  bool wildcard = false;
};

struct Lifecycle {
  std::string name;
  Span span;
  CellId cell = {};
  SlotId slot = {};  // From an id to its state's name. An id with no entry is in `initial`.
  std::vector<std::string> states;  // Those with no children, as first mentioned.
  uint32_t initial = 0;
  // With parents and wildcards expanded and duplicates kept: as declared, and wildcards last.
  std::vector<Edge> edges;
  std::vector<uint32_t> finals;
  struct Parent {
    std::string name;
    std::vector<uint32_t> states;
    uint32_t entry = 0;
  };
  std::vector<Parent> parents;
  // Gives the name of a parent's `entry` for the parent's, and any other text as it is.
  std::optional<FunctionId> entering;
};

struct Cell {
  std::string name;
  Span span;
  bool outside = false;
};

// One place that asks the outside world.
struct Outside {
  enum class Kind : uint8_t {
    think,        // (prompt) -> T?, which is absent if it failed.
    clock,        // () -> Int, in ms. The same throughout a call.
    random,       // (least, end) -> an Int from `least` up to but without `end`. Also `choose`.
    caller_id,    // () -> text. The same throughout a call.
    caller_role,  // Likewise.
    boundary,     // -> a record of each `&mut` parameter's new value, and last `result`, if any.
  };

  Kind kind = Kind::think;
  std::string name;  // "think", "Wire::dial". Places that call one boundary share it.
  Span span;
  TypeId parameters = TypeId::unit;  // A record.
  TypeId answer = TypeId::unit;
  std::vector<std::string> assumed;  // The source of each `ensures`.
};

struct Command {
  std::string name;
  Span span;
  CellId cell = {};
  TypeId parameters = TypeId::unit;  // A record.
  TypeId outcome = TypeId::unit;
  std::optional<FunctionId> then;   // Takes the parameters, and then the outcome.
  std::optional<FunctionId> model;  // Takes the parameters, and returns the outcome.
};

struct Assumption {
  std::string name;
  Span span;
  std::optional<FunctionId> always;  // A predicate.
  std::vector<FunctionId> fair_handlers;
  std::vector<std::string> fair_outsides;  // By `Outside::name`.
};

struct Property {
  enum class Kind : uint8_t {
    always,
    every_step,
    sometimes,
    when_idle,
    eventually,
    always_eventually,
    leads_to,
    can_reach,
    monotonic,  // Checks of that kind carry its name, and it has no function.
    finishes,   // `function` is the machine.
  };

  Kind kind = Kind::always;
  std::string name;
  Span span;
  FunctionId function = {};           // A predicate of the property's parameters.
  std::optional<FunctionId> premise;  // Likewise.
  std::vector<uint32_t> assumptions;
};

struct Program {
  std::string name;  // The first file's stem, made a C identifier.
  Types types = basic_types();
  Table<FunctionId, Function> functions;
  Table<CheckId, Check> checks;
  Table<CellId, Cell> cells;
  Table<SlotId, Slot> slots;
  Table<LifecycleId, Lifecycle> lifecycles;
  Table<OutsideId, Outside> outsides;
  Table<CommandId, Command> commands;
  std::vector<Assumption> assumptions;
  std::vector<Property> properties;
  std::set<std::string> bugs;  // Every NAME of a `bug(NAME)`.

  // What a fragment uses without declaring it, and what was made of that.
  struct Guess {
    Span span;
    std::string words;
    std::string declaration;  // What `build` asks for.
  };
  std::vector<Guess> guesses;
};

// "Cell.handler" for a handler, and otherwise the function's own name.
std::string full_name(const Program& program, FunctionId function);

}  // namespace lockstep::ir
