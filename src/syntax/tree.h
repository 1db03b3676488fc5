// The syntax of one file. Beside each kind are its children, in order: `x?` is always there but may
// be `none`, `x...` is any number, and `[x]` is one `list` of any number. Any child but a `list` or
// a declaration's own name may be an `error` instead, which has been reported.
#pragma once

#include <cstdint>
#include <memory>
#include <memory_resource>
#include <span>
#include <string_view>
#include <vector>

#include "source/source.h"

namespace lockstep::syntax {

inline constexpr uint32_t max_nesting = 200;  // As the source shows it.
inline constexpr uint32_t max_height = 640;   // Of any node, so that passes may recurse.

enum class Kind : uint8_t {
  none,
  error,  // Among parameters, fields, arms or statements, it stands for any number of them.
  list,

  // Items. Whatever begins with a `name` that it declares has that as its `text` too.
  file,        // item...
  use_module,  // `text` is "lib/rules" for `lib::rules`.
  use_file,    // `text` is the path.
  constant,    // name, type?, expression
  alias,       // name, type
  opaque,      // name
  data,        // name, (field or variant)...   Also `cell type`.
  field,       // name?, type                   With no name it goes by position.
  variant,     // name, field...
  domain,      // name or path, expression...   All must hold.

  // These six begin alike: name or path, [parameter], result type?, [contract], block?
  function,
  machine,  // ..., [state]
  state,
  boundary_function,  // The two have no block.
  boundary_machine,
  handler,  // ..., [name of a state after `in`], the expression after `else ignore`?
  // name, type?   Only `self` has no type. `number` is 1 for `&mut`; a plain `&` leaves no trace.
  parameter,
  precondition,   // expression   These four are contracts, with one node for each condition.
  postcondition,  // expression
  decreases,      // expression
  invariant,      // expression

  cell,          // name, (signal, memory, lifecycle, handler, command, property or assumption)...
  outside_cell,  // Likewise.
  test_cell,     // name, statement...
  signal,        // name, [parameter], result type?   A `signal` or a `tool` of a `face`.
  memory,        // (slot or invariant)...
  slot,          // name, type, name of an attribute...   Their arguments leave no trace.
  command,       // name, [parameter], outcome type?, name after `then`?
  lifecycle,     // name, type?, (initial, edges, parent or final)...
  initial,       // name
  edges,         // [name, of which the first may be a wildcard], [name after `except`], guard?
  parent,        // name, (name or parent)...
  final,         // [name], type?

  property,           // name, [parameter], one of the forms below, [name after `under`]
  assumption,         // name, [parameter], always or fair
  always,             // expression
  every_step,         // expression
  sometimes,          // expression
  when_idle,          // expression
  eventually,         // expression
  always_eventually,  // expression
  can_reach,          // expression
  leads_to,           // expression, expression
  monotonic,          // a name under any number of `member`s
  finishes,           // name or path
  fair,               // (name, path, or `member` of a cell's name)...

  // A system's other members are items of the file, as are its types `Event` and `Node`. In it, a
  // `disk` is a `memory` whose `number` is 1, and an `apply` is a `handler` whose `number` is 3.
  system,   // name, data, (one of the four below)...   A variant's `number` is its event's kind.
  setting,  // name, type, expression
  roles,    // integer, (name or path)...
  reply,    // type
  clients,  // block

  // Types. A `range` is one too, and `()` is a `tuple_type` of nothing.
  named_type,     // type...   `text` is the name, and the children are what is in `<>`.
  optional_type,  // type
  tuple_type,     // type...
  array_type,     // type, expression

