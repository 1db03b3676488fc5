#pragma once

#include <vector>

#include "flow/graph.h"
#include "ir/type.h"

namespace lockstep::flow {

// A run of nodes: one for the value itself, and then those of each part. The first stands for a
// scalar, a sum's case, an optional's presence, or how many elements there are and in what order.
// All the elements of a container share their nodes.
struct Value {
  ir::TypeId type = ir::TypeId::unit;
  Node first = 0;
  bool blurred = false;  // It is, or is part of, a value so wide that one node stands for it all.

  Node operator[](uint32_t offset) const { return blurred ? first : first + offset; }
};

// The types of a value's parts, in the order of `Spread::parts`.
std::vector<ir::TypeId> parts_of(const ir::Type& type);

class Layout {
 public:
  explicit Layout(const ir::Types& types);

  uint32_t width(ir::TypeId type) const { return shapes_[type].width; }
  bool is_blurred(ir::TypeId type) const { return shapes_[type].blurred; }
  uint32_t part_count(ir::TypeId type) const { return shapes_[type].parts.size(); }

  Value part(const Value& value, uint32_t index) const;
  Value payload(const Value& sum, uint32_t case_number, uint32_t field) const;
  std::vector<Node> nodes(const Value& value) const;

 private:
  struct Shape {
    uint32_t width = 1;
    bool blurred = false;
    std::vector<ir::TypeId> parts;
    std::vector<uint32_t> offsets;
    std::vector<uint32_t> case_starts;  // In `parts`.
  };

  ir::Table<ir::TypeId, Shape> shapes_;
};

}  // namespace lockstep::flow
