// Checks the code of one routine and lowers it, in a single walk. Lowering a node writes the
// statements that it needs, and gives its value as a pure term.
#pragma once

#include "sema/builder.h"
#include "sema/components.h"

namespace lockstep::sema {

// What the place of an expression asks for.
struct Want {
  TypeId type = never;  // A hint, unless it is firm.
  bool firm = false;
  bool unused = false;
  bool jumps = false;  // It ends an arm of a `transition`, so it may name a state.
};
inline Want firm(TypeId type) { return {type, type != never}; }
inline constexpr Want unused{.unused = true};

struct Variable {
  std::string_view name;
  Value value;                   // A local, or any term that the name stands for.
  Value old;                     // What it stands for inside `old`, if that differs.
  const Node* origin = nullptr;  // Its declaration, if assignments may widen its type.
  bool writable = false;
  bool is_view = false;  // It shows a value that belongs to something else.
  size_t index = 0;
  Variable* shadowed = nullptr;
};

// What holds at a point of the code, on every path to it.
struct Flow {
  struct Owner {
    Value value;
    Span span;
    bool moved = false;
  };
  bool reachable = true;
  std::vector<Owner> owners;  // Oldest first.
};

struct Loop {
  Flow entry;
  bool is_left = false;
};

struct Context {
  enum class Old : uint8_t { none, entry, step };

  Cell* cell = nullptr;
  Purity purity;
  bool wide = false;  // Arithmetic has 128 bits.
  bool may_return = true;
  bool may_read_store = true;
  Old old = Old::none;
  size_t visible = 0;   // Variables with lower indices cannot be named...
  size_t writable = 0;  // ...or changed.
  Loop* loop = nullptr;
  std::vector<const Node*>* unbound = nullptr;  // In a guard: takes the names that mean nothing.
};

// One branch of a choice. The last has the condition `true`.
struct Arm {
  Block test;
  Value condition;
  Block body;
  Value value;
  Flow after;
  Span span;
};

// What can be assigned: a variable or a slot, and then fields and indices.
struct Path {
  struct Step {
    const Node* node = nullptr;
    Value index;  // Null for a field.
  };
  const Node* root = nullptr;
  Variable* variable = nullptr;
  Slot* slot = nullptr;
  std::vector<Step> steps;
};

inline constexpr size_t many = SIZE_MAX;  // As a limit on arguments.

struct Call {
  const Node& node;
  std::string_view name;
  std::span<const Node> arguments;
  Want want;
  Cell* cell = nullptr;          // Of `Cell.name(...)`.
  Value receiver;                // The first argument, if it has been lowered...
  std::optional<Path> path;      // ...and where it came from.
  const Node* ending = nullptr;  // After `with`.
  bool is_in_place =
      false;  // The result replaces the receiver, as it is after the other arguments.
};

// The parts of a machine, while its code is lowered.
struct States {
  Names<uint32_t> indices;
  std::vector<const Node*> nodes;
  std::vector<std::vector<Parameter>> parameters;  // Without `self`.
  Graph jumps;  // From each state, and last from the opening statements.
  uint32_t current = 0;
};

class Body : public Builder {
 public:
  // A new value; one computed from the old one, whose reading made the checks; or the same value
  // after a call has borrowed it.
  enum class Write : uint8_t { fresh, update, back };

  Body(Analyser& analyser, Routine& routine);

  // body.cpp: scopes and names.
  Value lower(const Node& node, const Want& want = {});
  Value lower_as(const Node& node, TypeId type);
  Value condition(const Node& node);
  Value constant(const Node& node, TypeId type);
  Variable* find_variable(std::string_view name);
  Variable& bind(Variable variable);
  Variable& declare(const Node& name, TypeId type, const Value& value);
  Value scoped(const Producer& produce);
  Context pure_context(const char* place) const;
  Value isolated(Context inner, const Producer& produce);
  Cell* find_cell(const Node& node);
  Slot* find_slot(const Node& node);
  Value name(const Node& node, const Want& want);
  Value use(const Variable& variable, Span span);
  void unknown_name(const Node& node);

  // conversions.cpp
  Value coerce(const Value& value, TypeId type, Span span);
  Value need(const Value& value, Span span);
  Value expect(const Value& value, Shape shape, Span span);
  Value mismatch(const Value& value, std::string_view needed, Span span, std::string fix = {});
  Value as_key(const Value& value, TypeId type, Span span);
  Value as_map(const Value& value);
  Value cast(const Node& node);
  TypeId common_type(const Values& values);
  TypeId widened(TypeId type, const Value& value, bool may_mix);

  // operators.cpp
  Value unary(const Node& node, const Want& want);
  Value binary(const Node& node, const Want& want);
  Value operate(std::string_view symbol, const Value& a, const Value& b, Span left, Span right);
  Value arithmetic(std::string_view symbol, const Value& a, const Value& b, Span span);
  Value plus(const Value& number, int amount, Span span);  // In `Int`, even in a contract.
  Values sides(const Node& node);
  Value compare(std::string_view symbol, const Value& a, const Value& b, Span left, Span right);
  Value membership(const Node& node);
  Value contains(const Value& whole, const Value& part, Span whole_span, Span part_span);
  void check_domain(const Node& domain);

  // literals.cpp
  Value literal(const Node& node, const Want& want);
  Value sequence(std::span<const Node> items, const Want& want);
  Value pairs(const Call& call);
  // The sum and the case that a name or a path means. Nothing if it is no case.
  std::optional<std::pair<TypeId, uint32_t>> find_case(const Node& name, TypeId hint);
  Value make_case(TypeId sum, uint32_t index, std::span<const Node> arguments, Span span);
  Value unknown_case(const Node& name, TypeId hint);
  void unknown_field(TypeId type, const std::vector<ir::Field>& fields, const Node& name);

