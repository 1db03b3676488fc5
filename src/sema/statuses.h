// The names of states, as values.
#pragma once

#include "sema/body.h"

namespace lockstep::sema {

Value leaf_name(const Region& region, uint32_t leaf);

// The state that a move to a computed name enters.
Value entry_of(Body& body, Region& region, const Value& name);

// Whether `state` is, or lies inside, the state with a computed name.
Value is_within(Body& body, Region& region, const Value& state, const Value& name);

// Null if there is none. That is an error, except in a test, which may want to see the refusal.
Stage* stage_named(Body& body, Cell& cell, std::string_view name, Span span);

// Text, or a case that stands for it.
Value state_name(Body& body, const Cell& cell, const Node& node);

}  // namespace lockstep::sema
