#pragma once

#include <map>
#include <set>
#include <vector>

namespace lockstep {

// The start of the compiled function that holds an instruction. Null without unwinding tables.
const void* body_of(const void* instruction);

// How control moves through some compiled functions of this process, which hold no breakpoints yet.
struct ControlFlow {
  // Each address stands for the whole function that holds it.
  explicit ControlFlow(const std::vector<const void*>& addresses);

  // The instructions of each basic block, by the first.
  std::map<const void*, std::vector<const void*>> blocks;
  // What these functions call, jump to or take the address of.
  std::set<const void*> targets;

 private:
  void add(const char* body);
};

}  // namespace lockstep
