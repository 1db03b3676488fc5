// A value is a row of leaves: booleans, integers and handles. An optional is a boolean and then its
// content. A sum is its case's number, its shared fields, and the fields of every case. Leaves that
// are not in use are 0, so values are equal, and ordered, as their rows are.
#pragma once

#include "ir/program.h"
#include "prove/terms.h"

namespace lockstep::proving {

struct Leaf {
  ir::TypeId type = ir::TypeId::boolean;  // A case's number is an Int.
  uint16_t bits = 0;
};

// Of a list, an array, a map or a slot.
struct Shape {
  ir::TypeId key = ir::TypeId::integer;
  ir::TypeId element = ir::TypeId::unit;
  bool is_map = false;
};

inline bool is_collection(const ir::Type& type) { return type.kind >= ir::Type::Kind::array; }

inline Shape shape_of(const ir::Type& type) {
  const bool is_map = type.kind == ir::Type::Kind::map;
  return {is_map ? type.key : ir::TypeId::integer, type.element, is_map};
}

inline Shape shape_of(const ir::Slot& slot) { return {slot.key, slot.value, true}; }

// Each method throws TooLarge for a type with thousands of parts.
class Layout {
 public:
  explicit Layout(const ir::Types& types);

  const std::vector<Leaf>& leaves(ir::TypeId type) const;
  size_t width(ir::TypeId type) const { return leaves(type).size(); }

  // Where a `field` or a `payload` begins within its operand.
  size_t offset_of(const ir::Expression& part) const;
  // Where the own fields of a sum's case begin.
  size_t offset_of_case(ir::TypeId sum, size_t which) const;

  Value blank(ir::TypeId type) const;
  Value zero(Terms& terms, ir::TypeId id) const;
  Value variables(Terms& terms, ir::TypeId type) const;

  // That the leaves are a value of the type. It says nothing of a collection's entries.
  Term is_value(Terms& terms, ir::TypeId id, std::span<const Term> value) const;
  // That they are one if `used`, and are blank if not.
  Term is_value_if(Terms& terms, Term used, ir::TypeId type, std::span<const Term> value) const;

 private:
  size_t width(const std::vector<ir::Field>& fields, size_t count = SIZE_MAX) const;

  const ir::Types& types_;
  ir::Table<ir::TypeId, std::optional<std::vector<Leaf>>> leaves_;
};

// No memory or disk holds more characters, elements or entries.
inline constexpr Integer longest = Integer{1} << 48;

}  // namespace lockstep::proving
