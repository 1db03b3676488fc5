#include "object/code_map.h"

#include <elf.h>

#include <algorithm>
#include <unordered_map>

namespace lockstep {
namespace {

using Use = Section::Use;

// The function that a fragment was split from, or "" if the symbol is no fragment.
std::string_view parent_of(std::string_view symbol) {
  for (const char* mark : {".cold", ".eh", ".__part."}) {
    const size_t at = symbol.find(mark);
    if (at != std::string_view::npos) return symbol.substr(0, at);
  }
  return {};
}

}  // namespace

CodeMap::CodeMap(const ElfObject& object, std::span<const Extent> runtime) : object_(object) {
  for (uint32_t index = 0; index < object.sections.size(); ++index) {
    const Section& section = object.sections[index];
    if (section.use != Use::code || section.size == 0) continue;
    if (object.is_x86_64) {
      divide(index, runtime);
    } else {
      pieces_.push_back({.start = {index, 0},
                         .end = section.size,
                         .functions = static_cast<uint32_t>(section.sized_symbols.size())});
    }
  }
  if (!object.is_x86_64) return;
  attach_fragments();
  if (!object.is_shared) find_jump_tables();
}

void CodeMap::divide(uint32_t section, std::span<const Extent> runtime) {
  std::vector<Piece> known;
  for (const uint32_t index : object_.sections[section].sized_symbols) {
    const Symbol& symbol = object_.symbols[index];
    known.push_back(
        {symbol.location, symbol.location.offset + symbol.size,
         parent_of(symbol.name).empty() ? Piece::Kind::function : Piece::Kind::fragment});
  }
  for (const auto& [start, size] : runtime) {
    if (start.section == section) {
      known.push_back({start, start.offset + size, Piece::Kind::runtime});
    }
  }
  std::ranges::sort(known, {},
                    [](const Piece& piece) { return std::pair(piece.start, piece.kind); });

  uint64_t end = 0;
  const auto fill_up_to = [&](uint64_t offset) {
    if (offset > end) pieces_.push_back({{section, end}, offset, Piece::Kind::unnamed});
  };
  for (Piece& piece : known) {
    if (piece.start.offset < end) {  // Aliases and functions within functions make one piece.
      end = pieces_.back().end = std::max(end, piece.end);
      pieces_.back().kind = std::min(pieces_.back().kind, piece.kind);
      continue;
    }
    fill_up_to(piece.start.offset);
    end = piece.end;
    piece.functions = piece.kind == Piece::Kind::function ? 1 : 0;
    pieces_.push_back(std::move(piece));
  }
  fill_up_to(object_.sections[section].size);
}

void CodeMap::attach_fragments() {
  const auto piece_of = [&](const Symbol& symbol) {
    const bool in_section = symbol.home == Symbol::Home::section && symbol.size != 0;
    const Piece* const piece = in_section ? piece_at(symbol.location) : nullptr;
    return piece == nullptr ? nullptr : &pieces_[piece - pieces_.data()];
  };
  std::unordered_multimap<std::string_view, Piece*> by_parent;
  for (const Symbol& symbol : object_.symbols) {
    Piece* const piece = piece_of(symbol);
    if (piece == nullptr || piece->kind != Piece::Kind::fragment) continue;
    by_parent.emplace(parent_of(symbol.name), piece);
  }
  // A fragment is as doubtful as code with no name, until its function turns up.
  for (const auto& [parent, fragment] : by_parent) fragment->kind = Piece::Kind::unnamed;
  for (const Symbol& symbol : object_.symbols) {
    for (auto [at, end] = by_parent.equal_range(symbol.name); at != end; ++at) {
      Piece* const function = piece_of(symbol);
      if (function == nullptr) break;
      function->fragments.push_back(at->second->start);
      at->second->kind = Piece::Kind::fragment;
    }
  }
}

// A jump table is a run of pointers to code, in constant data with no name, that starts at an
// address that code refers to and ends before the next such address.
void CodeMap::find_jump_tables() {
  std::vector<Location> starts;
  for (const Section& section : object_.sections) {
    if (section.use != Use::code) continue;
    for (const Relocation& relocation : section.relocations) {
      std::optional<Location> target = object_.target_of(relocation);
      if (!target || object_.sections[target->section].use != Use::constant) continue;
      if (relocation.type == R_X86_64_PC32) target->offset += sizeof(int32_t);
      starts.push_back(*target);
    }
  }
  std::ranges::sort(starts);
  starts.erase(std::ranges::unique(starts).begin(), starts.end());
  for (size_t i = 0; i < starts.size(); ++i) {
    const bool is_last = i + 1 == starts.size() || starts[i + 1].section != starts[i].section;
    read_jump_table(starts[i], is_last ? UINT64_MAX : starts[i + 1].offset);
  }
}

void CodeMap::read_jump_table(Location table, uint64_t limit) {
  const Section& section = object_.sections[table.section];
  for (uint64_t at = table.offset; at < limit;) {
    const Relocation* const entry = section.relocation_at(at);
    if (entry == nullptr || object_.symbol_covering({table.section, at}) != nullptr) return;
    const bool is_relative = entry->type == R_X86_64_PC32 || entry->type == R_X86_64_PC64;
    std::optional<Location> target = object_.target_of(*entry);
    if (!target || (!is_relative && entry->type != R_X86_64_64)) return;
    if (object_.sections[target->section].use != Use::code) return;
    if (is_relative) target->offset -= at - table.offset;  // It counts from the table's start.
    // A pointer to a whole function may be in an array, which code can index from any address.
    const Piece* const piece = piece_at(*target);
    const bool is_function = piece != nullptr && piece->kind != Piece::Kind::fragment &&
                             (piece->start == *target || piece->kind == Piece::Kind::unnamed);
    if (is_relative || !is_function) jump_entries_.insert(entry);
    jump_tables_[table].push_back(*target);
    at += entry->type == R_X86_64_PC32 ? sizeof(int32_t) : sizeof(uint64_t);
  }
}

std::span<const Piece> CodeMap::pieces_in(uint32_t section) const {
  return std::ranges::equal_range(pieces_, section, {},
                                  [](const Piece& piece) { return piece.start.section; });
}

const Piece* CodeMap::piece_at(Location location) const {
  const auto after = std::ranges::upper_bound(pieces_, location, {}, &Piece::start);
  if (after == pieces_.begin()) return nullptr;
  const Piece& piece = *std::prev(after);
  return piece.start.section == location.section && location.offset < piece.end ? &piece : nullptr;
}

std::span<const Location> CodeMap::jump_targets(Location table) const {
  const auto found = jump_tables_.find(table);
  if (found == jump_tables_.end()) return {};
  return found->second;
}

}  // namespace lockstep
