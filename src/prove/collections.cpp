// Lists and maps.
#include "prove/evaluator.h"

namespace lockstep::proving {
namespace {

using ir::TypeId;

// A list of a known length up to this is searched item by item.
constexpr Integer longest_search = 64;

}  // namespace

Value Evaluator::read_raw(const Shape& shape, Term handle, const Value& key) {
  Value found = {shape.is_map ? has(handle, key) : is_index(key[0], length(handle))};
  size_t leaf = shape.is_map ? 1 : 0;
  for (const Leaf& each : layout_.leaves(shape.element)) {
    found.push_back(entry(handle, key, leaf++, each.bits));
  }
  return found;
}

Value Evaluator::read(const Shape& shape, Term handle, const Value& key) {
  Value found = read_raw(shape, handle, key);
  assume(layout_.is_value_if(*this, found[0], shape.element, std::span(found).subspan(1)));
  mention(shape.key, key, handle);
  if (!shape.is_map) return found;
  const Term least = choice(found[0], number(1), Term::zero);
  add_fact(implies(both(state_.reach, guard_), at_most(least, length(handle))));
  return found;
}

Value Evaluator::as_optional(const Shape& shape, const Value& entry) const {
  return part_of(entry, program_.types[shape.element].kind == ir::Type::Kind::optional ? 1 : 0);
}

Value Evaluator::element(const ir::Type& list, Term handle, Term index) {
  const Value found = read(shape_of(list), handle, {index});
  const Node& built = node(handle);
  if (built.op != Op::keys && built.op != Op::values) {
    walks_.push_back({shape_of(list), handle, index, {index}, handle});
    return part_of(found, 1);
  }
  const Shape shape = shape_of(program_.types[static_cast<TypeId>(built.number)]);
  const Term map = built.operands[0];
  const Term keys = this->handle(Op::keys, {map}, built.number);
  const Value key = part_of(read({.element = shape.key}, keys, {index}), 1);
  const Value stored = read(shape, map, key);
  const Value result = built.op == Op::keys ? key : part_of(stored, 1);
  assume(both(stored[0], equal(result, part_of(found, 1))));
  assume(equal(this->handle(Op::position, Value{map} + key, built.number), index));
  walks_.push_back({shape, map, index, key, keys});
  return result;
}

Term Evaluator::put(const Shape& shape, Term map, const Value& key,
                    const std::optional<Value>& value) {
  read(shape, map, key);
  return handle(Op::put,
                Value{map} + key + Value{value ? Term::yes : Term::no} +
                    value.value_or(layout_.blank(shape.element)),
                key.size());
}

Term Evaluator::length_of(Term handle) {
  const Term count = length(handle);
  if (constant_of(count)) return count;
  assume(within(count, 0, longest));
  assume(equal(equal(count, Term::zero), equal(handle, Term::zero)));
  return count;
}

void Evaluator::assume_extensional(const ir::Type& type, Term left, Term right) {
  const Shape shape = shape_of(type);
  const Term are_equal = equal(left, right);
  const auto agree_at = [=, this](const Value& key) {
    const Value first = read(shape, left, key);
    return equal(first, read(shape, right, key));
  };
  const Term count = length_of(left);
  const Term as_long = equal(count, length_of(right));
  assume(equal(are_equal, both(as_long, agree_at(fresh(shape.key)))));
  for_all(shape.key, {left, right},
          [=, this](const Value& key) { assume(implies(are_equal, agree_at(key))); });
}

Term Evaluator::index_of(TypeId list, Term handle, const Value& sought) {
  const Shape shape = shape_of(program_.types[list]);
  const auto is_at = [=, this](Term index) {
    return equal(read(shape, handle, {index}), Value{Term::yes} + sought);
  };
  if (const auto count = constant_of(length(handle)); count && *count <= longest_search) {
    Term found = number(-1);
    for (Integer index = *count; index-- > 0;) {
      const Value item = part_of(read_raw(shape, handle, {number(index)}), 1);
      found = choice(same(shape.element, item, sought), number(index), found);
    }
    return found;
  }
  const Term found =
      opaque(ir::Builtin::index_of, list, TypeId::integer, Value{handle} + sought)[0];
  const Term is_there = is_at(found);
  assume(either(equal(found, number(-1)), is_there));
  for_all(TypeId::integer, {handle}, [=, this](const Value& index) {
    const Term matches = is_at(index[0]);
    assume(implies(matches, is_index(found, add(index[0], number(1)))));
  });
  return found;
}

Term Evaluator::column(Op op, TypeId map, Term handle) {
  const Shape shape = shape_of(program_.types[map]);
  const auto type = static_cast<uint32_t>(map);
  const Term list = this->handle(op, {handle}, type);
  for_all(shape.key, {handle}, [=, this](const Value& key) {
    const Value stored = read(shape, handle, key);
    const Value index = {this->handle(Op::position, Value{handle} + key, type)};
    const Value key_there =
        read({.element = shape.key}, this->handle(Op::keys, {handle}, type), index);
    assume(implies(stored[0], equal(key_there, Value{Term::yes} + key)));
    if (op == Op::keys) return;
    assume(implies(stored[0], equal(read({.element = shape.element}, list, index), stored)));
  });
  return list;
}

// Each element comes from somewhere in the list, and none is above the next.
Term Evaluator::sorted(TypeId list, Term handle) {
  const Shape shape = shape_of(program_.types[list]);
  const Term result = this->handle(Op::sort, {handle}, static_cast<uint32_t>(list));
  for_all(TypeId::integer, {result}, [=, this](const Value& index) {
    const Value here = read(shape, result, index);
    const Value last = read_raw(shape, result, {add(length(handle), number(-1))});
    assume(implies(here[0], equal(here, read(shape, handle, fresh(TypeId::integer)))));
    const auto in_order = [&](const Value& first, const Value& second) {
      const Term holds = less(shape.element, part_of(first, 1), part_of(second, 1), true);
      assume(implies(both(first[0], second[0]), holds));
    };
    in_order(read_raw(shape, result, {Term::zero}), here);
    in_order(here, read_raw(shape, result, {add(index[0], number(1))}));
    in_order(here, last);
  });
  return result;
}

}  // namespace lockstep::proving
