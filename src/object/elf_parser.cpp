#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "object/elf_handle.h"
#include "object/elf_object.h"
#include "object/section_use.h"

namespace lockstep {
namespace {

using Use = Section::Use;

constexpr std::array<Architecture, 8> architectures = {{
    {EM_X86_64, "x86-64", R_X86_64_IRELATIVE},
    {EM_386, "i386", R_386_IRELATIVE},
    {EM_AARCH64, "AArch64", R_AARCH64_IRELATIVE},
    {EM_ARM, "Arm", R_ARM_IRELATIVE},
    {EM_RISCV, "RISC-V", R_RISCV_IRELATIVE},
    {EM_PPC64, "PowerPC", R_PPC64_IRELATIVE},
    {EM_S390, "s390", R_390_IRELATIVE},
    {EM_LOONGARCH, "LoongArch", R_LARCH_IRELATIVE},
}};

constexpr uint16_t large_common_section = 0xff02;  // SHN_X86_64_LCOMMON

class Parser {
 public:
  Parser(ElfObject& object, std::string& image)
      : object_(object), image_(image), elf_(open_elf(image)) {}

  void parse() {
    read_header();
    read_sections();
    require_no_overlap();
    read_symbol_tables();
    for (uint32_t index = 0; index < headers_.size(); ++index) {
      const uint32_t type = headers_[index].sh_type;
      if (type == SHT_REL || type == SHT_RELA) {
        read_relocations(index);
      } else if (type == SHT_RELR) {
        read_packed_relocations(index);
      } else if (type == SHT_DYNAMIC) {
        read_dynamic(index);
      } else if (is_named(object_.sections[index].name, {".rel", ".rela", ".relr", ".crel"})) {
        throw Error("has relocations in an unknown format");
      }
    }
    for (Section& section : object_.sections) {
      std::ranges::sort(section.relocations, {}, &Relocation::offset);
      std::ranges::sort(section.sized_symbols, {}, [&](uint32_t index) {
        const Symbol& symbol = object_.symbols[index];
        // Look-ups find the last of several aliases, which should be an ifunc's resolver.
        return std::tuple(symbol.location.offset, symbol.size, symbol.type != STT_GNU_IFUNC, index);
      });
    }
  }

 private:
  void read_header() {
    GElf_Ehdr header;
    require_intact(elf_ && gelf_getehdr(elf_.get(), &header) != nullptr, "header");
    if (header.e_type != ET_REL && header.e_type != ET_DYN) throw Error(not_a_library);
    const auto* known = std::ranges::find(architectures, header.e_machine, &Architecture::machine);
    if (known == architectures.end()) {
      throw Error(fmt::format("is for an unknown architecture, number {}", header.e_machine));
    }
    object_.architecture = *known;
    object_.is_shared = header.e_type == ET_DYN;
    object_.pointer_size = gelf_getclass(elf_.get()) == ELFCLASS64 ? 8 : 4;
    object_.is_x86_64 = header.e_machine == EM_X86_64;
    is_little_endian_ = header.e_ident[EI_DATA] == ELFDATA2LSB;
    headers_offset_ = header.e_shoff;
    if (headers_offset_ == 0) throw Error("has no section headers");
  }

  void read_sections() {
    size_t count = 0;
    size_t names = 0;
    require_intact(elf_getshdrnum(elf_.get(), &count) == 0 &&
                       elf_getshdrstrndx(elf_.get(), &names) == 0 && names < count,
                   "section headers");
    headers_.resize(count);
    object_.sections.resize(count);
    for (size_t index = 1; index < count; ++index) {
      GElf_Shdr& header = headers_[index];
      require_intact(gelf_getshdr(elf_getscn(elf_.get(), index), &header) != nullptr,
                     "section headers");
      if (header.sh_type == SHT_NOBITS) continue;
      require_intact(
          header.sh_offset <= image_.size() && header.sh_size <= image_.size() - header.sh_offset,
          "sections");
      object_.sections[index].bytes = image_.substr(header.sh_offset, header.sh_size);
    }
    for (size_t index = 1; index < count; ++index) {
      const GElf_Shdr& header = headers_[index];
      Section& section = object_.sections[index];
      section.name = string_at(names, header.sh_name);
      section.use = use_of(header, section.name, object_.is_shared);
      section.address = object_.is_shared ? header.sh_addr : 0;
      section.size = header.sh_size;
      const bool is_code = section.use == Use::code || section.use == Use::plt;
      require_intact(!is_code || section.bytes.size() == section.size, "code");
      if (section.name.starts_with(".gnu.lto_") || section.name == ".llvm.lto") {
        throw Error("was compiled with -flto, so its final machine code does not exist yet");
      }
    }
  }

