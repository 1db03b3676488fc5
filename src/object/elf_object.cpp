#include "object/elf_object.h"

#include <algorithm>

namespace lockstep {

std::vector<Relocation>::const_iterator Section::relocations_from(uint64_t offset) const {
  return std::ranges::lower_bound(relocations, offset, {}, &Relocation::offset);
}

const Relocation* Section::relocation_at(uint64_t offset) const {
  const auto found = relocations_from(offset);
  return found != relocations.end() && found->offset == offset ? &*found : nullptr;
}

std::optional<Location> ElfObject::location_of(uint64_t address) const {
  for (uint32_t index = 0; index < sections.size(); ++index) {
    const Section& section = sections[index];
    // Thread-local zeros take no room, so their addresses are also those of the next section.
    const bool has_addresses = section.use != Section::Use::unloaded &&
                               (section.use != Section::Use::per_thread || !section.bytes.empty());
    if (has_addresses && address - section.address < section.size) {
      return Location{index, address - section.address};
    }
  }
  return {};
}

std::optional<Location> ElfObject::target_of(const Relocation& relocation) const {
  const auto addend = static_cast<uint64_t>(relocation.addend);
  if (relocation.symbol == 0) return is_shared ? location_of(addend) : std::nullopt;
  const Symbol& symbol = symbols[relocation.symbol];
  if (symbol.home != Symbol::Home::section) return {};
  return Location{symbol.location.section, symbol.location.offset + addend};
}

const Symbol* ElfObject::symbol_covering(Location location) const {
  const std::vector<uint32_t>& sized = sections[location.section].sized_symbols;
  const auto after = std::ranges::upper_bound(
      sized, location.offset, {}, [&](uint32_t index) { return symbols[index].location.offset; });
  if (after == sized.begin()) return nullptr;
  const Symbol& symbol = symbols[*std::prev(after)];
  return location.offset - symbol.location.offset < symbol.size ? &symbol : nullptr;
}

}  // namespace lockstep
