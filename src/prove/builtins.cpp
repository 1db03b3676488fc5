#include <fmt/format.h>

#include "prove/evaluator.h"

namespace lockstep::proving {

using ir::Builtin;
using ir::TypeId;

// A result of which nothing is known, but that equal operands give equal results.
Value Evaluator::opaque(Builtin which, TypeId subject, TypeId result, const Value& operands) {
  Value value;
  for (const Leaf& leaf : layout_.leaves(result)) {
    const Integer function = builtin_number(which, domain_of(subject), value.size());
    value.push_back(raw({Op::builtin, leaf.bits, function, operands}));
  }
  assume(layout_.is_value(*this, result, value));
  return value;
}

Term Evaluator::to_text(TypeId type, const Value& value) {
  if (domain_of(type) == TypeId::text) return value[0];
  if (domain_of(type) != TypeId::integer) {
    return opaque(Builtin::to_text, type, TypeId::text, value)[0];
  }
  mention(type, value);
  const Term text = opaque(Builtin::to_text, type, TypeId::text, value)[0];
  if (const auto known = constant_of(value[0])) {
    assume(equal(text, literal(fmt::to_string(*known))));
  }
  const Value parsed = {
      raw({Op::builtin, 0, builtin_number(Builtin::parse, TypeId::text, 0), {text}}),
      raw({Op::builtin, 64, builtin_number(Builtin::parse, TypeId::text, 1), {text}})};
  assume(implies(within(value[0], INT64_MIN, INT64_MAX), equal(parsed, Value{Term::yes} + value)));
  assume(within(length_of(text), 1, 40));
  return text;
}

Term Evaluator::concat(Term left, Term right, bool is_text) {
  if (left == Term::zero || right == Term::zero) return left == Term::zero ? right : left;
  if (node(left).op == Op::literal && node(right).op == Op::literal) {
    return literal(text_of(left) + text_of(right));
  }
  const Term whole = handle(Op::concat, {left, right});
  if (!is_text) return whole;
  const Term first = length_of(left);
  const Term second = length_of(right);
  assume(equal(handle(Op::slice, {whole, Term::zero, first}), left));
  assume(equal(handle(Op::slice, {whole, first, second}), right));
  return whole;
}

Term Evaluator::slice(Term whole, Term first, Term end) {
  const Term count = length_of(whole);
  const auto clamped = [&](Term given) {
    const Term at = choice(below(given, Term::zero), add(given, count), given);
    const Term capped = choice(below(count, at), count, at);
    return choice(below(at, Term::zero), Term::zero, capped);
  };
  first = clamped(first);
  end = clamped(end);
  const Term kept = choice(below(first, end), subtract(end, first), Term::zero);
  const Term part = handle(Op::slice, {whole, first, kept});
  assume(implies(equal(kept, count), equal(part, whole)));
  return part;
}

Value Evaluator::text_builtin(const ir::Expression& expression, const Value& operands) {
  const auto which = static_cast<Builtin>(expression.index);
  measures_text_ = true;
  const auto index = [&] {
    const Term found = opaque(Builtin::index_of, TypeId::text, TypeId::integer, operands)[0];
    const Term room = subtract(length_of(operands[0]), length_of(operands[1]));
    assume(either(equal(found, number(-1)), is_index(found, add(room, number(1)))));
    assume(implies(equal(operands[0], operands[1]), equal(found, Term::zero)));
    return found;
  };
  if (which == Builtin::index_of) return {index()};
  if (which == Builtin::contains) return {at_most(Term::zero, index())};
  Value result = opaque(which, TypeId::text, expression.type, operands);
  const Term size = length_of(operands[0]);
  switch (which) {
    case Builtin::starts_with: assume(equal(result[0], equal(index(), Term::zero))); break;
    case Builtin::ends_with: assume(implies(result[0], at_most(Term::zero, index()))); break;
    case Builtin::trim: assume(at_most(length_of(result[0]), size)); break;
    case Builtin::uppercase:
    case Builtin::lowercase: assume(equal(length_of(result[0]), size)); break;
    case Builtin::split: {
      const Term count = length(result[0]);
      const Term is_bounded = is_index(add(count, number(-1)), add(size, number(1)));
      assume(choice(equal(operands[1], Term::zero), equal(count, size), is_bounded));
      break;
    }
    default: break;
  }
  return result;
}

Value Evaluator::builtin(const ir::Expression& expression) {
  std::vector<Value> operands;
  Value all;
  for (const ir::Expression& operand : expression.operands) {
    all = std::move(all) + operands.emplace_back(evaluate(operand));
  }
  if (operands.empty()) return {Term::zero};
  const TypeId subject = expression.operands[0].type;
  const ir::Type& type = program_.types[subject];
  const bool is_text = type.kind == ir::Type::Kind::text;
  const Shape shape = shape_of(type);
  switch (static_cast<Builtin>(expression.index)) {
    case Builtin::length:
      measures_text_ |= is_text;
      return {type.kind == ir::Type::Kind::array ? number(type.length) : length_of(all[0])};
    case Builtin::to_text: return {to_text(subject, all)};
    case Builtin::concat: {
      Term whole = Term::zero;
      for (const Term part : all) whole = concat(whole, part, is_text);
      return {whole};
    }
    case Builtin::contains:
      if (is_text) break;
      return {at_most(Term::zero, index_of(subject, all[0], operands[1]))};
    case Builtin::index_of:
      if (is_text) break;
      return {index_of(subject, all[0], operands[1])};
    case Builtin::slice: return {slice(all[0], all[1], all[2])};
    case Builtin::push:
      mention(TypeId::integer, {length(all[0])}, handle(Op::append, all));
      return {handle(Op::append, all)};
    case Builtin::reverse: return {handle(Op::reverse, all)};
    case Builtin::sort: return {sorted(subject, all[0])};
    case Builtin::lookup: return as_optional(shape, read(shape, all[0], operands[1]));
    case Builtin::has: return {read(shape, all[0], operands[1])[0]};
    case Builtin::insert: return {put(shape, all[0], operands[1], operands[2])};
    case Builtin::remove: return {put(shape, all[0], operands[1], std::nullopt)};
    case Builtin::keys: return {column(Op::keys, subject, all[0])};
    case Builtin::values: return {column(Op::values, subject, all[0])};
    default: break;
  }
  return text_builtin(expression, all);
}

}  // namespace lockstep::proving
