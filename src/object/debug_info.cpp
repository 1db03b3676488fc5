#include "object/debug_info.h"

#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <mutex>
#include <span>

#include "object/source_map.h"
#include "object/type_names.h"
#include "object/x86.h"

namespace lockstep {
namespace {

#ifdef __x86_64__
constexpr bool runs_x86_64 = true;
#else
constexpr bool runs_x86_64 = false;
#endif

struct LoadedObject {
  std::string path;
  uintptr_t bias = 0;  // What loading added to the addresses in the file.
  std::vector<Elf64_Phdr> segments;

  uint64_t in_file(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - bias;
  }

  const Elf64_Phdr* segment_holding(uint64_t address, uint32_t flags) const {
    const auto found = std::ranges::find_if(segments, [&](const Elf64_Phdr& segment) {
      return segment.p_type == PT_LOAD && (segment.p_flags & flags) == flags &&
             address - segment.p_vaddr < segment.p_memsz;
    });
    return found == segments.end() ? nullptr : &*found;
  }

  bool holds(uint64_t address, uint32_t flags = 0) const {
    return segment_holding(address, flags) != nullptr;
  }
};

LoadedObject object_holding(const void* address) {
  struct Search {
    const void* address;
    LoadedObject found;
  } search{address, {}};
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* data) {
        Search& search = *static_cast<Search*>(data);
        const std::span segments(info->dlpi_phdr, info->dlpi_phnum);
        LoadedObject object{*info->dlpi_name == '\0' ? "/proc/self/exe" : info->dlpi_name,
                            info->dlpi_addr,
                            {segments.begin(), segments.end()}};
        if (!object.holds(object.in_file(search.address))) return 0;
        search.found = std::move(object);
        return 1;
      },
      &search);
  return search.found;
}

// How far the code of a function has been decoded.
struct Cursor {
  uint64_t code_start = 0;
  uint64_t address = 0;
};

}  // namespace

// The file is mapped at once, since it may be gone later. Each index waits for its first use.
struct DebugInfo::Reader {
  explicit Reader(const void* address)
      : object(object_holding(address)), file(DwarfFile::open_linked(object.path)) {}

  const DwarfIndex& index() {
    if (!lazy_index) lazy_index.emplace(file.units());
    return *lazy_index;
  }

  TypeReader& types() {
    if (!lazy_types) lazy_types.emplace(index());
    return *lazy_types;
  }

  SourceMap& sources() {
    if (!lazy_sources) lazy_sources.emplace(file.units());
    return *lazy_sources;
  }

  // The unit that defines a function or a variable.
  std::optional<Die> unit_of(const void* pointer) {
    const uint64_t address = object.in_file(pointer);
    if (pointer == nullptr || !object.holds(address)) return {};
    if (auto unit = sources().unit_at(address)) return unit;
    const std::vector<Die> variables = index().variables_at(address);
    if (variables.empty()) return {};
    return variables.front().unit();
  }

  // The rows of an inline function's discarded copy can point into the copy that was kept, whose
  // instructions may differ, and a breakpoint inside an instruction would change it. Statements
  // must come in order. The file is read, since memory may hold breakpoints already.
  bool starts_instruction(const Statement& statement, Cursor& cursor) const {
    const Elf64_Phdr* const segment = object.segment_holding(statement.address, PF_X);
    GElf_Addr bias = 0;
    size_t size = 0;
    const char* const image = elf_rawfile(dwfl_module_getelf(file.module(), &bias), &size);
    if (segment == nullptr || image == nullptr || segment->p_offset > size) return false;
    if (!runs_x86_64) return true;
    const std::string_view code = std::string_view(image, size).substr(segment->p_offset);
    if (cursor.code_start != statement.code_start) {
      cursor = {statement.code_start, statement.code_start};
    }
    while (cursor.address < statement.address) {
      const auto instruction = decode_instruction(code, cursor.address - segment->p_vaddr);
      if (!instruction) return false;
      cursor.address = segment->p_vaddr + instruction->end;
    }
    return cursor.address == statement.address;
  }

  std::mutex mutex;  // libdw is not thread-safe.
  LoadedObject object;
  DwarfFile file;
  std::optional<DwarfIndex> lazy_index;
  std::optional<TypeReader> lazy_types;
  std::optional<SourceMap> lazy_sources;
};

DebugInfo::DebugInfo(const void* address) : reader_(std::make_unique<Reader>(address)) {}

DebugInfo::~DebugInfo() = default;

TypeRef DebugInfo::type_of(const lockstep_type& type, const void* owner) const {
  if (type.anchor == nullptr && type.name == nullptr) return nullptr;
  Reader& reader = *reader_;
  const std::scoped_lock lock(reader.mutex);
  if (type.anchor != nullptr) {
    return find_anchored_type(reader.object.in_file(type.anchor), type.size, reader.index(),
                              reader.types());
  }
  return find_spelled_type(type.name, type.size, reader.unit_of(owner), reader.index(),
                           reader.types());
}

std::string DebugInfo::describe_code(const void* address) const {
  Reader& reader = *reader_;
  const std::scoped_lock lock(reader.mutex);
  const uint64_t in_file = reader.object.in_file(address);
  if (!reader.object.holds(in_file, PF_X)) return "";
  auto [function, mangled, place] = reader.sources().place_of(in_file);
  if (function.empty()) {
    GElf_Off offset = 0;
    GElf_Sym symbol;
    const char* const name = dwfl_module_addrinfo(reader.file.module(), in_file, &offset, &symbol,
                                                  nullptr, nullptr, nullptr);
    if (name != nullptr && offset < symbol.st_size) function = demangled(name);
  }
  if (function.empty()) return place;
  return fmt::format("`{}`{}{}", function, place.empty() ? "" : " at ", place);
}

std::vector<LineStart> DebugInfo::line_starts(const std::vector<const void*>& functions,
                                              const void* left_out) const {
  Reader& reader = *reader_;
  const std::scoped_lock lock(reader.mutex);
  const auto identity_of = [&](const void* address) {
    const std::optional<Die> unit = reader.unit_of(address);
    return unit ? unit->identity() : nullptr;
  };
  const void* skipped = identity_of(left_out);
  if (std::ranges::find(functions, skipped, identity_of) != functions.end()) skipped = nullptr;

  std::vector<LineStart> starts;
  for (const Die& unit : reader.file.units()) {
    if (unit.identity() == skipped) continue;
    Cursor cursor;
    for (Statement& statement : reader.sources().statements(unit)) {
      if (!reader.starts_instruction(statement, cursor)) continue;
      const auto* address = reinterpret_cast<const void*>(statement.address + reader.object.bias);
      starts.push_back({address, std::move(statement.source)});
    }
  }
  const auto key = [](const LineStart& start) { return std::tie(start.address, start.source); };
  std::ranges::sort(starts, {}, key);
  starts.erase(std::ranges::unique(starts, {}, key).begin(), starts.end());
  return starts;
}

}  // namespace lockstep
