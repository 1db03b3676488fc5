#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep {

struct Location {
  uint32_t section = 0;
  uint64_t offset = 0;
  auto operator<=>(const Location&) const = default;
};

struct Relocation {
  uint64_t offset = 0;  // In the section that it patches.
  uint32_t type = 0;
  uint32_t symbol = 0;  // With none, in a shared object, `addend` is the address meant.
  int64_t addend = 0;
};

struct Symbol {
  enum class Home : uint8_t { undefined, section, common, absolute };

  std::string_view name;
  Home home = Home::undefined;
  Location location;
  uint64_t size = 0;
  uint8_t type = 0;
  bool is_global = false;  // Other objects can bind to it.
};

struct Section {
  enum class Use : uint8_t {
    unloaded,
    code,
    constant,  // Includes what only the loader writes.
    writable,
    per_thread,
    load_hooks,   // Constructors and destructors.
    bookkeeping,  // Unwinding tables, and what only the loader reads.
    got,
    plt,
  };

  std::string_view name;
  Use use = Use::unloaded;
  uint64_t address = 0;  // In a shared object.
  uint64_t size = 0;
  std::string_view bytes;               // Empty if the file holds none.
  std::vector<Relocation> relocations;  // By offset.
  std::vector<uint32_t> sized_symbols;  // By offset.

  // The first relocation at or after `offset`.
  std::vector<Relocation>::const_iterator relocations_from(uint64_t offset) const;
  const Relocation* relocation_at(uint64_t offset) const;
};

struct Architecture {
  uint16_t machine = 0;
  std::string_view name;
  uint32_t ifunc_relocation = 0;
};

// A relocatable or shared object, checked so that every index and range in it can be trusted.
struct ElfObject {
  // Throws an Error whose message completes the sentence "the file ...".
  static ElfObject parse(std::string image);

  std::unique_ptr<const std::string> image;  // All the views point into it.
  Architecture architecture;
  bool is_x86_64 = false;
  bool is_shared = false;
  size_t pointer_size = 0;
  std::vector<Section> sections;
  std::vector<Symbol> symbols;
  std::vector<uint64_t> init_and_fini;  // The addresses in DT_INIT and DT_FINI.

  std::optional<Location> location_of(uint64_t address) const;

  // Where a relocation's symbol plus addend lies, if that is in this object.
  std::optional<Location> target_of(const Relocation& relocation) const;

  const Symbol* symbol_covering(Location location) const;
};

}  // namespace lockstep
