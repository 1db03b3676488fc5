#pragma once

#include <optional>
#include <vector>

#include "object/elf_object.h"

namespace lockstep {

struct Extent {
  Location start;
  uint64_t size = 0;
};

// What runs when an object is loaded or unloaded.
struct Startup {
  // The instructions of the C runtime's own routines, which every shared object has.
  std::vector<Extent> runtime;

  // Every other routine, or else the entry that lists it.
  std::vector<Location> hooks;
};

Startup find_startup(const ElfObject& object);

// The entry of the global offset table through which a stub in the x86-64 PLT jumps.
std::optional<Location> slot_of_stub(const ElfObject& object, Location stub);

}  // namespace lockstep