  // Statements. An expression is one too, and a semicolon after it means nothing.
  let,           // pattern, type?, expression?   It has at least one of the last two.
  assign,        // expression, expression        `text` is "=", "+=" and so on.
  for_loop,      // pattern, expression, block
  while_loop,    // expression, [invariant or decreases], block
  break_loop,    //
  next_turn,     // `continue`
  return_value,  // expression?
  assertion,     // expression
  require,       // expression, name of a tag?, string or interpolation?   `ensure c` has that tag.
  ignore,        // expression
  dispatch,      // name, [expression]
  schedule,      // name, [expression], the delay
  cancel,        // name, [expression]
  // expression?, arm...   A machine's `transition`. With no subject, each arm's pattern is a
  // wildcard and its condition is what was written. An arm's body may be a call of a state.
  jump,
  assert_fails,  // expression, the expression after `matching`?   These three are only in tests.
  mock,          // name, expression
  mock_error,    // name, expression

  // Expressions. Parentheses leave no trace.
  name,           // `text`. Also `self`, `result` and `caller`.
  path,           // name, name   `text` is "Reply::Sent".
  integer,        // `number`, which for a duration is in milliseconds. `text` is as written.
  boolean,        // `number`
  string,         // `text`, with escapes decoded
  interpolation,  // (string or any other expression)...
  unit,           // `()`
  tuple,          // expression...   Two or more, or one for `(a,)`.
  sequence,       // expression...   `[a, b]`
  repeat,         // expression, expression   `[value; length]`
  record,         // name or path, entry...
  entry,          // name, expression or pattern   `{ x }` is `{ x: x }`.
  range,          // expression, expression   `number` is 1 if the end is left out, as by `..<`.
  unary,          // expression   `text` is "-" or "!".
  borrow,         // expression   `&mut e`. A plain `&` leaves no trace.
  // expression, (symbol, expression)...   A run, of any length, of operators that bind equally.
  // `implies` and `??` group to the right, and the rest to the left. `|`, `^` and `&` have a level
  // each. A comparison has two operands. `text` is the first symbol's.
  binary,
  symbol,      // `text` is the operator.
  membership,  // expression, expression   `a in b`
  cast,        // expression, type
  member,      // expression, name   `text` is the name, which is "0" for `.0`.
  index,       // expression, expression
  call,        // name or path, argument...   `text` is the first child's.
  method,      // name, receiver, argument...   `x.f(a)`. `text` is the name.
  pipe,        // name or path, receiver, argument...   `x |> f(a)`. `text` is the first child's.
  with,        // call of `transition`, expression
  lambda,      // pattern, expression   `(a, b) => e` has a tuple.
  block,       // statement...
  branch,      // (condition, block)..., and one more block if there is a last `else`
  match,       // expression, arm...
  arm,         // pattern, condition?, expression   A body that is a statement is put in a block.
  attempt,     // block   `try { }`
  propagate,   // expression   `e?`

  // Patterns. Also a name (a new variable, a case or a constant), path, integer, `unary` minus of
  // an integer, boolean, string, unit, `range` of such integers or names, and `tuple` of patterns.
  wildcard,
  case_pattern,    // name or path, pattern...   `number` is 1 if it ends in `..`.
  record_pattern,  // (name or path)?, entry...   Likewise.
  alternatives,    // pattern...
};

// A small value, which may be copied freely. It lasts as long as its Tree and its Sources.
struct Node {
  Kind kind = Kind::none;
  uint16_t height = 0;  // 0 with no children.
  Span span;
  uint64_t number = 0;
  std::string_view text;
  std::span<const Node> children;

  const Node& operator[](size_t index) const { return children[index]; }
  std::span<const Node> from(size_t first) const { return children.subspan(first); }
  size_t size() const { return children.size(); }
  bool is(Kind other) const { return kind == other; }
  explicit operator bool() const { return kind != Kind::none; }
};

struct Tree {
  Node root;  // A `file`.
  // The file is not text, or passes a limit. That has been reported, the root is empty, and any
  // further check of the program would only find what is missing.
  bool abandoned = false;
  std::vector<Span> comments;
  std::unique_ptr<std::pmr::monotonic_buffer_resource> storage;  // Of children and decoded text.
};

}  // namespace lockstep::syntax
