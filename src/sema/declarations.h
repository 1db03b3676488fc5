// What a program declares, as the analysis sees it.
#pragma once

#include <functional>
#include <unordered_set>

#include "ir/program.h"
#include "sema/terms.h"
#include "source/diagnostic.h"
#include "syntax/tree.h"

namespace lockstep::sema {

using syntax::Kind;
using syntax::Node;
using Failure = ir::Check::Kind;

template <class Item>
using Names = std::unordered_map<std::string_view, Item>;

// What a map holds at a key, or null.
template <class Map, class Key>
auto* find_in(Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

class Body;
struct Cell;
struct Routine;

// A type that code may widen. The routines that relied on the narrower one are lowered again.
struct Inferred {
  TypeId type = never;
  bool open = false;  // False if it was written in full.
  std::vector<Routine*> readers;
};

struct Parameter {
  const Node* node = nullptr;
  Inferred type;
  bool by_reference = false;
  bool borrowed = false;  // Written with `&`, so an owned argument does not move.
};

// Where nothing may be written, such as "a guard". Only a guard may ask.
struct Purity {
  const char* place = nullptr;
  bool may_ask = true;
};

// What a fragment does with a field or an outside call that it does not declare.
struct Unknown {
  std::string name;  // As written: "self.socket.poll".
  Span span;
  std::string_view qualifier;  // The `Status` of `Status::Ready`.
  std::vector<std::string_view> cases;
  bool closed = false;  // Some arms list every case.
  TypeId type = never;
  std::map<std::string_view, Unknown> fields;
};

// Anything with code: it becomes one function of the IR, or none if it has no `id`.
struct Routine {
  using Role = ir::Function::Kind;

  struct Call {
    Routine* caller = nullptr;
    Routine* callee = nullptr;
    Span span;
    Purity purity;
  };

  Role role = Role::function;
  std::string name;
  const Node* node = nullptr;
  Span span;
  Cell* cell = nullptr;
  std::optional<ir::FunctionId> id;
  std::function<void(Body&)> define;
  std::vector<Parameter> parameters;
  Inferred result;
  std::optional<TypeId> face;  // The result that a `face` gives. The body may make it optional.
  bool is_boundary = false;
  bool is_fragment = false;  // A machine of a type that is not declared.
  bool is_damaged = false;   // Its parameters have an error of syntax.
  bool is_for_host = false;  // An outcome or a deadline names it.

  // The state of inference.
  enum class Progress : uint8_t { fresh, waiting, lowered } progress = Progress::fresh;
  bool stale = true;
  uint32_t passes = 0;
  Span last_learnt;
  std::unordered_map<const Node*, TypeId> variables;  // Those that assignments have widened.
  std::vector<Routine*> wanted;                       // Callees whose results are not known yet.

  // What its last pass found.
  Diagnostics diagnostics;
  std::vector<Call> calls;
  std::optional<Span> lost;  // A value went where no type was known.
  bool writes = false;
  bool asks = false;
};

struct Invariant {
  const Node* condition = nullptr;
  std::vector<struct Slot*> slots;      // Those that it names.
  std::vector<struct Slot*> defaulted;  // Of those, the ones whose absence it always allows for.
  bool reads_size = false;
  bool reads_status = false;
};

struct Monotonic {
  std::string_view name;
  Span span;
  std::vector<const Node*> fields;  // `member`s, outermost last.
};

struct Slot {
  using Layout = ir::Slot::Kind;

  ir::SlotId id = {};
  std::string_view name;
  Cell* cell = nullptr;
  Layout layout = Layout::map;
  TypeId key = TypeId::unit;
  Inferred value;
  bool immutable = false;
  std::vector<const Invariant*> invariants;
  std::vector<Monotonic> monotonics;
};

// A state of a lifecycle, with or without children.
struct Stage {
  std::string_view name;
  Region* region = nullptr;
  std::vector<uint32_t> leaves;  // Ascending. Just itself, if it has no children.
  uint32_t entry = 0;
  uint32_t depth = 0;
  bool is_parent = false;
  bool is_nested = false;
  bool is_final = false;
  bool has_ending = false;
};

struct Guard {
  const Node* condition = nullptr;
  std::vector<uint32_t> from;  // Ascending.
  uint32_t to = 0;
  bool is_checked = false;
};

struct Region {
  ir::LifecycleId id = {};
  std::string_view name;
  Cell* cell = nullptr;
  Slot* slot = nullptr;
  Slot* ending = nullptr;
  std::vector<Stage*> leaves;
  std::vector<Stage*> parents;
  uint32_t initial = 0;
  std::vector<uint32_t> all, finals, endings;  // Leaves, ascending.
  std::deque<Guard> guards;
  std::unordered_map<uint32_t, std::vector<Guard*>> guards_into;
  // By target and then source. An edge with no guard has null.
  std::multimap<std::pair<uint32_t, uint32_t>, Guard*> edges;
  // Functions made on first use, by the address of what each is made from.
  std::unordered_map<const void*, Routine*> helpers;
  bool is_damaged = false;
};

struct Command {
  ir::CommandId id = {};
  const Node* node = nullptr;
  std::vector<Parameter> parameters;
};

struct Cell {
  ir::CellId id = {};
  const Node* node = nullptr;
  bool outside = false;
  Names<Slot*> slots;
  Names<Routine*> handlers;
  Names<Stage> stages;
  std::deque<Region> regions;
  std::deque<Invariant> invariants;
  // What a move checks: each invariant that reads `status`, with the slot that it is about.
  std::vector<std::pair<const Invariant*, Slot*>> on_move;
  Slot* next_id = nullptr;
  std::unordered_set<std::string_view> region_names;
};

// A constant, a type or a domain, which may be named before its place in the file.
struct Definition {
  const Node* node = nullptr;
  bool in_progress = false;
  bool is_used = false;
  Value value;
  std::optional<TypeId> type;
};

}  // namespace lockstep::sema
