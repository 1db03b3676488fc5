// The bodies of functions. An expression is pure and cannot fail; whatever can fail or has an
// effect is a statement. Types match exactly wherever a value is assigned, passed or compared,
// except that integers of any two types may be compared or computed with.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/type.h"
#include "source/source.h"

namespace lockstep::ir {

enum class LocalId : uint32_t {};
enum class FunctionId : uint32_t {};
enum class CheckId : uint32_t {};
enum class SlotId : uint32_t {};
enum class OutsideId : uint32_t {};
enum class CommandId : uint32_t {};
enum class LifecycleId : uint32_t {};
enum class CellId : uint32_t {};

// What the support headers compute. Positions in text count characters, and are clamped.
enum class Builtin : uint8_t {
  length,       // (text, list or map) -> Int
  to_text,      // (anything) -> text. Text stays as it is; the rest is as `print` shows it.
  concat,       // (any number of texts, or of lists) -> the same
  contains,     // (text, text) or (list, element) -> bool
  starts_with,  // (text, text) -> bool
  ends_with,    // (text, text) -> bool
  index_of,     // (text, text) or (list, element) -> Int, or -1
  slice,        // (text or list, Int first, Int end) -> the same. Negatives count from the end.
  trim,         // (text) -> text
  uppercase,    // (text) -> text
  lowercase,    // (text) -> text
  replace,      // (text, text old, text new) -> text
  split,        // (text, text separator) -> list of text. An empty separator gives characters.
  join,         // (list of text, text separator) -> text
  parse,        // (text) -> Int?
  push,         // (list, element) -> list, in amortised constant time
  reverse,      // (list) -> list
  sort,         // (list) -> list, stable
  lookup,       // (map, key) -> element?, or the element itself if that is optional
  has,          // (map, key) -> bool
  insert,       // (map, key, element) -> map
  remove,       // (map, key) -> map
  keys,         // (map) -> list
  values,       // (map) -> list
};

struct Expression {
  enum class Kind : uint8_t {
    constant,   // `number` for an integer or a bool, `text` for text.
    zero,       // What a value of `type` starts as.
    local,      // Local number `index`.
    field,      // Field `index` of the record, or of the sum's shared fields, in operand 0.
    payload,    // Field `index` of case `number` of operand 0, which is known to be in that case.
    element,    // Operand 0, a list or an array, at operand 1, which is known to be in bounds.
    unwrap,     // The value in operand 0, which is known to be present.
    make,       // A record, an array or a list of the operands, or an optional of the one.
    make_case,  // Case `index`. The operands are the shared fields and then the case's own.
    is_case,    // Whether operand 0 is in case `index`.
    is_present,
    convert,  // Operand 0 as `type`: an integer that is known to fit, or opaque and plain text.
    equal,    // These three compare any type by content, in the order of its encoding.
    less,
    less_equal,
    negation,     // Of a bool.
    conjunction,  // Operand 1 may rely on operand 0 being true...
    disjunction,  // ...or false.
    select,       // Operand 1 if operand 0, else operand 2. Each may rely on that.
    bit_and,      // These three take operands of `type`.
    bit_or,
    bit_xor,
    builtin,  // The Builtin `index`.
  };

  Kind kind = Kind::zero;
  TypeId type = TypeId::unit;
  uint32_t index = 0;
  Integer number = 0;
  std::string text;
  std::vector<Expression> operands;
};

// A place is a `local` under any number of `field`, `payload` and `element` expressions.
using Place = Expression;

enum class Operator : uint8_t {
  add,
  subtract,
  multiply,
  divide,       // Toward zero. An earlier check has ruled out a zero divisor...
  remainder,    // ...here too. It has the sign of operand 0.
  shift_left,   // Times a power of two. An earlier check has put operand 1 in 0 to 63...
  shift_right,  // ...here too. Toward minus infinity.
};

struct Statement;
using Block = std::vector<Statement>;

// A value that takes statements to compute. They have no effects, and assign only their own locals.
struct Formula {
  Block steps;
  Expression value;
  CheckId check = {};  // What fails if it is false, or if a ranking does not fall.
};

struct Statement {
  enum class Kind : uint8_t {
    assign,   // `target` = operand 0.
    compute,  // `target` = the Operator `index` on two operands. `check` fails if that won't fit.
    // `check` fails unless operand 0. Operands 1 and 2, if given, are the failure's detail and its
    // kind, as text, in place of the check's own. They are evaluated only on failure.
    check,
    branch,  // `body` if operand 0, else `otherwise`.
    count,   // `body` with `target`, an Int, from operand 0 up to but without operand 1.
    // `body` until a `leave`. Each turn begins by checking `invariants`, and that `ranking`, if
    // there is one, is below that of the turn before, which was not negative.
    loop,
    leave,   // The innermost `count` or `loop`.
    repeat,  // Its next turn.
    // Checks the function's `ensures`, and returns operand 0. Every path ends in this, a `jump` or
    // a check of the constant false.
    finish,
    call,  // `target`, if any, = function `index` of the operands, of which `&mut` ones are places.
    jump,  // To state `index` of this machine, with the operands as its parameters.
    ask,   // `target` = the answer of outside call `index` to the operands.
    // Runs `body`. If a check in it is refused, undoes its writes to slots and its acts, sets
    // `target`, a record of the texts `kind` and `detail`, and runs `otherwise`.
    attempt,
    before,  // In a property: runs `body` on the store as it was before the step.
    load,    // `target` = the entry of slot `index` at operand 0, as `Builtin::lookup` gives it.
    store,   // Sets the entry of slot `index` at operand 0 to operand 1.
    erase,   // Removes the entry of slot `index` at operand 0, if there is one.
    size,    // `target` = how many entries slot `index` has.
    scan,    // `target` = all of slot `index`, as a map.
    // Moves id operand 0 of lifecycle `index` to the state named by operand 1. `check` fails if
    // there is no such edge, or if operand 2 is given and is not the name of the instance's state.
    move,
    dispatch,    // Command `index` with the operands.
    schedule,    // Handler `index` with all operands but the last, which is the delay in ms.
    cancel,      // The deadline of handler `index` with the operands.
    compensate,  // Records that slot `index` went back, for the reason in operand 0.
    note,        // Hands the text in operand 0 and `check` to the host, as lockstep_note `index`.
  };

  Kind kind = Kind::assign;
  Span span;
  uint32_t index = 0;
  CheckId check = {};
  std::optional<Place> target;
  std::vector<Expression> operands;
  Block body;
  Block otherwise;
  std::vector<Formula> invariants;
  std::vector<Formula> ranking;  // None or one.
};

}  // namespace lockstep::ir
