#include "object/dwarf_index.h"

#include <dwarf.h>

namespace lockstep {
namespace {

template <class Key>
std::vector<Die> all_under(const std::multimap<Key, Die>& map, const Key& key) {
  std::vector<Die> found;
  for (auto [at, end] = map.equal_range(key); at != end; ++at) found.push_back(at->second);
  return found;
}

}  // namespace

DwarfIndex::DwarfIndex(const std::vector<Die>& units) {
  for (const Die& unit : units) add_scope(unit, "");
}

void DwarfIndex::add_scope(const Die& scope, const std::string& prefix) {
  for (const Die& die : scope.children()) {
    switch (const int tag = die.tag()) {
      case DW_TAG_variable:
        if (const auto address = die.static_address()) variables_.emplace(*address, die);
        break;
      case DW_TAG_namespace:
        // The standard library is most of a C++ unit, and holds nothing that is looked up by name.
        if (die.name() == "std" || die.name() == "__gnu_cxx") break;
        add_scope(die, die.name().empty() ? prefix : prefix + std::string(die.name()) + "::");
        break;
      case DW_TAG_structure_type:
      case DW_TAG_class_type:
      case DW_TAG_union_type:
      case DW_TAG_enumeration_type:
      case DW_TAG_typedef: {
        if (die.name().empty()) break;
        const std::string name = prefix + std::string(die.name());
        if (dwarf_hasattr(die.raw(), DW_AT_declaration) != 0) {
          declared_names_.emplace(die.identity(), name);
        } else {
          types_.emplace(name, die);
        }
        if (tag != DW_TAG_enumeration_type) add_scope(die, name + "::");
        break;
      }
      default: break;
    }
  }
}

std::vector<Die> DwarfIndex::variables_at(uint64_t address) const {
  return all_under(variables_, address);
}

std::vector<Die> DwarfIndex::types_named(const std::string& name) const {
  return all_under(types_, name);
}

std::optional<Die> DwarfIndex::definition_of(const Die& declaration) const {
  if (auto in_type_unit = declaration.reference(DW_AT_signature)) return in_type_unit;
  const auto name = declared_names_.find(declaration.identity());
  if (name == declared_names_.end()) return {};
  for (const Die& die : types_named(name->second)) {
    if (die.tag() != DW_TAG_typedef) return die;
  }
  return {};
}

}  // namespace lockstep
