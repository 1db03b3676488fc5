#include "object/section_use.h"

#include <algorithm>

namespace lockstep {

bool is_named(std::string_view name, std::initializer_list<std::string_view> families) {
  return std::ranges::any_of(families, [&](std::string_view family) {
    return name.starts_with(family) && (name.size() == family.size() || name[family.size()] == '.');
  });
}

Section::Use use_of(const GElf_Shdr& header, std::string_view name, bool is_shared) {
  using Use = Section::Use;
  const uint32_t type = header.sh_type;
  const bool is_writable = (header.sh_flags & SHF_WRITE) != 0;
  if (type == SHT_INIT_ARRAY || type == SHT_FINI_ARRAY || type == SHT_PREINIT_ARRAY ||
      is_named(name, {".init_array", ".fini_array", ".preinit_array", ".ctors", ".dtors"}) ||
      (!is_shared && (name == ".init" || name == ".fini"))) {
    return Use::load_hooks;
  }
  // The linker's script places these by name, whatever their flags say.
  if (is_named(name, {".tdata", ".tbss"}) || (header.sh_flags & SHF_TLS) != 0) {
    return Use::per_thread;
  }
  if (is_named(name, {".data.rel.ro", ".ldata.rel.ro", ".toc"})) return Use::constant;
  if (is_named(name, {".data", ".bss"})) return Use::writable;
  if ((header.sh_flags & SHF_EXECINSTR) != 0 || is_named(name, {".text"})) {
    if (is_writable) return Use::writable;
    return is_shared && is_named(name, {".plt", ".iplt"}) ? Use::plt : Use::code;
  }
  if ((header.sh_flags & SHF_ALLOC) == 0) return Use::unloaded;
  if (is_shared && is_named(name, {".got", ".plt"})) return Use::got;
  if (type == SHT_DYNAMIC ||
      is_named(name, {".eh_frame", ".gcc_except_table", ".sframe", ".ARM.exidx", ".ARM.extab",
                      ".relro_padding", "__patchable_function_entries"})) {
    return Use::bookkeeping;
  }
  return is_writable ? Use::writable : Use::constant;
}

}  // namespace lockstep
