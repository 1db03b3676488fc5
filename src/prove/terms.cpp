#include "prove/terms.h"

#include <algorithm>
#include <unordered_set>

#include "base/error.h"

namespace lockstep::proving {
namespace {

// Widths stop growing here, far beyond those that are ever written as bit-vectors.
constexpr int most_bits = 10000;
constexpr int deepest_substitution = 64;

// Nothing if the result is undefined, or needs more than 128 bits.
std::optional<Integer> folded(Op op, Integer left, Integer right) {
  Integer result = 0;
  const auto unless = [&](bool overflows) {
    return overflows ? std::nullopt : std::optional(result);
  };
  switch (op) {
    case Op::add: return unless(__builtin_add_overflow(left, right, &result));
    case Op::subtract: return unless(__builtin_sub_overflow(left, right, &result));
    case Op::multiply: return unless(__builtin_mul_overflow(left, right, &result));
    case Op::bit_and: return left & right;
    case Op::bit_or: return left | right;
    case Op::bit_xor: return left ^ right;
    default:
      if (right == 0 || right == -1) return std::nullopt;
      return op == Op::quotient ? left / right : left % right;
  }
}

}  // namespace

uint16_t bits_for(Integer number) {
  uint16_t bits = 1;
  for (Integer rest = number < 0 ? ~number : number; rest != 0; rest >>= 1) ++bits;
  return bits;
}

size_t Terms::Hash::operator()(const Node& node) const {
  auto hash = static_cast<size_t>(node.number ^ (node.number >> 64));
  const auto mix = [&](size_t part) { hash = (hash ^ (hash >> 29) ^ part) * 0x9e3779b97f4a7c15; };
  mix(0);
  mix(static_cast<size_t>(node.op));
  for (const Term operand : node.operands) mix(static_cast<size_t>(operand));
  return hash;
}

Terms::Terms(uint64_t budget) : budget_(budget) {
  raw({.number = 0});
  raw({.number = 1});
  number(0);
}

void Terms::spend(uint64_t units) {
  if (units > budget_) throw TooLarge{};
  budget_ -= units;
}

Term Terms::raw(Node made) {
  if (const auto found = known_.find(made); found != known_.end()) return found->second;
  spend(1 + made.operands.size() / 4);
  const Term term = next();
  Term newest = made.op == Op::variable ? term : made.op == Op::placeholder ? last_term : Term::no;
  for (const Term operand : made.operands) {
    newest = std::max(newest, newest_[static_cast<size_t>(operand)]);
  }
  newest_.push_back(newest);
  nodes_.push_back(&known_.emplace(std::move(made), term).first->first);
  return term;
}

std::optional<Integer> Terms::constant_of(Term term) const {
  const Node& found = node(term);
  return found.op == Op::constant ? std::optional(found.number) : std::nullopt;
}

Value Terms::cone(const Value& roots) const {
  std::unordered_set<Term> seen;
  Value found;
  const auto visit = [&](Term term) {
    if (seen.insert(term).second) found.push_back(term);
  };
  for (const Term root : roots) visit(root);
  for (size_t done = 0; done != found.size();) {
    const Node& each = node(found[done++]);
    const size_t count = each.op == Op::total ? 1 : each.operands.size();
    for (size_t at = 0; at < count; ++at) visit(each.operands[at]);
  }
  std::ranges::sort(found);
  return found;
}

Term Terms::number(Integer value) { return raw({Op::constant, bits_for(value), value}); }

Term Terms::literal(const std::string& text) {
  if (text.empty()) return Term::zero;
  if (const auto found = literals_.find(text); found != literals_.end()) return found->second;
  spend(text.size() / 64);
  const Term term = raw({Op::literal, handle_bits, texts_.size()});
  texts_.push_back(&literals_.emplace(text, term).first->first);
  return term;
}

Term Terms::variable(uint16_t bits) { return raw({Op::variable, bits, nodes_.size()}); }

Term Terms::handle(Op op, Value operands, Integer number) {
  return raw({op, handle_bits, number, std::move(operands)});
}

Term Terms::negation(Term term) {
  if (term <= Term::yes) return term == Term::no ? Term::yes : Term::no;
  if (node(term).op == Op::negation) return node(term).operands[0];
  return raw({Op::negation, 0, 0, {term}});
}

Term Terms::both(Term left, Term right) {
  if (left == Term::no || right == Term::yes || left == right) return left;
  if (right == Term::no || left == Term::yes) return right;
  return raw({Op::conjunction, 0, 0, {left, right}});
}

Term Terms::either(Term left, Term right) {
  if (left == Term::yes || right == Term::no || left == right) return left;
  if (right == Term::yes || left == Term::no) return right;
  const auto are_opposite = [&](Term one, Term other) {
    const Node& later = node(std::max(one, other));
    return later.op == Op::negation && later.operands[0] == std::min(one, other);
  };
  if (are_opposite(left, right)) return Term::yes;
  const Node& first = node(left);
  const Node& second = node(right);
  // The two ways through a branch.
  if (first.op == Op::conjunction && second.op == Op::conjunction &&
      first.operands[0] == second.operands[0] &&
      are_opposite(first.operands[1], second.operands[1])) {
    return first.operands[0];
  }
  return raw({Op::disjunction, 0, 0, {left, right}});
}

Term Terms::choice(Term condition, Term then, Term otherwise) {
  if (condition == Term::yes || then == otherwise) return then;
  if (condition == Term::no) return otherwise;
  if (then == Term::yes) return either(condition, otherwise);
  if (then == Term::no) return both(negation(condition), otherwise);
  if (otherwise == Term::yes) return implies(condition, then);
  if (otherwise == Term::no) return both(condition, then);
  const uint16_t bits = std::max(node(then).bits, node(otherwise).bits);
  return raw({Op::choice, bits, 0, {condition, then, otherwise}});
}

Value Terms::choice(Term condition, const Value& then, const Value& otherwise) {
  CHECK(then.size() == otherwise.size());
  Value chosen(then.size());
  for (size_t at = 0; at < then.size(); ++at) {
    chosen[at] = choice(condition, then[at], otherwise[at]);
  }
  return chosen;
}

Term Terms::equal(Term left, Term right) {
  if (left == right) return Term::yes;
  if (left > right) std::swap(left, right);
  if (left <= Term::yes) return left == Term::yes ? right : negation(right);
  if (node(left).op <= Op::literal && node(right).op <= Op::literal) return Term::no;
  return raw({Op::equal, 0, 0, {left, right}});
}

Term Terms::equal(std::span<const Term> left, std::span<const Term> right) {
  CHECK(left.size() == right.size());
  Term all = Term::yes;
  for (size_t at = 0; at < left.size(); ++at) all = both(all, equal(left[at], right[at]));
  return all;
}

Term Terms::at_most(Term left, Term right) {
  if (left == right) return Term::yes;
  if (constant_of(left) && constant_of(right)) {
    return *constant_of(left) <= *constant_of(right) ? Term::yes : Term::no;
  }
  return raw({Op::at_most, 0, 0, {left, right}});
}

Term Terms::within(Term term, Integer least, Integer most) {
  const Term low = at_most(number(least), term);
  return both(low, at_most(term, number(most)));
}

Term Terms::arithmetic(Op op, Term left, Term right) {
  const bool commutes = op == Op::add || op == Op::multiply || op >= Op::bit_and;
  if (commutes && constant_of(left) && !constant_of(right)) std::swap(left, right);
  if (const auto known = constant_of(right)) {
    if (const auto other = constant_of(left)) {
      if (const auto result = folded(op, *other, *known)) return number(*result);
    }
    if (op == Op::subtract && bits_for(*known) < 128) return add(left, number(-*known));
    if (op == Op::add && *known == 0) return left;
    if ((op == Op::multiply || op == Op::quotient) && *known == 1) return left;
    if (const Node& inner = node(left); op == Op::add && inner.op == Op::add) {
      const auto first = constant_of(inner.operands[1]);
      const auto sum = first ? folded(op, *first, *known) : std::nullopt;
      if (sum) return add(inner.operands[0], number(*sum));
    }
  }
  const int widest = std::max(node(left).bits, node(right).bits);
  const int bits = op == Op::multiply   ? node(left).bits + node(right).bits
                   : op < Op::remainder ? widest + 1
                                        : widest;
  return raw({op, static_cast<uint16_t>(std::min(bits, most_bits)), 0, {left, right}});
}

Term Terms::shift_right(Term term, Integer count) {
  if (const auto known = constant_of(term)) return number(*known >> count);
  if (count == 0) return term;
  const uint16_t bits = std::max(node(term).bits, bits_for(count));
  return raw({Op::shift_right, bits, count, {term}});
}

Term Terms::rebuilt(Node made) {
  const Value& parts = made.operands;
  switch (made.op) {
    case Op::negation: return negation(parts[0]);
    case Op::conjunction: return both(parts[0], parts[1]);
    case Op::disjunction: return either(parts[0], parts[1]);
    case Op::choice: return choice(parts[0], parts[1], parts[2]);
    case Op::equal: return equal(parts[0], parts[1]);
    case Op::at_most: return at_most(parts[0], parts[1]);
    case Op::shift_right: return shift_right(parts[0], made.number);
    case Op::length:
    case Op::entry: return observe(std::move(made));
    default:
      return made.op < Op::length ? arithmetic(made.op, parts[0], parts[1]) : raw(std::move(made));
  }
}

std::optional<Term> Terms::substitute(Term term, Bindings& bindings, Term mark, int depth) {
  if (is_fixed(term, mark)) return term;
  if (const auto found = bindings.find(term); found != bindings.end()) return found->second;
  Node made = node(term);
  if (made.operands.empty() || depth > deepest_substitution) return std::nullopt;
  spend(1);
  for (Term& operand : made.operands) {
    const auto replaced = substitute(operand, bindings, mark, depth + 1);
    if (!replaced) return std::nullopt;
    operand = *replaced;
  }
  return bindings[term] = rebuilt(std::move(made));
}

}  // namespace lockstep::proving
