#include "object/dwarf.h"

#include <cxxabi.h>
#include <dwarf.h>

#include <cstdlib>

namespace lockstep {
namespace {

int find_no_other_file(Dwfl_Module* /*module*/, void** /*data*/, const char* /*name*/,
                       Dwarf_Addr /*base*/, const char* /*file*/, const char* /*link*/,
                       GElf_Word /*checksum*/, char** /*found*/) {
  return -1;
}

const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_other_file,
                                  .section_address = dwfl_offline_section_address};

// The operation, if the attribute is an expression that has only one.
const Dwarf_Op* sole_operation(Dwarf_Attribute& attribute) {
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  return dwarf_getlocation(&attribute, &operations, &count) == 0 && count == 1 ? operations
                                                                               : nullptr;
}

}  // namespace

int Die::tag() const { return dwarf_tag(&die_); }

std::string_view Die::name() const {
  const char* const name = text(DW_AT_name);
  return name == nullptr ? "" : name;
}

bool Die::has(unsigned attribute) const { return dwarf_hasattr_integrate(&die_, attribute) != 0; }

const char* Die::text(unsigned attribute) const {
  Dwarf_Attribute storage;
  return dwarf_formstring(dwarf_attr_integrate(&die_, attribute, &storage));
}

std::optional<uint64_t> Die::number(unsigned attribute) const {
  Dwarf_Attribute storage;
  Dwarf_Word value = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&die_, attribute, &storage), &value) != 0) return {};
  return value;
}

std::optional<Die> Die::reference(unsigned attribute) const {
  Dwarf_Attribute storage;
  Dwarf_Die target;
  if (dwarf_formref_die(dwarf_attr_integrate(&die_, attribute, &storage), &target) == nullptr) {
    return {};
  }
  return Die(target);
}

std::vector<Die> Die::children() const {
  std::vector<Die> children;
  Dwarf_Die child;
  for (int end = dwarf_child(&die_, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    children.emplace_back(child);
  }
  return children;
}

Die Die::unit() const {
  Dwarf_Die unit = die_;
  dwarf_diecu(&die_, &unit, nullptr, nullptr);
  return Die(unit);
}

std::optional<uint64_t> Die::static_address() const {
  Dwarf_Attribute location;
  if (dwarf_attr(&die_, DW_AT_location, &location) == nullptr) return {};
  const Dwarf_Op* const operation = sole_operation(location);
  if (operation == nullptr) return {};
  if (operation->atom == DW_OP_addr) return operation->number;
  if (operation->atom != DW_OP_addrx && operation->atom != DW_OP_GNU_addr_index) return {};
  Dwarf_Attribute indexed;
  Dwarf_Addr address = 0;
  if (dwarf_getlocation_attr(&location, operation, &indexed) != 0 ||
      dwarf_formaddr(&indexed, &address) != 0) {
    return {};
  }
  return address;
}

std::optional<uint64_t> Die::member_offset() const {
  Dwarf_Attribute location;
  if (dwarf_attr(&die_, DW_AT_data_member_location, &location) == nullptr) return 0;
  // libdw presents a plain number as this operation too.
  const Dwarf_Op* const operation = sole_operation(location);
  if (operation == nullptr || operation->atom != DW_OP_plus_uconst) return {};
  return operation->number;
}

DwarfFile::DwarfFile() : session_(dwfl_begin(&callbacks), dwfl_end) {}

DwarfFile DwarfFile::open_linked(const std::string& path) {
  DwarfFile file;
  file.module_ = dwfl_report_elf(file.session_.get(), "", path.c_str(), -1, 0, true);
  dwfl_report_end(file.session_.get(), nullptr, nullptr);
  return file;
}

DwarfFile DwarfFile::open_image(std::string& image) {
  DwarfFile file;
  file.module_ =
      dwfl_report_offline_memory(file.session_.get(), "", "", image.data(), image.size());
  dwfl_report_end(file.session_.get(), nullptr, nullptr);
  return file;
}

const std::vector<Die>& DwarfFile::units() {
  if (units_) return *units_;
  std::vector<Die>& units = units_.emplace();
  Dwarf_Addr bias = 0;
  Dwarf* const dwarf = dwfl_module_getdwarf(module_, &bias);
  Dwarf_CU* unit = nullptr;
  uint8_t type = 0;
  Dwarf_Die die;
  Dwarf_Die split;
  while (dwarf_get_units(dwarf, unit, &unit, nullptr, &type, &die, &split) == 0) {
    if (type == DW_UT_skeleton && split.addr != nullptr) die = split;
    if (die.addr != nullptr) units.emplace_back(die);
  }
  return units;
}

std::string demangled(std::string_view symbol) {
  std::string name(symbol);
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return plain ? plain.get() : name;
}

}  // namespace lockstep
