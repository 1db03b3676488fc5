#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "object/dwarf.h"

namespace lockstep {

// The types and variables that are declared outside functions, in every unit of a file.
class DwarfIndex {
 public:
  explicit DwarfIndex(const std::vector<Die>& units);

  // Several, if the compiler or the linker merged equal constants.
  std::vector<Die> variables_at(uint64_t address) const;

  // The definitions and typedefs with a name such as "node" or "raft::Node::Entry".
  std::vector<Die> types_named(const std::string& name) const;

  // The definition of a type that its own unit only declares.
  std::optional<Die> definition_of(const Die& declaration) const;

 private:
  void add_scope(const Die& scope, const std::string& prefix);

  std::multimap<uint64_t, Die> variables_;
  std::multimap<std::string, Die> types_;
  std::unordered_map<const void*, std::string> declared_names_;
};

}  // namespace lockstep
