#pragma once

#include <elfutils/libdwfl.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep {

// A debugging information entry. Attributes that it inherits from a declaration or an abstract
// origin count as its own.
class Die {
 public:
  explicit Die(const Dwarf_Die& die) : die_(die) {}

  int tag() const;
  std::string_view name() const;
  bool has(unsigned attribute) const;
  const char* text(unsigned attribute) const;  // Null if absent.
  std::optional<uint64_t> number(unsigned attribute) const;
  std::optional<Die> reference(unsigned attribute) const;
  std::vector<Die> children() const;
  Die unit() const;

  // Where a variable with static storage lies, before loading.
  std::optional<uint64_t> static_address() const;

  // Where a member or a base lies in its parent. Nothing for a virtual base.
  std::optional<uint64_t> member_offset() const;

  const void* identity() const { return die_.addr; }
  Dwarf_Die* raw() const { return &die_; }

 private:
  mutable Dwarf_Die die_;  // libdw caches the abbreviation in it.
};

// The debug information inside one ELF file. It never looks in other places, such as debuginfod.
class DwarfFile {
 public:
  // A linked file, with the addresses that it was linked at.
  static DwarfFile open_linked(const std::string& path);

  // Any kind of ELF file. The sections of a relocatable one are given addresses, by writing to
  // `image`, which must outlive the result.
  static DwarfFile open_image(std::string& image);

  // Null if the file could not be read.
  Dwfl_Module* module() const { return module_; }

  // Empty without debug information.
  const std::vector<Die>& units();

 private:
  DwarfFile();

  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
  Dwfl_Module* module_ = nullptr;
  std::optional<std::vector<Die>> units_;
};

// A C++ symbol as its source spells it. Other names come back unchanged.
std::string demangled(std::string_view symbol);

}  // namespace lockstep
