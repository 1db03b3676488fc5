#include "project/symbols.h"

#include <ar.h>
#include <fmt/format.h>
#include <gelf.h>
#include <link.h>

#include <memory>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "project/project.h"

// The linker gives this name to the ELF header of the program itself.
extern "C" const ElfW(Ehdr) own_header __asm__("__ehdr_start")
    __attribute__((visibility("hidden")));

namespace lockstep {
namespace {

using ElfHandle = std::unique_ptr<Elf, decltype(&elf_end)>;

[[noreturn]] void refuse(const std::string& label, std::string_view problem) {
  throw Error(fmt::format("`{}` {}", label, problem));
}

void require_whole(bool whole, const std::string& label) {
  if (!whole) refuse(label, "is truncated or damaged; build it again");
}

// libelf takes a file whose section headers were cut off for one that has none.
void check_extent(Elf* elf, const GElf_Ehdr& header, const std::string& label) {
  size_t size = 0;
  elf_rawfile(elf, &size);
  const auto within = [&](uint64_t offset, uint64_t length) {
    return offset <= size && length <= size - offset;
  };
  require_whole(
      header.e_shoff != 0 && within(header.e_shoff, uint64_t{header.e_shnum} * header.e_shentsize),
      label);
  for (int i = 0; i < header.e_phnum; ++i) {
    GElf_Phdr segment;
    require_whole(gelf_getphdr(elf, i, &segment) && within(segment.p_offset, segment.p_filesz),
                  label);
  }
}

void check_header(Elf* elf, GElf_Half type, const std::string& label) {
  GElf_Ehdr header;
  if (gelf_getehdr(elf, &header) == nullptr) {
    refuse(label,
           "is not an ELF file, or is truncated; if it was built with -flto, build it without");
  }
  if (header.e_machine != own_header.e_machine ||
      header.e_ident[EI_CLASS] != own_header.e_ident[EI_CLASS] ||
      header.e_ident[EI_DATA] != own_header.e_ident[EI_DATA]) {
    refuse(label, "was built for another kind of machine");
  }
  if (header.e_type != type) {
    refuse(label, type == ET_DYN ? "is not a shared object; link it with -shared"
                                 : "is not an object file; compile it with -c");
  }
  check_extent(elf, header, label);
}

void read_symbols(Elf* elf, GElf_Half type, const std::string& label, Symbols& symbols) {
  check_header(elf, type, label);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    require_whole(gelf_getshdr(section, &header) != nullptr, label);
    if (header.sh_type != (type == ET_DYN ? SHT_DYNSYM : SHT_SYMTAB)) continue;
    Elf_Data* const table = elf_getdata(section, nullptr);
    require_whole(table != nullptr, label);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(table, i, &symbol) != nullptr; ++i) {
      if (GELF_ST_BIND(symbol.st_info) == STB_LOCAL) continue;
      const char* const name = elf_strptr(elf, header.sh_link, symbol.st_name);
      require_whole(name != nullptr, label);
      (symbol.st_shndx == SHN_UNDEF ? symbols.undefined : symbols.defined).insert(name);
    }
  }
}

void read_members(Elf* archive, const std::string& label, Symbols& symbols) {
  // A cut between two members shows only in the index, whose last entry is a terminator.
  size_t size = 0;
  size_t count = 0;
  elf_rawfile(archive, &size);
  const Elf_Arsym* const index = elf_getarsym(archive, &count);
  for (size_t i = 0; index != nullptr && i + 1 < count; ++i) {
    require_whole(index[i].as_off + sizeof(ar_hdr) <= size, label);
  }
  for (Elf_Cmd next = ELF_C_READ_MMAP; next != ELF_C_NULL;) {
    const ElfHandle member(elf_begin(-1, next, archive), elf_end);
    const Elf_Arhdr* const header = member ? elf_getarhdr(member.get()) : nullptr;
    require_whole(header != nullptr, label);
    // The archive's own tables have names that start with a slash.
    if (header->ar_name[0] != '/') {
      read_symbols(member.get(), ET_REL, fmt::format("{}({})", label, header->ar_name), symbols);
    }
    next = elf_next(member.get());
  }
}

void read_file_symbols(const std::filesystem::path& file, GElf_Half type, const std::string& label,
                       Symbols& symbols) {
  std::string bytes = read_file(file);
  if (bytes == ARMAG && type == ET_REL) return;
  if (bytes.starts_with("!<thin>")) {
    refuse(label, "is a thin archive; name its objects, or make it without ar's T option");
  }
  elf_version(EV_CURRENT);
  const ElfHandle elf(elf_memory(bytes.data(), bytes.size()), elf_end);
  if (type == ET_REL && elf_kind(elf.get()) == ELF_K_AR) {
    read_members(elf.get(), label, symbols);
  } else {
    read_symbols(elf.get(), type, label, symbols);
  }
}

}  // namespace

void add_symbols(const std::filesystem::path& file, const std::string& label, Symbols& symbols) {
  read_file_symbols(file, ET_REL, label, symbols);
}

std::string model_symbol(const std::filesystem::path& library) {
  Symbols symbols;
  read_file_symbols(library, ET_DYN, library, symbols);
  std::vector<std::string> models;
  for (const std::string& name : symbols.defined) {
    if (name.starts_with(model_prefix)) models.push_back(name);
  }
  if (models.empty()) {
    throw Error(
        "the input defines no model: its entry point, a `lockstep_model_NAME` symbol, is missing\n"
        "  Name the file that holds the properties too, or include <lockstep/model.h> and write\n"
        "    LOCKSTEP_MODEL(name, core, {LOCKSTEP_INVARIANT(function)});");
  }
  if (models.size() > 1) {
    throw Error(fmt::format("the input defines {} models ({}); give the files of just one",
                            models.size(), joined(models)));
  }
  return models[0];
}

}  // namespace lockstep
