#pragma once

#include <cstdint>

namespace lockstep {

// Switches that make the engine take its rare paths, so that tests can hold them against the
// reference checker. None may change a verdict, a count or a trace, and users cannot reach them.
struct Tuning {
  bool cache = true;              // Off: every move calls the core.
  bool constant_hash = false;     // Every table sends every key to one place.
  bool portable = false;          // Use no optional instructions.
  uint32_t wasted_key_bits = 0;   // Pushes ids, which start with no bits, across word boundaries.
  uint32_t round_keys = 1 << 14;  // Successors that a worker makes between two exchanges.
  uint32_t solo_worlds = 512;     // A level smaller than this is searched by one worker.
  uint64_t kept_level_bytes = 8 << 20;  // Past this, a trace is found by searching again.
  uint64_t cache_bytes = 256 << 20;     // Past this, the caches are emptied.
};

}  // namespace lockstep
