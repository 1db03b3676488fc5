// Pure expressions while they are being built. They are shared and never change, so one may stand
// in many places until it is written into the IR. Whatever is constant is folded.
#pragma once

#include <memory>
#include <span>

#include "ir/code.h"
#include "sema/type_table.h"

namespace lockstep::sema {

using Form = ir::Expression::Kind;
using ir::Builtin;

struct Region;
struct Term;
using Value = std::shared_ptr<const Term>;
using Values = std::vector<Value>;

// An `ir::Expression`, and what is known of it.
struct Term {
  Form form = Form::zero;
  TypeId type = TypeId::unit;
  uint32_t index = 0;
  Integer number = 0;
  std::string text;
  Values operands;
  uint32_t size = 1;
  uint32_t depth = 1;
  std::optional<Interval> known;   // Closer bounds than its type's.
  const Region* status = nullptr;  // It names a state of this.
  bool on_entry = false;           // A parameter as it was when the call began.
};

Value make_term(Term term);
Value term(Form form, TypeId type, Values operands = {}, uint32_t index = 0);
Value integer(Integer number, TypeId type = TypeId::integer);
Value boolean(bool truth);
Value text(std::string_view content, TypeId type = TypeId::text);
Value unit();
Value nothing();  // Of type `never`.
Value builtin(Builtin which, TypeId type, Values operands);
Value within(const Value& value, Interval known);

inline bool is_constant(const Value& value) { return value->form == Form::constant; }
inline bool is_true(const Value& value) { return is_constant(value) && value->number != 0; }
inline bool is_false(const Value& value) { return is_constant(value) && value->number == 0; }
inline bool is_never(const Value& value) { return value->type == never; }
// An `Int` constant, which takes the type of what it meets.
inline bool is_literal(const Value& value) {
  return is_constant(value) && value->type == TypeId::integer;
}
inline bool is_text_literal(const Value& value) {
  return is_constant(value) && value->type == TypeId::text;
}
bool is_place(const Value& value);
bool reads_locals(const Value& value);
bool reads_local(const Value& value, uint32_t local);
bool same(const Value& a, const Value& b);

Value negation(const Value& truth);
Value both(const Value& a, const Value& b);
Value either(const Value& a, const Value& b);
// These two are balanced, so their depth is logarithmic.
Value all_of(std::span<const Value> truths);
Value any_of(std::span<const Value> truths);
Value select(const Value& condition, const Value& a, const Value& b);
Value equal(const Value& a, const Value& b);
Value less(const Value& a, const Value& b);
Value less_equal(const Value& a, const Value& b);
Value is_present(const Value& optional);
Value is_case(const Value& sum, uint32_t index);
Value retyped(const Value& value, TypeId type);  // An integer that fits, or a text.
Value length(const Value& collection);
Value to_text(const Value& value);
Value concatenation(const Values& texts);

// The terms whose types must be looked up.
class Terms {
 public:
  explicit Terms(TypeTable& table) : types(table) {}

  bool is(const Value& value, Shape shape) const { return types.is(value->type, shape); }
  Interval bounds(const Value& number) const;
  Value zero(TypeId type) const;
  Value some(const Value& value);
  Value unwrap(const Value& optional) const;
  Value or_else(const Value& optional, const Value& fallback) const;
  Value field(const Value& whole, uint32_t index) const;
  Value payload(const Value& sum, uint32_t which, uint32_t index) const;
  Value element(const Value& sequence, const Value& index) const;
  Value count_of(const Value& collection) const;
  Value lookup(const Value& map, const Value& key);
  Value record(const std::vector<std::string_view>& names, Values parts);
  // `least <= number && number <= most`, without what its bounds settle.
  Value lies_in(const Value& number, Interval range) const;

  TypeTable& types;
};

}  // namespace lockstep::sema
