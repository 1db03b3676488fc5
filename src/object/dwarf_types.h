#pragma once

#include <unordered_map>

#include "object/dwarf_index.h"
#include "schema/layout.h"

namespace lockstep {

// Turns the type entries of DWARF into Types.
class TypeReader {
 public:
  explicit TypeReader(const DwarfIndex& index) : index_(index) {}

  // Null if not even the size is known. Parts that are not understood become plain bytes, never
  // padding.
  TypeRef read(const std::optional<Die>& die);

 private:
  TypeRef read_new(const Die& die);
  TypeRef read_enum(const Die& die, size_t size);
  TypeRef read_array(const Die& die);
  TypeRef read_composite(const Die& die, size_t size);
  std::optional<std::vector<Field>> read_fields(const Die& die, size_t size);

  const DwarfIndex& index_;
  std::unordered_map<const void*, TypeRef> known_;
};

// The type under any typedefs and qualifiers.
std::optional<Die> peeled(const std::optional<Die>& type);

}  // namespace lockstep
