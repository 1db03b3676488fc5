#include <elf.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "object/walk.h"

namespace lockstep {
namespace {

using Kind = Instruction::Kind;

bool is_padding(const Section& section, const Piece& piece) {
  const std::string_view code = section.bytes.substr(0, piece.end);
  for (uint64_t at = piece.start.offset; code.find_first_not_of('\0', at) != std::string::npos;) {
    const std::optional<Instruction> instruction = decode_instruction(code, at);
    if (!instruction || instruction->kind != Kind::padding) return false;
    at = instruction->end;
  }
  return true;
}

// Compilers end a function with a call only if it does not return.
bool runs_off_the_end(const std::vector<Instruction>& instructions) {
  for (const Instruction& last : instructions | std::views::reverse) {
    if (last.kind == Kind::padding) continue;
    return last.kind != Kind::jump && last.kind != Kind::stop && last.kind != Kind::call;
  }
  return true;
}

// The distance from a relocation's symbol to the address that an instruction means.
int64_t addend_in(const Instruction& instruction, const Relocation& relocation) {
  switch (relocation.type) {
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX: return 0;
    default:
      if (instruction.relative_field != relocation.offset) return relocation.addend;
      return static_cast<int64_t>(relocation.addend + (instruction.end - relocation.offset));
  }
}

bool is_absolute(const Relocation& relocation) {
  return relocation.type == R_X86_64_64 || relocation.type == R_X86_64_32 ||
         relocation.type == R_X86_64_32S || relocation.type == R_X86_64_RELATIVE;
}

// -mcmodel=large finds the GOT by adding a wide constant to the address of an instruction.
bool computes_got(const ElfObject& object, const Piece& piece,
                  const std::vector<Instruction>& instructions) {
  const uint64_t base = object.sections[piece.start.section].address;
  for (const Instruction& anchor : instructions) {
    const bool is_own = anchor.target >= piece.start.offset && anchor.target < piece.end;
    if (anchor.kind != Kind::address_of || !anchor.relative_field || !is_own) continue;
    for (const Instruction& each : instructions) {
      if (each.wide_constant == 0) continue;
      const auto sum = object.location_of(base + anchor.target + each.wide_constant);
      if (sum && object.sections[sum->section].use == Section::Use::got) return true;
    }
  }
  return false;
}

}  // namespace

// Any code of an object may lead to its code that has no name. In a linked object it may also lead
// to any constant, since a folded address can lie in another section.
void Walk::reach_doubtful_parts(uint32_t member) {
  if (std::exchange(state(member).any_code_reached, true)) return;
  if (objects_.elf(member).is_shared) reach_all_constants(member);
  for (const Piece& piece : state(member).code.pieces()) {
    const Section& section = objects_.elf(member).sections[piece.start.section];
    if (piece.kind == Piece::Kind::unnamed && !is_padding(section, piece)) {
      reach_piece(member, piece);
    }
  }
}

void Walk::scan_piece(uint32_t member, const Piece& piece) {
  functions_ += piece.functions;
  reach_doubtful_parts(member);
  for (const Location fragment : piece.fragments) reach_code({member, fragment});
  const ElfObject& object = objects_.elf(member);
  if (object.is_x86_64) {
    scan_instructions(member, piece);
    return;
  }
  for (const Relocation& relocation : object.sections[piece.start.section].relocations) {
    follow({member, {piece.start.section, relocation.offset}}, relocation, relocation.addend,
           Access::take);
  }
}

void Walk::scan_instructions(uint32_t member, const Piece& piece) {
  const ElfObject& object = objects_.elf(member);
  const uint32_t index = piece.start.section;
  const Section& section = object.sections[index];
  std::vector<bool>& starts = state(member).instruction_starts[index];
  starts.resize(section.size);

  const std::vector<Instruction> instructions =
      decode_function(section.bytes, piece.start.offset, piece.end);
  for (const Instruction& instruction : instructions) {
    const Spot at{member, {index, instruction.offset}};
    starts[instruction.offset] = true;
    if (instruction.hazard != Hazard::none) findings_.blame(at, about_instruction(instruction));
    scan_operands(at, instruction);
  }
  const uint64_t decoded = instructions.empty() ? piece.start.offset : instructions.back().end;
  if (decoded != piece.end) {
    findings_.blame({member, {index, decoded}},
                    about_opaque_code("holds bytes that do not decode as instructions"));
    std::fill(starts.begin() + static_cast<ptrdiff_t>(decoded),
              starts.begin() + static_cast<ptrdiff_t>(piece.end), true);
  } else if (runs_off_the_end(instructions)) {
    reach_code({member, {index, piece.end}});
  }
  if (object.is_shared && computes_got(object, piece, instructions)) {
    findings_.blame({member, piece.start}, about_code_model());
  }
}

void Walk::scan_operands(const Spot& at, const Instruction& instruction) {
  const ElfObject& object = objects_.elf(at.member);
  const Section& section = object.sections[at.location.section];
  bool is_resolved = instruction.relative_field.has_value();
  for (auto relocation = section.relocations_from(instruction.offset);
       relocation != section.relocations.end() && relocation->offset < instruction.end;
       ++relocation) {
    if (instruction.relative_field == relocation->offset) is_resolved = false;
    follow(at, *relocation, addend_in(instruction, *relocation),
           instruction.enters_target ? Access::enter : Access::take);
  }
  if (!is_resolved) return;
  const Access access = instruction.enters_target              ? Access::enter
                        : instruction.kind == Kind::address_of ? Access::take
                                                               : Access::load;
  if (object.is_shared) {
    follow_address(at, section.address + instruction.target, access);
  } else if (instruction.target <= section.size) {
    reach(at, {at.member, {at.location.section, instruction.target}}, access);
  } else {
    findings_.blame(at, about_opaque_code("uses an address outside its section"));
  }
}

void Walk::scan_constants(uint32_t member, uint32_t section) {
  const ElfObject& object = objects_.elf(member);
  for (const Relocation& relocation : object.sections[section].relocations) {
    if (state(member).code.is_jump_entry(relocation)) continue;
    const Spot at{member, {section, relocation.offset}};
    if (!object.is_x86_64 || relocation.symbol == 0 || is_absolute(relocation)) {
      follow(at, relocation, relocation.addend, Access::take);
      continue;
    }
    // A difference of two addresses, of which the addend hides the first.
    const Symbol& symbol = object.symbols[relocation.symbol];
    const uint32_t home = symbol.location.section;
    if (symbol.type == STT_SECTION && object.sections[home].use == Section::Use::code) {
      reach_all_code(member, home);
    } else {
      follow(at, relocation, 0, Access::take);
    }
  }
}

// Otherwise the bytes that run are not the instructions that were judged.
void Walk::check_entrances() {
  for (const auto& [from, to] : entrances_) {
    const std::vector<bool>& starts = state(to.member).instruction_starts[to.location.section];
    if (to.location.offset < starts.size() && !starts[to.location.offset]) {
      findings_.blame(from, about_opaque_code("leads into the middle of an instruction"));
    }
  }
}

}  // namespace lockstep
