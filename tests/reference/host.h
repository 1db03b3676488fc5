// The reference checker's own host: it runs one call into a core, once for each way to choose.
#pragma once

#include <lockstep/model.h>

#include <array>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace reference {

// Its `data()` is never null, and is aligned to 8 bytes, which is all that the tests' cores need.
using Blob = std::string;
using Arguments = std::array<int32_t, 4>;

struct Memory {
  Blob state;
  std::map<Blob, Blob> map;

  auto operator<=>(const Memory&) const = default;
};

struct Effect {
  lockstep_effect fields;  // Without `data`.
  Blob data;
};

struct Successor {
  Arguments arguments;
  Memory memory;
};

// What one run of a call did.
struct Run {
  Memory memory;
  std::vector<Effect> effects;
  std::vector<Successor> taken;
  bool threw = false;
};

// What stays the same for a whole search.
struct Machine {
  Blob settings;
  uint32_t nodes = 1;

  lockstep_context context(uint32_t node) const;

  // `call` is given a private copy of the state in `memory`.
  std::vector<Run> runs(uint32_t node, const Memory& memory,
                        const std::function<void(lockstep_context*, void* state)>& call) const;
};

}  // namespace reference
