#include "object/walk.h"

#include <elf.h>

#include <utility>

#include "object/imports.h"

namespace lockstep {
namespace {

using Use = Section::Use;

bool is_variable(const Section& section) {
  return section.use == Use::writable || section.use == Use::per_thread;
}

bool is_thread_slot(const Relocation& slot) {
  return slot.type == R_X86_64_DTPMOD64 || slot.type == R_X86_64_DTPOFF64 ||
         slot.type == R_X86_64_TPOFF64 || slot.type == R_X86_64_TLSDESC;
}

// Only a damaged file has a slot that leads back to the slots.
bool is_circular(const ElfObject& object, const Relocation& slot) {
  const std::optional<Location> target = object.target_of(slot);
  const Use use = target ? object.sections[target->section].use : Use::unloaded;
  return use == Use::got || use == Use::plt;
}

}  // namespace

Walk::MemberState::MemberState(const ElfObject& object)
    : startup(find_startup(object)),
      code(object, startup.runtime),
      reached_pieces(code.pieces().size()),
      reached_sections(object.sections.size()),
      instruction_starts(object.sections.size()) {}

Walk::Walk(const ObjectSet& objects, Findings& findings)
    : objects_(objects),
      findings_(findings),
      is_hosted_(objects.is_hosted()),
      states_(objects.members().size()) {}

Walk::MemberState& Walk::state(uint32_t member) {
  if (!states_[member]) states_[member] = std::make_unique<MemberState>(objects_.elf(member));
  return *states_[member];
}

void Walk::add_root(const Definition& definition) {
  follow_definition({definition.member, {}}, definition, 0, Access::take);
}

void Walk::add_whole_member(uint32_t member) {
  const ElfObject& object = objects_.elf(member);
  for (const Piece& piece : state(member).code.pieces()) {
    // Unnamed pieces come below, without the padding that would lead on into the runtime's code.
    if (piece.kind != Piece::Kind::runtime && piece.kind != Piece::Kind::unnamed) {
      reach_piece(member, piece);
    }
  }
  reach_doubtful_parts(member);
  reach_all_constants(member);
  for (const Symbol& symbol : object.symbols) {
    if (symbol.type != STT_FUNC || symbol.home != Symbol::Home::section) continue;
    const Use use = object.sections[symbol.location.section].use;
    if (use == Use::code && symbol.is_global) add_root({member, &symbol});
    if (use == Use::constant || use == Use::unloaded) {
      findings_.blame_object(member, about_opaque_code("has a function outside its code sections"));
    }
  }
}

void Walk::add_load_hooks(uint32_t member) {
  const std::vector<Section>& sections = objects_.elf(member).sections;
  for (uint32_t section = 0; section < sections.size(); ++section) {
    if (sections[section].use == Use::load_hooks) reach_constants(member, section);
  }
}

void Walk::run() {
  while (!pending_code_.empty() || !pending_constants_.empty()) {
    for (const auto& [member, piece] : std::exchange(pending_code_, {})) scan_piece(member, *piece);
    for (const auto& [member, section] : std::exchange(pending_constants_, {})) {
      scan_constants(member, section);
    }
  }
  check_entrances();
}

// `addend` is the distance from the symbol to the address meant.
void Walk::follow(const Spot& from, const Relocation& relocation, int64_t addend, Access access) {
  const ElfObject& object = objects_.elf(from.member);
  if (relocation.symbol == 0) {
    if (object.is_shared) {
      follow_address(from, static_cast<uint64_t>(addend), access);
    } else if (access == Access::enter) {
      findings_.blame(from, about_opaque_code("jumps to a fixed address"));
    }
    return;
  }
  const Symbol& symbol = object.symbols[relocation.symbol];
  if (symbol.is_global || symbol.home == Symbol::Home::undefined) {
    follow_name(from, symbol.name, addend, access);
  } else {
    follow_definition(from, {from.member, &symbol}, addend, access);
  }
}

void Walk::follow_name(const Spot& from, std::string_view name, int64_t addend, Access access) {
  const std::vector<Definition>& definitions = objects_.definitions(name);
  if (definitions.empty()) {
    const Symbol* const user = objects_.elf(from.member).symbol_covering(from.location);
    if (is_hosted_) {
      imports.emplace(name);
    } else if (!is_harmless_import(name, user != nullptr ? user->name : "")) {
      findings_.blame(from, about_import(name, objects_.is_whole()));
    }
    return;
  }
  // An inline function has a copy in each object that uses it. Visiting them all for each use would
  // take quadratic time.
  const std::tuple<const void*, int64_t, Access> key(&definitions, addend, access);
  if (definitions.size() > 1 && followed_names_.contains(key)) return;
  for (const Definition& definition : definitions) {
    if (!follow_definition(from, definition, addend, access)) return;
  }
  if (definitions.size() > 1) followed_names_.insert(key);
}

// False if the symbol is a variable, whose use has then been reported.
bool Walk::follow_definition(const Spot& from, const Definition& to, int64_t addend,
                             Access access) {
  const Symbol& symbol = *to.symbol;
  if (symbol.home == Symbol::Home::absolute) {
    if (access == Access::enter) {
      findings_.blame(from, about_opaque_code("jumps to a fixed address"));
    }
    return true;
  }
  const Section* const section = symbol.home == Symbol::Home::section
                                     ? &objects_.elf(to.member).sections[symbol.location.section]
                                     : nullptr;
  const bool is_named = symbol.type != STT_SECTION;
  if (is_hosted_ && (section == nullptr || section->use == Use::writable)) {
    if (section != nullptr) reach_constants(to.member, symbol.location.section);
    return true;
  }
  if (section == nullptr || (is_named && is_variable(*section))) {
    blame_variable(from, &symbol, section);
    return false;
  }
  if (section->use == Use::got || section->use == Use::plt) {
    findings_.blame(from, about_code_model());
    return true;
  }
  if (is_named && addend != 0 && section->use == Use::code) {
    reach_code({to.member, symbol.location});
  }
  const Location target{symbol.location.section,
                        symbol.location.offset + static_cast<uint64_t>(addend)};
  reach(from, {to.member, target}, access);
  return true;
}

void Walk::follow_address(const Spot& from, uint64_t address, Access access) {
  const ElfObject& object = objects_.elf(from.member);
  if (const std::optional<Location> location = object.location_of(address)) {
    reach(from, {from.member, *location}, access);
  } else if (access != Access::take) {
    findings_.blame(from, about_opaque_code("uses an address outside every section"));
  }
}

void Walk::follow_slot(const Spot& from, Location slot, Access access) {
  const ElfObject& object = objects_.elf(from.member);
  const Relocation* const relocation = object.sections[slot.section].relocation_at(slot.offset);
  if (relocation != nullptr && is_thread_slot(*relocation)) {
    findings_.blame(from, about_thread_storage());
  } else if (relocation == nullptr || access == Access::take || is_circular(object, *relocation)) {
    findings_.blame(from, about_code_model());
  } else {
    follow(from, *relocation, relocation->addend, access == Access::enter ? access : Access::take);
  }
}

void Walk::reach(const Spot& from, const Spot& to, Access access) {
  const ElfObject& object = objects_.elf(to.member);
  const Section& section = object.sections[to.location.section];
  switch (section.use) {
    case Use::code:
      reach_code(to);
      if (object.is_x86_64 && access != Access::load) entrances_.push_back({from, to});
      return;
    case Use::writable:
    case Use::per_thread:
      blame_variable(from, object.symbol_covering(to.location), &section);
      return;
    case Use::plt:
      if (const auto slot = slot_of_stub(object, to.location)) {
        follow_slot(from, *slot, Access::enter);
        return;
      }
      break;
    case Use::got:
      if (access == Access::enter) break;
      follow_slot(from, to.location, access);
      return;
    case Use::constant:
    case Use::load_hooks:
    case Use::bookkeeping:
      if (access == Access::enter) break;
      if (section.use == Use::constant) reach_constants(to.member, to.location.section);
      for (const Location target : state(to.member).code.jump_targets(to.location)) {
        reach_code({to.member, target});
      }
      return;
    case Use::unloaded: break;
  }
  findings_.blame(from, about_opaque_code("leads into a section that holds no code to follow"));
}

void Walk::reach_code(const Spot& to) {
  const CodeMap& code = state(to.member).code;
  const ElfObject& object = objects_.elf(to.member);
  if (const Piece* const piece = code.piece_at(to.location)) {
    reach_piece(to.member, *piece);
    return;
  }
  // The very end is where compilers put the label of a case that cannot happen.
  if (object.is_x86_64 && to.location.offset == object.sections[to.location.section].size) return;
  reach_all_code(to.member, to.location.section);
}

void Walk::reach_all_code(uint32_t member, uint32_t section) {
  if (state(member).reached_sections[section]) return;
  state(member).reached_sections[section] = true;
  for (const Piece& piece : state(member).code.pieces_in(section)) reach_piece(member, piece);
}

void Walk::reach_piece(uint32_t member, const Piece& piece) {
  MemberState& object = state(member);
  auto reached = object.reached_pieces[&piece - object.code.pieces().data()];
  if (reached) return;
  reached = true;
  pending_code_.emplace_back(member, &piece);
}

void Walk::reach_constants(uint32_t member, uint32_t section) {
  if (state(member).reached_sections[section]) return;
  state(member).reached_sections[section] = true;
  pending_constants_.emplace_back(member, section);
}

void Walk::reach_all_constants(uint32_t member) {
  const std::vector<Section>& sections = objects_.elf(member).sections;
  for (uint32_t section = 0; section < sections.size(); ++section) {
    if (sections[section].use == Use::constant) reach_constants(member, section);
  }
}

void Walk::blame_variable(const Spot& from, const Symbol* variable, const Section* section) {
  if (variable != nullptr) blamed_names_.insert(variable->name);
  blamed_sections_.insert(section);
  findings_.blame(from, about_variable("uses", variable, section));
}

}  // namespace lockstep
