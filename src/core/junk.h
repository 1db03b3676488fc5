#pragma once

#include <alloca.h>

#include <algorithm>
#include <cstring>

#include "core/zone.h"

namespace lockstep {

// Leaves junk where the frames of the next call will lie.
[[gnu::noinline, gnu::no_sanitize_address]] inline void soil_stack(size_t bytes,
                                                                   unsigned char junk) {
  void* const area = alloca(bytes);
  std::memset(area, junk, bytes);
  asm volatile("" : : "r"(area) : "memory");
}

// Calls from further down, clear of what soil_stack's own frame left behind.
template <class Body>
[[gnu::noinline, gnu::no_sanitize_address]] void descend(size_t bytes, const Body& body) {
  void* const gap = alloca(bytes);
  asm volatile("" : : "r"(gap) : "memory");
  body();
  asm volatile("" : : "r"(gap) : "memory");
}

// Runs `body` at its side's addresses and over its side's junk, which is deep enough for a few
// copies of a value of `value_bytes`.
template <class Body>
void over_junk(Side side, size_t value_bytes, const Body& body) {
  soil_stack(4096 + (4 * std::min<size_t>(value_bytes, 1 << 16)), junk_of(side));
  descend(side == Side::first ? 128 : 336, body);
}

}  // namespace lockstep
