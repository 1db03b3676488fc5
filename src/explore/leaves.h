#pragma once

#include <functional>

#include "flow/flow.h"
#include "program/codec.h"

namespace lockstep::exploration {

// An integer, a text, or a list or map as a whole, within a value.
struct Leaf {
  const ir::Type& type;
  const Datum& datum;
  uint32_t kinship = 0;

  bool is_integer() const { return type.kind == ir::Type::Kind::integer; }
  bool is_text() const { return type.kind == ir::Type::Kind::text; }

  // The integer, or the length.
  ir::Integer magnitude() const;
};

// With no `spread`, kinships are zero.
void for_each_leaf(const ir::Types& types, ir::TypeId type, const Datum& datum,
                   const Spread* spread, const std::function<void(const Leaf&)>& visit);

// Whether growing data may take this value without spending the budget: it is one of the source's
// constants, or lies no further out than just past those within `reach` that it is compared with.
bool is_free(const Leaf& leaf, const Kinship& kinship, ir::Integer reach);

}  // namespace lockstep::exploration
