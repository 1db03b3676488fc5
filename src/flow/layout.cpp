#include "flow/layout.h"

#include <numeric>

namespace lockstep::flow {

namespace {

// Bounds the cost of one assignment. Widths can double with each declaration.
constexpr uint32_t max_width = 512;

}  // namespace

std::vector<ir::TypeId> parts_of(const ir::Type& type) {
  using enum ir::Type::Kind;
  if (type.kind == map) return {type.key, type.element};
  if (type.kind == optional || type.kind == array || type.kind == list) return {type.element};
  std::vector<ir::TypeId> parts;
  parts.reserve(type.fields.size());
  for (const ir::Field& field : type.fields) parts.push_back(field.type);
  for (const ir::Case& each : type.cases) {
    for (const ir::Field& field : each.fields) parts.push_back(field.type);
  }
  return parts;
}

Layout::Layout(const ir::Types& types) {
  for (const ir::Type& type : types) {
    Shape shape{.parts = parts_of(type)};
    for (const ir::TypeId part : shape.parts) {
      shape.offsets.push_back(shape.width);
      shape.width += width(part);
    }
    uint32_t start = type.fields.size();
    for (const ir::Case& each : type.cases) {
      shape.case_starts.push_back(start);
      start += each.fields.size();
    }
    shape.blurred = shape.width > max_width;
    if (shape.blurred) shape.width = 1;
    shapes_.add(std::move(shape));
  }
}

Value Layout::part(const Value& value, uint32_t index) const {
  const Shape& shape = shapes_[value.type];
  const ir::TypeId type = shape.parts[index];
  return {type, value[shape.offsets[index]], value.blurred || is_blurred(type)};
}

Value Layout::payload(const Value& sum, uint32_t case_number, uint32_t field) const {
  return part(sum, shapes_[sum.type].case_starts[case_number] + field);
}

std::vector<Node> Layout::nodes(const Value& value) const {
  std::vector<Node> all(value.blurred ? 1 : width(value.type));
  std::iota(all.begin(), all.end(), value.first);
  return all;
}

}  // namespace lockstep::flow
