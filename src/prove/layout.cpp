#include "prove/layout.h"

#include <algorithm>

namespace lockstep::proving {
namespace {

using ir::TypeId;
using TypeKind = ir::Type::Kind;

constexpr size_t most_parts = 4000;

// The types whose leaves follow the type's own one.
std::vector<TypeId> parts_of(const ir::Type& type) {
  if (type.kind == TypeKind::optional) return {type.element};
  std::vector<TypeId> parts;
  const auto add = [&](const std::vector<ir::Field>& fields) {
    for (const ir::Field& field : fields) parts.push_back(field.type);
  };
  add(type.fields);
  for (const ir::Case& each : type.cases) add(each.fields);
  return parts;
}

std::vector<Leaf> own_leaf(TypeId id, const ir::Type& type) {
  switch (type.kind) {
    case TypeKind::boolean:
    case TypeKind::optional: return {Leaf{}};
    case TypeKind::integer: return {{id, std::max(bits_for(type.least), bits_for(type.most))}};
    case TypeKind::record: return {};
    case TypeKind::sum: return {{TypeId::integer, bits_for(type.cases.size())}};
    default: return {{id, handle_bits}};
  }
}

}  // namespace

Layout::Layout(const ir::Types& types) : types_(types) {
  ir::Table<TypeId, size_t> sizes;
  for (const TypeId id : types.ids()) {
    const std::vector<TypeId> parts = parts_of(types[id]);
    size_t size = 1;
    for (const TypeId part : parts) size = std::min(size + sizes[part], most_parts);
    sizes.add(size);
    auto& leaves = leaves_.emplace_back();
    if (size == most_parts) continue;
    leaves = own_leaf(id, types[id]);
    for (const TypeId part : parts) {
      leaves->insert(leaves->end(), leaves_[part]->begin(), leaves_[part]->end());
    }
  }
}

const std::vector<Leaf>& Layout::leaves(TypeId type) const {
  if (!leaves_[type]) throw TooLarge{};
  return *leaves_[type];
}

size_t Layout::width(const std::vector<ir::Field>& fields, size_t count) const {
  size_t sum = 0;
  for (size_t at = 0; at < std::min(count, fields.size()); ++at) sum += width(fields[at].type);
  return sum;
}

size_t Layout::offset_of_case(TypeId sum, size_t which) const {
  const ir::Type& type = types_[sum];
  size_t offset = 1 + width(type.fields);
  for (size_t at = 0; at < which; ++at) offset += width(type.cases[at].fields);
  return offset;
}

size_t Layout::offset_of(const ir::Expression& part) const {
  const TypeId whole = part.operands[0].type;
  const ir::Type& type = types_[whole];
  if (part.kind == ir::Expression::Kind::field) {
    return (type.kind == TypeKind::sum ? 1 : 0) + width(type.fields, part.index);
  }
  return offset_of_case(whole, part.number) + width(type.cases[part.number].fields, part.index);
}

Value Layout::blank(TypeId type) const {
  Value value;
  for (const Leaf& leaf : leaves(type)) value.push_back(Terms::blank(leaf.bits));
  return value;
}

Value Layout::variables(Terms& terms, TypeId type) const {
  Value value;
  for (const Leaf& leaf : leaves(type)) value.push_back(terms.variable(leaf.bits));
  return value;
}

Value Layout::zero(Terms& terms, TypeId id) const {
  const ir::Type& type = types_[id];
  if (type.kind == TypeKind::integer) {
    return {terms.number(std::clamp<Integer>(0, type.least, type.most))};
  }
  if (type.kind == TypeKind::array) {
    return {terms.handle(Op::filled, Value{terms.number(type.length)} + zero(terms, type.element))};
  }
  Value value = blank(id);
  auto at = value.begin() + (type.kind == TypeKind::sum ? 1 : 0);
  const auto fill = [&](const std::vector<ir::Field>& fields) {
    for (const ir::Field& field : fields) at = std::ranges::copy(zero(terms, field.type), at).out;
  };
  fill(type.fields);
  if (!type.cases.empty()) fill(type.cases[0].fields);
  return value;
}

Term Layout::is_value_if(Terms& terms, Term used, TypeId type, std::span<const Term> value) const {
  const Term fits = is_value(terms, type, value);
  return used == Term::yes ? fits : terms.choice(used, fits, terms.equal(value, blank(type)));
}

Term Layout::is_value(Terms& terms, TypeId id, std::span<const Term> value) const {
  const ir::Type& type = types_[id];
  switch (type.kind) {
    case TypeKind::boolean:
    case TypeKind::text: return Term::yes;
    case TypeKind::integer: return terms.within(value[0], type.least, type.most);
    case TypeKind::optional: return is_value_if(terms, value[0], type.element, value.subspan(1));
    case TypeKind::array: return terms.equal(terms.length(value[0]), terms.number(type.length));
    case TypeKind::list:
    case TypeKind::map: return terms.within(terms.length(value[0]), 0, longest);
    default: break;
  }
  const bool is_sum = type.kind == TypeKind::sum;
  Term all = is_sum ? terms.within(value[0], 0, type.cases.size() - 1) : Term::yes;
  size_t at = is_sum ? 1 : 0;
  const auto add = [&](Term used, const ir::Field& field) {
    const size_t count = width(field.type);
    all = terms.both(all, is_value_if(terms, used, field.type, value.subspan(at, count)));
    at += count;
  };
  for (const ir::Field& field : type.fields) add(Term::yes, field);
  for (size_t which = 0; which < type.cases.size(); ++which) {
    for (const ir::Field& field : type.cases[which].fields) {
      add(terms.equal(value[0], terms.number(which)), field);
    }
  }
  return all;
}

}  // namespace lockstep::proving