  // A section whose offset is damaged would be judged by the bytes of another.
  void require_no_overlap() const {
    std::vector<std::pair<uint64_t, uint64_t>> parts = {
        {0, gelf_fsize(elf_.get(), ELF_T_EHDR, 1, EV_CURRENT)},
        {headers_offset_, gelf_fsize(elf_.get(), ELF_T_SHDR, headers_.size(), EV_CURRENT)}};
    for (const GElf_Shdr& header : headers_) {
      if (header.sh_type != SHT_NOBITS && header.sh_size != 0) {
        parts.emplace_back(header.sh_offset, header.sh_size);
      }
    }
    std::ranges::sort(parts);
    const auto overlap = [](auto one, auto next) { return one.first + one.second > next.first; };
    require_intact(std::ranges::adjacent_find(parts, overlap) == parts.end(), "sections");
  }

  std::string_view string_at(size_t table, size_t offset) const {
    require_intact(table < headers_.size() && headers_[table].sh_type == SHT_STRTAB, "names");
    const std::string_view bytes = object_.sections[table].bytes;
    const size_t end = bytes.find('\0', offset);
    require_intact(end != std::string_view::npos, "names");
    return bytes.substr(offset, end - offset);
  }

  // Zero if there is none.
  uint32_t section_of_type(uint32_t type) const {
    const auto found = std::ranges::find(headers_, type, &GElf_Shdr::sh_type);
    return found == headers_.end() ? 0 : static_cast<uint32_t>(found - headers_.begin());
  }

  // The contents of a section, and how many entries they are.
  std::pair<Elf_Data*, int> table(uint32_t index, Elf_Type type, std::string_view part) const {
    Elf_Data* const data = elf_getdata(elf_getscn(elf_.get(), index), nullptr);
    const size_t entry_size = gelf_fsize(elf_.get(), type, 1, EV_CURRENT);
    require_intact(data != nullptr && data->d_type == type && data->d_size % entry_size == 0, part);
    return {data, static_cast<int>(data->d_size / entry_size)};
  }

  // The table that relocations use comes first, so that their indices hold.
  void read_symbol_tables() {
    linked_table_ = section_of_type(object_.is_shared ? SHT_DYNSYM : SHT_SYMTAB);
    const uint32_t full_table = section_of_type(SHT_SYMTAB);
    if (linked_table_ != 0) {
      read_symbols(linked_table_);
    } else if (std::ranges::any_of(object_.sections, [](const Section& section) {
                 return section.size != 0 && section.use == Use::code;
               })) {
      throw Error("has no symbol table");
    }
    linked_symbols_ = object_.symbols.size();
    if (object_.is_shared && full_table != 0) read_symbols(full_table);
    require_intact(!object_.is_shared || section_of_type(SHT_DYNAMIC) != 0, "dynamic section");
  }

  void read_symbols(uint32_t index) {
    const auto [data, count] = table(index, ELF_T_SYM, "symbols");
    const uint32_t extension = section_of_type(SHT_SYMTAB_SHNDX);
    Elf_Data* const wide_indices = extension != 0 && headers_[extension].sh_link == index
                                       ? table(extension, ELF_T_WORD, "symbols").first
                                       : nullptr;
    for (int i = 0; i < count; ++i) {
      GElf_Sym raw;
      Elf32_Word wide_index = 0;
      require_intact(gelf_getsymshndx(data, wide_indices, i, &raw, &wide_index) != nullptr,
                     "symbols");
      Symbol symbol{.name = string_at(headers_[index].sh_link, raw.st_name),
                    .size = raw.st_size,
                    .type = static_cast<uint8_t>(GELF_ST_TYPE(raw.st_info)),
                    .is_global = index == linked_table_ && GELF_ST_BIND(raw.st_info) != STB_LOCAL};
      if (raw.st_shndx == SHN_COMMON || raw.st_shndx == large_common_section) {
        symbol.home = Symbol::Home::common;
      } else if (raw.st_shndx == SHN_ABS) {
        symbol.home = Symbol::Home::absolute;
      } else if (raw.st_shndx != SHN_UNDEF) {
        place_symbol(symbol, raw.st_shndx == SHN_XINDEX ? wide_index : raw.st_shndx, raw.st_value);
      }
      object_.symbols.push_back(symbol);
    }
  }

  void place_symbol(Symbol& symbol, uint32_t index, uint64_t value) {
    require_intact(index != 0 && index < headers_.size(), "symbols");
    Section& section = object_.sections[index];
    const bool is_thumb = object_.architecture.machine == EM_ARM && symbol.type == STT_FUNC;
    if (is_thumb) value &= ~uint64_t{1};
    symbol.home = Symbol::Home::section;
    symbol.location = {index, symbol.type == STT_TLS ? value : value - section.address};
    if (symbol.size == 0 || symbol.type == STT_SECTION || section.use == Use::unloaded) return;
    const uint64_t offset = symbol.location.offset;
    const bool fits = offset <= section.size && symbol.size <= section.size - offset;
    require_intact(fits || section.use == Use::per_thread, "symbols");
    section.sized_symbols.push_back(static_cast<uint32_t>(object_.symbols.size()));
  }

