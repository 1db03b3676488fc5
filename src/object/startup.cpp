#include "object/startup.h"

#include <algorithm>
#include <set>

#include "object/imports.h"
#include "object/x86.h"

namespace lockstep {
namespace {

using Kind = Instruction::Kind;
using Use = Section::Use;

// The longest routine of crtbeginS.o has about 25.
constexpr size_t most_runtime_instructions = 48;

std::optional<Location> target_of(const ElfObject& object, uint32_t section,
                                  const Instruction& instruction) {
  return object.location_of(object.sections[section].address + instruction.target);
}

// The runtime's routines have no names in a stripped object, and a name would prove nothing. So
// they are known by what they do: a few instructions, none a hazard, that import the runtime's own
// hooks and nothing else. Whatever they write is in data that no pure code reads.
class RuntimeRoutine {
 public:
  RuntimeRoutine(const ElfObject& object, Location entry) : object_(object), pending_{entry} {
    while (plausible_ && !pending_.empty()) {
      const Location at = pending_.back();
      pending_.pop_back();
      if (seen_.insert(at).second) plausible_ = step(at);
    }
  }

  bool calls_runtime_hooks() const { return plausible_ && imports_; }
  bool does_nothing() const { return plausible_ && !refers_; }
  const std::vector<Extent>& instructions() const { return instructions_; }

 private:
  bool step(Location at) {
    const Section& section = object_.sections[at.section];
    if (section.use != Use::code || seen_.size() > most_runtime_instructions) return false;
    const std::optional<Instruction> instruction = decode_instruction(section.bytes, at.offset);
    if (!instruction || instruction->hazard != Hazard::none) return false;
    instructions_.push_back({at, instruction->end - at.offset});
    if (instruction->kind != Kind::jump && instruction->kind != Kind::stop) {
      pending_.push_back({at.section, instruction->end});
    }
    if (!instruction->relative_field) return true;
    refers_ = true;
    std::optional<Location> target = target_of(object_, at.section, *instruction);
    if (!target) return instruction->kind == Kind::address_of;  // The end of an empty table.
    if (object_.sections[target->section].use == Use::plt) target = slot_of_stub(object_, *target);
    if (!target) return false;
    const Section& home = object_.sections[target->section];
    if (home.use == Use::got && instruction->kind != Kind::address_of) {
      const Relocation* const slot = home.relocation_at(target->offset);
      imports_ = true;
      return slot != nullptr && is_startup_import(object_.symbols[slot->symbol].name);
    }
    if (instruction->enters_target) pending_.push_back(*target);
    return instruction->enters_target || home.use != Use::code;
  }

  const ElfObject& object_;
  std::vector<Location> pending_;
  std::set<Location> seen_;
  std::vector<Extent> instructions_;
  bool plausible_ = true;
  bool imports_ = false;
  bool refers_ = false;
};

void add_routine(const ElfObject& object, Location entry, bool may_be_empty, Startup& startup) {
  if (object.is_shared && object.is_x86_64) {
    const RuntimeRoutine routine(object, entry);
    if (routine.calls_runtime_hooks() || (may_be_empty && routine.does_nothing())) {
      const std::vector<Extent>& code = routine.instructions();
      startup.runtime.insert(startup.runtime.end(), code.begin(), code.end());
      return;
    }
  }
  startup.hooks.push_back(entry);
}

void add_hook_list(const ElfObject& object, uint32_t index, Startup& startup) {
  const Section& list = object.sections[index];
  if (object.is_shared && !object.is_x86_64) {
    // Without decoding, all that is known of the runtime is that it puts one entry in each list.
    const bool has_runtime = std::ranges::any_of(object.symbols, is_startup_import, &Symbol::name);
    if (list.size > (has_runtime ? object.pointer_size : 0)) startup.hooks.push_back({index, 0});
    return;
  }
  if (list.size > list.relocations.size() * object.pointer_size) {
    startup.hooks.push_back({index, 0});
  }
  for (const Relocation& entry : list.relocations) {
    add_routine(object, object.target_of(entry).value_or(Location{index, entry.offset}), false,
                startup);
  }
}

}  // namespace

Startup find_startup(const ElfObject& object) {
  Startup startup;
  for (uint32_t index = 0; index < object.sections.size(); ++index) {
    if (object.sections[index].use == Use::load_hooks) add_hook_list(object, index, startup);
  }
  for (const uint64_t address : object.init_and_fini) {
    const Location entry = object.location_of(address).value_or(Location{});
    const std::string_view home = object.sections[entry.section].name;
    const bool is_usual = home == ".init" || home == ".fini";
    if (object.is_x86_64 || !is_usual) add_routine(object, entry, is_usual, startup);
  }
  return startup;
}

std::optional<Location> slot_of_stub(const ElfObject& object, Location stub) {
  const std::string_view code = object.sections[stub.section].bytes;
  std::optional<Instruction> instruction = decode_instruction(code, stub.offset);
  if (instruction && !instruction->relative_field) {  // endbr64
    instruction = decode_instruction(code, instruction->end);
  }
  if (!instruction || !instruction->relative_field || instruction->enters_target) return {};
  const std::optional<Location> slot = target_of(object, stub.section, *instruction);
  if (!slot || object.sections[slot->section].use != Use::got) return {};
  return slot;
}

}  // namespace lockstep
