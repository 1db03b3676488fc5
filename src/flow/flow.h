// Where values go in a program: what a search must try, and what it may leave out.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ir/program.h"

namespace lockstep {

// Integers or texts that meet in a way that matters: one is assigned to, passed as, computed from
// or compared with another. The keys of a slot meet each other, and so do its values.
struct Kinship {
  std::set<ir::Integer> compared;  // Constants that one of them is tested against.
  std::set<ir::Integer> numbers;   // Other constants that one may be, or is computed with.
  std::set<std::string> texts;  // Literals that one may be, or is tested against or searched for.
  std::set<ir::LifecycleId> states;  // One is the target or the source of a move in these.
  bool is_id = false;                // One names an instance of a lifecycle, or is a slot's key.
  bool is_paired = false;            // Two that are not constants are compared.
  bool is_parsed = false;            // One is read by `to_int`.
  bool is_numeral = false;           // One is the decimal form of another.
  bool is_searched = false;          // One is searched for a part.
  std::set<ir::Integer> lengths;     // Constants that the length of one is tested against.
};

// The kinships within one value. A list has one too, for its `lengths`.
struct Spread {
  uint32_t kinship = 0;
  // Of a record's fields; a sum's shared fields and then those of each case in turn; the element of
  // an optional, an array or a list; a map's key and its value. A type with hundreds of parts has
  // none here, and the whole stands for each.
  std::vector<Spread> parts;
  bool matters = true;  // As for an Input: it does, or one of its parts does.
};

// An input: a parameter, or an outside call's answer.
struct Input {
  Spread spread;
  // False if it cannot affect whether a call succeeds, what it moves, dispatches or schedules, a
  // contract, a property, or a slot that matters. Then one value stands for all.
  bool matters = true;
};

struct SlotFlow {
  Spread key;
  Spread value;
  bool matters = true;  // Likewise. If not, a search need not keep it.
  // An entry can be computed from an earlier one by arithmetic or by making it longer, or is copied
  // from a slot that grows, or it is a list, or its keys are computed from a slot that grows.
  bool grows = false;
  bool steers = true;  // It can affect whether or where a lifecycle moves.
};

// A `move` statement that a handler can reach.
struct MoveSite {
  ir::LifecycleId lifecycle = {};
  Span span;
  // The states that it may name. Nothing means any: `to` is computed, or `from` is not given.
  std::optional<std::set<uint32_t>> from;
  std::optional<std::set<uint32_t>> to;
  bool thinks = false;  // An answer of `think` can compute `to`. Choosing among literals does not.
};

struct FunctionFlow {
  std::vector<Input> parameters;
  std::vector<MoveSite> moves;  // Its own and those of what it calls, with its literal arguments.
  // The first `while` or recursive call that it can reach and that has no ranking.
  std::optional<Span> unbounded;
  bool reads_memory = true;  // A slot other than a lifecycle can affect its success or its moves.
  // A handler that can make just one move, of the instance in parameter `first`, to the state in
  // parameter `second`, which matters in no other way.
  std::optional<std::pair<uint32_t, uint32_t>> plain_move;
};

struct Flow {
  std::vector<Kinship> kinships;
  ir::Table<ir::FunctionId, FunctionFlow> functions;
  ir::Table<ir::SlotId, SlotFlow> slots;
  ir::Table<ir::OutsideId, Input> answers;
  ir::Table<ir::CommandId, Input> outcomes;
  // Every handler, command, deadline and property reaches the slots that matter only at one of its
  // own parameters, the id, and passes on only that id. So one id stands for any number.
  bool ids_are_isolated = false;
};

// Tests are left out. A check in `never_fails` makes nothing matter, and neither does the overflow
// of an `Int` to which a small constant is added. It takes time linear in the program.
// With `keeps_all`, whatever is stored or pending matters.
Flow analyse_flow(const ir::Program& program, const std::set<ir::CheckId>& never_fails,
                  bool keeps_all = false);

}  // namespace lockstep