  void add_relocation(std::optional<Location> where, Relocation relocation) {
    require_intact(where && where->offset < object_.sections[where->section].size &&
                       (relocation.symbol == 0 || relocation.symbol < linked_symbols_),
                   "relocations");
    relocation.offset = where->offset;
    object_.sections[where->section].relocations.push_back(relocation);
  }

  void read_relocations(uint32_t index) {
    const GElf_Shdr& header = headers_[index];
    require_intact(header.sh_info < headers_.size() && (object_.is_shared || header.sh_info != 0),
                   "relocations");
    const bool has_addends = header.sh_type == SHT_RELA;
    // Relocations that strayed to another section would hide what their own section refers to.
    const std::string expected_name =
        (has_addends ? ".rela" : ".rel") + std::string(object_.sections[header.sh_info].name);
    require_intact(object_.is_shared || object_.sections[index].name == expected_name,
                   "relocations");
    if (object_.sections[object_.is_shared ? index : header.sh_info].use == Use::unloaded) return;
    require_intact(header.sh_link == linked_table_ && (has_addends || !object_.is_x86_64),
                   "relocations");
    const auto [data, count] = table(index, has_addends ? ELF_T_RELA : ELF_T_REL, "relocations");
    for (int i = 0; i < count; ++i) {
      GElf_Rela entry{};
      if (GElf_Rel plain; !has_addends && gelf_getrel(data, i, &plain) != nullptr) {
        entry = {plain.r_offset, plain.r_info, 0};
      } else {
        require_intact(gelf_getrela(data, i, &entry) != nullptr, "relocations");
      }
      if (entry.r_info == 0) continue;
      add_relocation(object_.is_shared ? object_.location_of(entry.r_offset)
                                       : Location{header.sh_info, entry.r_offset},
                     {.type = static_cast<uint32_t>(GELF_R_TYPE(entry.r_info)),
                      .symbol = static_cast<uint32_t>(GELF_R_SYM(entry.r_info)),
                      .addend = entry.r_addend});
    }
  }

  uint64_t word_at(std::string_view bytes, size_t offset) const {
    require_intact(is_little_endian_ && offset + object_.pointer_size <= bytes.size(),
                   "relocations");
    uint64_t word = 0;
    std::memcpy(&word, &bytes[offset], object_.pointer_size);
    return word;
  }

  // An even word is an address to relocate. An odd one is a bitmap of the words that follow it.
  void read_packed_relocations(uint32_t index) {
    const auto relocate = [&](uint64_t address) {
      const std::optional<Location> where = object_.location_of(address);
      require_intact(where.has_value(), "relocations");
      const uint64_t target = word_at(object_.sections[where->section].bytes, where->offset);
      add_relocation(where, {.type = R_X86_64_RELATIVE, .addend = static_cast<int64_t>(target)});
    };
    const std::string_view bytes = object_.sections[index].bytes;
    const size_t step = object_.pointer_size;
    uint64_t last = 0;
    for (size_t at = 0; at < bytes.size(); at += step) {
      const uint64_t word = word_at(bytes, at);
      if (word % 2 == 0) {
        relocate(last = word);
        continue;
      }
      for (size_t bit = 1; bit < step * 8; ++bit) {
        last += step;
        if ((word >> bit) % 2 == 1) relocate(last);
      }
    }
  }

  void read_dynamic(uint32_t index) {
    const auto [data, count] = table(index, ELF_T_DYN, "dynamic section");
    for (int i = 0; i < count; ++i) {
      GElf_Dyn entry;
      require_intact(gelf_getdyn(data, i, &entry) != nullptr, "dynamic section");
      const uint64_t value = entry.d_un.d_val;
      if (entry.d_tag == DT_NULL) break;
      if (entry.d_tag == DT_INIT || entry.d_tag == DT_FINI) object_.init_and_fini.push_back(value);
      if (entry.d_tag == DT_FLAGS_1 && (value & DF_1_PIE) != 0) throw Error(not_a_library);
    }
  }

  static constexpr const char* not_a_library = "is a whole program or a dump of one";

  ElfObject& object_;
  std::string_view image_;
  ElfHandle elf_;
  bool is_little_endian_ = false;
  uint64_t headers_offset_ = 0;
  std::vector<GElf_Shdr> headers_;
  uint32_t linked_table_ = 0;
  size_t linked_symbols_ = 0;
};

}  // namespace

ElfObject ElfObject::parse(std::string image) {
  auto owned = std::make_unique<std::string>(std::move(image));
  ElfObject object;
  Parser(object, *owned).parse();
  object.image = std::move(owned);
  return object;
}

}  // namespace lockstep
