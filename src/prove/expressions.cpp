#include <algorithm>

#include "prove/evaluator.h"

namespace lockstep::proving {

using ir::Expression;
using ir::TypeId;
using ExpressionKind = Expression::Kind;

Value Evaluator::fresh(TypeId type) {
  Value value = layout_.variables(*this, type);
  assume(layout_.is_value(*this, type, value));
  return value;
}

Value Evaluator::evaluate_if(Term condition, const Expression& expression) {
  const Setting guard(guard_, both(guard_, condition));
  return condition == Term::no ? layout_.blank(expression.type) : evaluate(expression);
}

Value Evaluator::evaluate(const Expression& expression) {
  const std::vector<Expression>& operands = expression.operands;
  spend(1 + layout_.width(expression.type) / 8);
  switch (expression.kind) {
    case ExpressionKind::constant:
      switch (program_.types[expression.type].kind) {
        case ir::Type::Kind::text: return {literal(expression.text)};
        case ir::Type::Kind::boolean: return {expression.number != 0 ? Term::yes : Term::no};
        default: return {number(expression.number)};
      }
    case ExpressionKind::zero: return layout_.zero(*this, expression.type);
    case ExpressionKind::local: {
      const auto found = state_.locals.find(ir::LocalId{expression.index});
      return found != state_.locals.end() ? found->second : fresh(expression.type);
    }
    case ExpressionKind::field:
    case ExpressionKind::payload:
      return part_of(evaluate(operands[0]), layout_.offset_of(expression),
                     layout_.width(expression.type));
    case ExpressionKind::make:
    case ExpressionKind::make_case: return make(expression);
    case ExpressionKind::builtin: return builtin(expression);
    default: break;
  }
  Value first = evaluate(operands[0]);
  switch (expression.kind) {
    case ExpressionKind::element:
      return element(program_.types[operands[0].type], first[0], scalar(operands[1]));
    case ExpressionKind::unwrap: return part_of(first, 1);
    case ExpressionKind::is_case: return {equal(first[0], number(expression.index))};
    case ExpressionKind::is_present: return {first[0]};
    case ExpressionKind::equal: return {same(operands[0].type, first, evaluate(operands[1]))};
    case ExpressionKind::less:
    case ExpressionKind::less_equal:
      return {less(operands[0].type, first, evaluate(operands[1]),
                   expression.kind != ExpressionKind::less)};
    case ExpressionKind::negation: return {negation(first[0])};
    case ExpressionKind::conjunction:
      return {both(first[0], evaluate_if(first[0], operands[1])[0])};
    case ExpressionKind::disjunction:
      return {either(first[0], evaluate_if(negation(first[0]), operands[1])[0])};
    case ExpressionKind::select: {
      const Value then = evaluate_if(first[0], operands[1]);
      return choice(first[0], then, evaluate_if(negation(first[0]), operands[2]));
    }
    case ExpressionKind::bit_and:
    case ExpressionKind::bit_or:
    case ExpressionKind::bit_xor: {
      const Op op = expression.kind == ExpressionKind::bit_and  ? Op::bit_and
                    : expression.kind == ExpressionKind::bit_or ? Op::bit_or
                                                                : Op::bit_xor;
      const Value result = {arithmetic(op, first[0], scalar(operands[1]))};
      // A range is not closed under these, and the bits that hold it are.
      const ir::Type& type = program_.types[expression.type];
      const int bits = layout_.leaves(expression.type)[0].bits;
      const auto most = static_cast<Integer>((__uint128_t{1} << (bits - 1)) - 1);
      assume(within(result[0], type.least < 0 ? ~most : 0, most));
      return result;
    }
    default: return first;
  }
}

Value Evaluator::make(const Expression& expression) {
  const ir::Type& type = program_.types[expression.type];
  if (is_collection(type)) {
    if (type.kind == ir::Type::Kind::map && !expression.operands.empty()) throw TooLarge{};
    Term list = Term::zero;
    for (const Expression& item : expression.operands) {
      list = handle(Op::append, Value{list} + evaluate(item));
    }
    return {list};
  }
  Value value = layout_.blank(expression.type);
  const bool is_case = expression.kind == ExpressionKind::make_case;
  auto at = value.begin();
  if (is_case) *at++ = number(expression.index);
  if (type.kind == ir::Type::Kind::optional) {
    *at++ = expression.operands.empty() ? Term::no : Term::yes;
  }
  for (size_t index = 0; index < expression.operands.size(); ++index) {
    if (is_case && index == type.fields.size()) {
      at = value.begin() + layout_.offset_of_case(expression.type, expression.index);
    }
    at = std::ranges::copy(evaluate(expression.operands[index]), at).out;
  }
  return value;
}

Term Evaluator::same(TypeId type, const Value& left, const Value& right) {
  const std::vector<Leaf>& leaves = layout_.leaves(type);
  for (size_t at = 0; at < leaves.size(); ++at) {
    const ir::Type& part = program_.types[leaves[at].type];
    if (left[at] == right[at]) continue;
    if (is_collection(part)) {
      assume_extensional(part, left[at], right[at]);
    } else if (part.kind == ir::Type::Kind::text &&
               (node(left[at]).op == Op::concat || node(right[at]).op == Op::concat)) {
      measures_text_ = true;
      const Term size = length_of(left[at]);
      assume(implies(equal(left[at], right[at]), equal(size, length_of(right[at]))));
    }
  }
  return equal(left, right);
}

Term Evaluator::less(TypeId type, const Value& left, const Value& right, bool or_equal) {
  const std::vector<Leaf>& leaves = layout_.leaves(type);
  Term result = or_equal ? Term::yes : Term::no;
  for (size_t at = leaves.size(); at-- > 0;) {
    Term first = left[at];
    Term second = right[at];
    const ir::Type& part = program_.types[leaves[at].type];
    if (leaves[at].bits == 0) {
      result = choice(equal(first, second), result, second);
      continue;
    }
    if (part.kind != ir::Type::Kind::integer) {
      orders_text_ |= part.kind == ir::Type::Kind::text;
      const auto domain = static_cast<uint32_t>(domain_of(leaves[at].type));
      first = handle(Op::rank, {first}, domain);
      second = handle(Op::rank, {second}, domain);
      const Term least = handle(Op::rank, {Term::zero}, domain);
      assume(equal(equal(first, second), equal(left[at], right[at])));
      assume(both(at_most(least, first), at_most(least, second)));
    }
    result = result <= Term::yes
                 ? (result == Term::yes ? at_most(first, second) : below(first, second))
                 : choice(equal(first, second), result, below(first, second));
  }
  return result;
}

}  // namespace lockstep::proving
