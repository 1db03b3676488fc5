#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace lockstep {

// How an instruction can tell one run from another.
enum class Hazard : uint8_t {
  none,
  clock,
  randomness,
  processor,
  system,
  float_mode,
  thread_storage,
};

// What the gate needs to know of one x86-64 instruction. Offsets count from the start of the code.
struct Instruction {
  enum class Kind : uint8_t {
    plain,
    padding,
    address_of,  // lea
    call,
    branch,  // Conditional.
    jump,
    stop,  // Returns or traps.
    x87_save_mode,
    x87_load_mode,
    x87_to_integer,
  };

  uint64_t offset = 0;
  uint64_t end = 0;
  Kind kind = Kind::plain;
  Hazard hazard = Hazard::none;
  const char* mnemonic = "";
  uint64_t wide_constant = 0;  // The operand of a movabs.

  // For an operand that is relative to the instruction pointer: where its field lies, what it comes
  // to before relocation, and whether control goes there.
  std::optional<uint64_t> relative_field;
  uint64_t target = 0;
  bool enters_target = false;
};

std::optional<Instruction> decode_instruction(std::string_view code, uint64_t offset);

// The instructions from `start` on. They stop short of `end` where bytes do not decode.
std::vector<Instruction> decode_function(std::string_view code, uint64_t start, uint64_t end);

}  // namespace lockstep
