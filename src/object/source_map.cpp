#include "object/source_map.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <ranges>

namespace lockstep {
namespace {

namespace fs = std::filesystem;

struct SourceFile {
  std::string name;  // Relative to the compilation folder, if it lies there or was named so.
  bool is_users = false;
};

bool belongs_to_user(const fs::path& path) {
  const std::string text = path.string();
  const bool is_system = (text.starts_with("/usr/") && text.find("/src/") == std::string::npos) ||
                         text.find("/include/c++/") != std::string::npos;
  const bool is_lockstep = path.parent_path().string().ends_with("include/lockstep");
  return !is_system && !is_lockstep && !path.filename().string().starts_with('<');
}

SourceFile source_file(const Die& unit, const char* name) {
  if (name == nullptr) return {};
  const char* const folder_name = unit.text(DW_AT_comp_dir);
  const fs::path folder = folder_name == nullptr ? "" : folder_name;
  const fs::path given = fs::path(name).lexically_normal();
  const fs::path full = (folder / given).lexically_normal();
  const fs::path relative = full.lexically_relative(folder);
  const bool inside = given.is_absolute() && !relative.empty() && *relative.begin() != "..";
  return {(inside ? relative : given).string(), belongs_to_user(full)};
}

uint32_t line_of(Dwarf_Line* row) {
  int line = 0;
  dwarf_lineno(row, &line);
  return static_cast<uint32_t>(line);
}

std::string place_text(const SourceFile& file, uint64_t line) {
  return line == 0 || file.name.empty() ? file.name : fmt::format("{}:{}", file.name, line);
}

const char* file_named_by(const Die& die, unsigned attribute) {
  Dwarf_Files* files = nullptr;
  const std::optional<uint64_t> index = die.number(attribute);
  if (!index || dwarf_getsrcfiles(die.unit().raw(), &files, nullptr) != 0) return nullptr;
  return dwarf_filesrc(files, *index, nullptr, nullptr);
}

// Appends the calls inlined at `address`, outermost first.
void add_inlined_calls(const Die& scope, uint64_t address, std::vector<Die>& calls) {
  for (const Die& child : scope.children()) {
    const bool is_call = child.tag() == DW_TAG_inlined_subroutine;
    if (!is_call && child.tag() != DW_TAG_lexical_block) continue;
    if (dwarf_haspc(child.raw(), address) != 1) continue;
    if (is_call) calls.push_back(child);
    add_inlined_calls(child, address, calls);
    return;
  }
}

}  // namespace

std::string place_of_declaration(const Die& die) {
  return place_text(source_file(die.unit(), file_named_by(die, DW_AT_decl_file)),
                    die.number(DW_AT_decl_line).value_or(0));
}

void SourceMap::Coverage::add(const Die& owner) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(owner.raw(), at, &base, &start, &end)) > 0;) {
    if (start == 0) {
      discarded_end = std::max(discarded_end, end);
    } else if (start < end) {
      stretches.emplace(start, Stretch{end, owner});
    }
  }
}

void SourceMap::Coverage::add_functions(const Die& scope) {
  for (const Die& die : scope.children()) {
    switch (die.tag()) {
      case DW_TAG_subprogram:
        add(die);
        [[fallthrough]];  // gcc puts the code of lambdas and local classes inside their function.
      case DW_TAG_lexical_block:
      case DW_TAG_namespace:
      case DW_TAG_structure_type:
      case DW_TAG_class_type:
      case DW_TAG_union_type: add_functions(die); break;
      default: break;
    }
  }
}

auto SourceMap::Coverage::find(uint64_t address) const
    -> const std::pair<const uint64_t, Stretch>* {
  const auto after = stretches.upper_bound(address);
  if (after == stretches.begin()) return nullptr;
  const auto& stretch = *std::prev(after);
  return address < stretch.second.end ? &stretch : nullptr;
}

const SourceMap::Coverage& SourceMap::code_of(const Die& unit) {
  const auto [entry, is_new] = code_.try_emplace(unit.identity());
  if (is_new) entry->second.add_functions(unit);
  return entry->second;
}

// clang writes no .debug_aranges, on which libdw's own look-up depends.
std::optional<Die> SourceMap::unit_at(uint64_t address) {
  if (!unit_code_) {
    unit_code_.emplace(Coverage{});
    for (const Die& unit : units_) unit_code_->add(unit);
  }
  const auto* const stretch = unit_code_->find(address);
  if (stretch == nullptr) return {};
  return stretch->second.owner;
}

CodePlace SourceMap::place_of(uint64_t address) {
  const std::optional<Die> unit = unit_at(address);
  if (!unit) return {};
  std::vector<Die> calls;
  if (const auto* stretch = code_of(*unit).find(address)) {
    calls.push_back(stretch->second.owner);
    add_inlined_calls(stretch->second.owner, address, calls);
  }
  Dwarf_Line* const row = dwarf_getsrc_die(unit->raw(), address);
  SourceFile file = source_file(*unit, dwarf_linesrc(row, nullptr, nullptr));
  uint64_t line = line_of(row);
  while (!file.is_users && calls.size() > 1) {
    file = source_file(*unit, file_named_by(calls.back(), DW_AT_call_file));
    line = calls.back().number(DW_AT_call_line).value_or(0);
    calls.pop_back();
  }
  if (calls.empty()) return {.place = place_text(file, line)};
  const char* const symbol = calls.back().text(DW_AT_linkage_name);
  return {std::string(calls.back().name()), symbol == nullptr ? "" : symbol,
          place_text(file, line)};
}

std::vector<Statement> SourceMap::statements(const Die& unit) {
  Dwarf_Lines* rows = nullptr;
  size_t count = 0;
  if (dwarf_getsrclines(unit.raw(), &rows, &count) != 0) return {};
  const Coverage& code = code_of(unit);
  std::unordered_map<const char*, SourceFile> files;
  std::vector<Statement> found;
  for (size_t i = 0; i < count; ++i) {
    Dwarf_Line* const row = dwarf_onesrcline(rows, i);
    Dwarf_Addr address = 0;
    bool begins_statement = false;
    bool ends_sequence = false;
    dwarf_lineaddr(row, &address);
    dwarf_linebeginstatement(row, &begins_statement);
    dwarf_lineendsequence(row, &ends_sequence);
    // libdw sorts all rows by address, so those of discarded code cannot be told from the others.
    if (!begins_statement || ends_sequence || address < code.discarded_end) continue;
    const auto* const stretch = code.find(address);
    if (stretch == nullptr || line_of(row) == 0) continue;
    const char* const name = dwarf_linesrc(row, nullptr, nullptr);
    const auto [file, is_new] = files.try_emplace(name);
    if (is_new) file->second = source_file(unit, name);
    if (!file->second.is_users) continue;
    found.push_back({address, stretch->first, {file->second.name, line_of(row)}});
  }
  return found;
}

}  // namespace lockstep
