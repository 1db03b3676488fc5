#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <set>
#include <vector>

namespace lockstep {

// Learns which instructions run, in the very code that ships. Each gets a breakpoint that removes
// itself when it is hit, so it costs one signal in the whole search. Needs a Containment; make and
// destroy it while no thread runs that code.
class Breakpoints {
 public:
  // If the code is loaded twice, `mirror` leads to the other copy, and either counts.
  Breakpoints(std::set<const void*> instructions, ptrdiff_t mirror);
  ~Breakpoints();
  Breakpoints(const Breakpoints&) = delete;
  Breakpoints& operator=(const Breakpoints&) = delete;

  // They are not unless this is x86-64 and the system lets code be changed.
  bool are_set() const { return !addresses_.empty(); }

  // Of one of the given instructions.
  bool ran(const void* instruction) const;

 private:
  static bool on_trap(void* context);
  bool protect(int protection) const;

  ptrdiff_t mirror_;
  std::vector<uint8_t*> addresses_;     // In order...
  std::vector<uint8_t> originals_;      // ...the bytes that were there...
  std::vector<std::atomic<bool>> hit_;  // ...and whether they ran.
};

}  // namespace lockstep
