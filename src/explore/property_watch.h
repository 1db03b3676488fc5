#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "program/invoker.h"

namespace lockstep::exploration {

// The `always` and `every step` properties along one long run. Each is asked again only when
// something that it read has changed, so a step costs no more for there being many ids.
class PropertyWatch {
 public:
  using Mentioned = std::map<ir::TypeId, std::set<std::string>>;  // Encoded values.

  PropertyWatch(const ir::Program& program, Invoker& invoker, MemoryStore& store);

  // Applies a step's writes. From now on the properties are also asked of the values that it
  // mentions, and of the keys that it writes. Returns one that fails, with its arguments, or "".
  std::string step(const Writes& writes, Mentioned mentioned);

  std::set<std::string> checked;
  // They read an outside cell, rest on an assumption, or have had no arguments to be asked of.
  std::set<std::string> unchecked() const;

 private:
  class Spy;
  using Subject = std::pair<const ir::Property*, std::string>;  // With its arguments.

  void add_subjects(const ir::Property& property, Mentioned& mentioned,
                    std::set<const Subject*>& added);
  bool holds(const Subject& subject, const Writes& undo);

  const ir::Program& program_;
  Invoker& invoker_;
  MemoryStore& store_;
  std::map<std::string, const ir::Slot*, std::less<>> slots_;
  std::set<const ir::Property*> watched_;
  std::set<Subject> subjects_;
  std::set<const Subject*> due_;
  std::map<std::string, std::set<const Subject*>, std::less<>> readers_;  // By key, or by slot.
};

}  // namespace lockstep::exploration
