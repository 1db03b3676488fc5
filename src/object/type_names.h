#pragma once

#include <optional>
#include <string_view>

#include "object/dwarf_types.h"

namespace lockstep {

// The type of `size` bytes that C spells as `spelling`: "struct node", "uint8_t", "char[16]". Where
// units disagree about a name, `unit` decides; null if it does not, or if there is no such type.
TypeRef find_spelled_type(std::string_view spelling, size_t size, const std::optional<Die>& unit,
                          const DwarfIndex& index, TypeReader& reader);

// The type of `size` bytes that the pointer variable at `address` points to, or null.
TypeRef find_anchored_type(uint64_t address, size_t size, const DwarfIndex& index,
                           TypeReader& reader);

}  // namespace lockstep