  // places.cpp
  Value member(const Node& node);
  Value member_of(const Value& whole, const Node& name, Span whole_span);
  Value index(const Node& node);
  Value index_of(const Value& whole, const Value& index, const Node& node);
  void check_index(const Value& index, const Value& count, Span span);
  std::optional<Path> path_of(const Node& node);
  Value read(const Path& path);
  Want want_for(const Path& path);
  bool may_change(const Path& path);
  void write(const Path& path, const Value& value, Span span, Write how);
  bool widens(const Path& path, const Value& value);
  void assignment(const Node& node);

  // statements.cpp
  Value block_of(const Node& node, const Want& want);
  void statement(const Node& node);
  // Runs `turn` on each item of a range, a sequence or a map. It returns false after an error.
  bool iterate(const Node& source, const Value& lowered,
               const std::function<void(const Value&)>& turn);
  Value attempt(const Node& node);
  Value propagate(const Node& node, const Want& want);
  Value attempt_around(Block body, const std::function<void(const Value&)>& failed);
  Value fail(Call& call);

  // branches.cpp
  void add_arm(std::vector<Arm>& arms, Span span, const Producer& test, const Producer& produce);
  Value merge(std::vector<Arm>& arms, const Want& want);
  Value branch(const Node& node, const Want& want);
  Value logical(const Node& node);
  Value coalesce(const Node& node, const Want& want);

  // patterns.cpp
  Value match(const Node& node, const Want& want);
  void destructure(const Node& pattern, const Value& value);

  // ownership.cpp
  Flow::Owner* owner_of(const Value& value);
  Value adopt(const Value& value, Span span);
  void take(const Value& value, Span span);
  void drop(const Value& value, Span span, const Values& kept = {});
  void drop_down_to(size_t count);
  void reconcile(std::vector<Arm>& arms);
  void return_to(const Flow& entry);

  // calls.cpp
  Value call(const Node& node, const Want& want, const Node* ending = nullptr);
  Value argument(const Call& call, size_t index, const Want& want = {});
  bool has_arguments(const Call& call, size_t least, size_t most);
  Value give_up(const Call& call);
  Value pass(const Call& call, size_t index, Parameter& parameter);
  Routine* find_handler(const Call& call, bool anywhere);
  Value call_routine(Routine& callee, Call& call);
  Value invoke(Routine& callee, const Values& arguments, Span span);

  // builtins.cpp and library.cpp. Null if there is no such function.
  Value call_builtin(Call& call);
  Value call_library(Call& call);
  void unknown_function(const Call& call);

  // effects.cpp
  bool may_read(const Cell* cell, Span span, std::string_view what);
  bool may_write(const Cell* cell, Span span, std::string_view what);
  bool may_ask(Span span, std::string_view what);
  Value ask(ir::Outside outside, const Value& arguments);
  Value call_outside(Call& call);
  Value caller(const Node& node);
  Value call_boundary(Routine& callee, const Values& arguments, Span span);
  Value call_guessed(const Unknown& unknown, const Node& node, const Want& want);
  void check_boundary();
  void command(const Node& node);

  // functions.cpp
  void declare_parameters();
  void define_function();
  void define_event(const std::vector<Routine*>& clauses);
  void predicate(const Node& node, bool is_of_step);
  ir::Formula formula(const Node& contract, std::string_view whose);
  void contracts(const Node& list, std::string_view whose, std::vector<ir::Formula>& conditions,
                 std::vector<ir::Formula>& ranking);
  Want result_want();
  void deliver(const Node& node, bool jumps);
  void finish(const Value& value, Span span);
  Value old(const Call& call);

  // machines.cpp
  void declare_states(const Node& list);
  void define_states();
  Value jump(uint32_t state, const Call& call);

  // slots.cpp
  Value load(Slot& slot, const Value& key);
  Value whole(Slot& slot, Span span);
  Value slot_key(Slot& slot, const Value& key, Span span);
  Value slot_entry(Slot& slot, const Value& key, Span span);
  void store(Slot& slot, const Value& key, const Value& value, Span span, bool compensates = false);
  Value call_slot(Slot& slot, Call& call);  // Null if it is not a method of slots.
  Value next_id(Call& call);
  void check_moved(Cell& cell, const Value& id, Span span);
  void invariant_predicate(const Invariant& invariant, Slot& slot);
  void check_monotonic(const Monotonic& rule, Slot& slot);

  // statuses.cpp
  Value status(Region& region, const Value& id);
  Value is_among(Region& region, const std::vector<uint32_t>& leaves, const Value& state);
  void check_state_name(const Value& status, const Value& name, Span span);
  Value call_lifecycle(Call& call);

  // transitions.cpp
  Value transition(Cell& cell, const Call& call);
  void check_unused_guards();

  // tests.cpp
  void test(const Node& node);

  Context context;
  Flow flow;
  States states;
  std::deque<Variable> variables;
  Value owned_self;   // Taken by value, and so dropped when the call ends.
  Value node_memory;  // In a node's handler: its memory, or in `apply` its disk.
  uint64_t store_reads = 0;
  std::optional<size_t> old_floor;  // Inside `old`: how many variables are older than it.
  bool old_reads_later = false;     // It has read one of those that has no old value.
  bool expects_failure = false;     // Inside `assert_fails`.
  bool in_constant = false;

 private:
  Value dispatch(const Node& node, const Want& want);

  Names<Variable*> innermost_;
};

void consider_library(Speller& speller);

}  // namespace lockstep::sema
