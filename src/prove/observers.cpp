// What the observers of a built handle are, in terms of its parts. Each rule is exact, for keys
// that have no entry too.
#include <algorithm>

#include "prove/terms.h"

namespace lockstep::proving {
namespace {

// Past this, a handle is treated as one that nothing is known about.
constexpr int deepest_observation = 1000;

// Nothing if `leaf_of` leaves the summand too deep to work out.
template <class Leaf>
std::optional<Term> applied(Terms& terms, Term summand, const Value& key, const Leaf& leaf_of) {
  Terms::Bindings bindings;
  for (const Term term : terms.cone({summand})) {
    const Node& node = terms.node(term);
    if (node.op != Op::placeholder) continue;
    bindings[term] = node.number < 0 ? key.at(~node.number) : leaf_of(node.number, node.bits);
  }
  return terms.substitute(summand, bindings, last_term);
}

}  // namespace

Term Terms::length(Term handle) { return observe({Op::length, length_bits, 0, {handle}}); }

Term Terms::entry(Term handle, const Value& key, size_t leaf, uint16_t bits) {
  return observe({Op::entry, bits, leaf, Value{handle} + key});
}

Term Terms::total(Term handle, Term summand) {
  const auto bits = static_cast<uint16_t>(node(summand).bits + length_bits);
  return observe({Op::total, bits, 0, {handle, summand}});
}

Term Terms::summand_at(Term summand, Term handle, const Value& key) {
  const auto leaf_of = [&](size_t leaf, uint16_t bits) { return entry(handle, key, leaf, bits); };
  const auto result = applied(*this, summand, key, leaf_of);
  return result ? *result : variable(node(summand).bits);
}

Term Terms::observe(Node observer) {
  const Term handle = observer.operands[0];
  if (handle == Term::zero) return blank(observer.bits);
  const Node& built = node(handle);
  if (built.op == Op::literal && observer.op == Op::length) {
    const auto begins_character = [](char byte) { return (byte & 0xc0) != 0x80; };
    return number(std::ranges::count_if(text_of(handle), begins_character));
  }
  if (const auto found = known_.find(observer); found != known_.end()) return found->second;
  if (observing_ == deepest_observation) return raw(std::move(observer));
  spend(1);
  const Setting deeper(observing_, observing_ + 1);
  std::optional<Term> result;
  if (built.op == Op::choice) {
    const auto of = [&](Term part) {
      Node other = observer;
      other.operands[0] = part;
      return observe(std::move(other));
    };
    const Term then = of(built.operands[1]);
    result = choice(built.operands[0], then, of(built.operands[2]));
  } else if (observer.op == Op::length) {
    result = length_of_parts(built);
  } else if (observer.op == Op::entry) {
    result = entry_of_parts(built, observer);
  } else {
    result = total_of_parts(built, observer.operands[1]);
  }
  if (!result) return raw(std::move(observer));
  known_.emplace(std::move(observer), *result);
  return *result;
}

std::optional<Term> Terms::length_of_parts(const Node& built) {
  const Value& parts = built.operands;
  const auto count = [&](Term present) { return choice(present, number(1), Term::zero); };
  switch (built.op) {
    case Op::append: return add(length(parts[0]), number(1));
    case Op::filled: return parts[0];
    case Op::concat: return add(length(parts[0]), length(parts[1]));
    case Op::slice: return parts[2];
    case Op::replace:
    case Op::reverse:
    case Op::sort:
    case Op::keys:
    case Op::values: return length(parts[0]);
    case Op::put: {
      const Term lost = count(has(parts[0], part_of(parts, 1, built.number)));
      const Term rest = subtract(length(parts[0]), lost);
      return add(rest, count(parts[1 + built.number]));
    }
    default: return std::nullopt;
  }
}

std::optional<Term> Terms::entry_of_parts(const Node& built, const Node& observer) {
  const Value& parts = built.operands;
  const Value key = part_of(observer.operands, 1);
  const size_t leaf = observer.number;
  const auto of = [&](Term part, const Value& at) { return entry(part, at, leaf, observer.bits); };
  const auto written = [&](Term here, size_t first_leaf) {
    const Term value = parts[first_leaf + leaf];
    return here == Term::yes ? value : choice(here, value, of(parts[0], key));
  };
  switch (built.op) {
    case Op::append: return written(equal(key[0], length(parts[0])), 1);
    case Op::replace: return written(equal(key[0], parts[1]), 2);
    case Op::put: return written(equal(key, part_of(parts, 1, key.size())), 1 + key.size());
    case Op::filled:
      return choice(is_index(key[0], parts[0]), parts[1 + leaf], blank(observer.bits));
    case Op::concat: {
      const Term first = of(parts[0], key);
      const Term second = of(parts[1], {subtract(key[0], length(parts[0]))});
      return choice(below(key[0], length(parts[0])), first, second);
    }
    case Op::slice: {
      const Term inside = of(parts[0], {add(parts[1], key[0])});
      return choice(is_index(key[0], parts[2]), inside, blank(observer.bits));
    }
    case Op::reverse: return of(parts[0], {subtract(add(length(parts[0]), number(-1)), key[0])});
    default: return std::nullopt;
  }
}

std::optional<Term> Terms::total_of_parts(const Node& built, Term summand) {
  const Value& parts = built.operands;
  const auto changed = [&](const Value& key, Term was_present, Term is_present,
                           size_t first_leaf) -> std::optional<Term> {
    const auto leaf_of = [&](size_t leaf, uint16_t) { return parts[first_leaf + leaf]; };
    const auto gained = applied(*this, summand, key, leaf_of);
    if (!gained) return std::nullopt;
    const Term lost = choice(was_present, summand_at(summand, parts[0], key), Term::zero);
    const Term rest = subtract(total(parts[0], summand), lost);
    return add(rest, choice(is_present, *gained, Term::zero));
  };
  switch (built.op) {
    case Op::append: return changed({length(parts[0])}, Term::no, Term::yes, 1);
    case Op::replace: return changed({parts[1]}, Term::yes, Term::yes, 2);
    case Op::concat: return add(total(parts[0], summand), total(parts[1], summand));
    case Op::reverse:
    case Op::sort: return total(parts[0], summand);
    case Op::put: {
      const Value key = part_of(parts, 1, built.number);
      return changed(key, has(parts[0], key), parts[1 + key.size()], 1 + key.size());
    }
    default: return std::nullopt;
  }
}

}  // namespace lockstep::proving
