#include "object/x86.h"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <span>

namespace lockstep {
namespace {

using Kind = Instruction::Kind;

const ZydisDecoder& decoder() {
  static const ZydisDecoder instance = [] {
    ZydisDecoder fresh;
    ZydisDecoderInit(&fresh, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return fresh;
  }();
  return instance;
}

Kind kind_of(const ZydisDecodedInstruction& raw) {
  switch (raw.mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_INT3: return Kind::padding;
    case ZYDIS_MNEMONIC_LEA: return Kind::address_of;
    case ZYDIS_MNEMONIC_CALL: return Kind::call;
    case ZYDIS_MNEMONIC_JMP: return Kind::jump;
    case ZYDIS_MNEMONIC_RET:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2: return Kind::stop;
    case ZYDIS_MNEMONIC_FNSTCW: return Kind::x87_save_mode;
    case ZYDIS_MNEMONIC_FLDCW: return Kind::x87_load_mode;
    case ZYDIS_MNEMONIC_FIST:
    case ZYDIS_MNEMONIC_FISTP:
    case ZYDIS_MNEMONIC_FRNDINT: return Kind::x87_to_integer;
    default: return raw.meta.category == ZYDIS_CATEGORY_COND_BR ? Kind::branch : Kind::plain;
  }
}

std::optional<Hazard> hazard_of_mnemonic(ZydisMnemonic mnemonic) {
  switch (mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_ENDBR32:
    case ZYDIS_MNEMONIC_ENDBR64: return Hazard::none;
    case ZYDIS_MNEMONIC_RDTSC:
    case ZYDIS_MNEMONIC_RDTSCP:
    case ZYDIS_MNEMONIC_RDPMC:
    case ZYDIS_MNEMONIC_RDPRU: return Hazard::clock;
    case ZYDIS_MNEMONIC_CPUID:
    case ZYDIS_MNEMONIC_XGETBV:
    case ZYDIS_MNEMONIC_XBEGIN:
    case ZYDIS_MNEMONIC_XTEST:
    case ZYDIS_MNEMONIC_LAR:
    case ZYDIS_MNEMONIC_LSL:
    case ZYDIS_MNEMONIC_VERR:
    case ZYDIS_MNEMONIC_VERW:
    case ZYDIS_MNEMONIC_SGDT:
    case ZYDIS_MNEMONIC_SIDT:
    case ZYDIS_MNEMONIC_SLDT:
    case ZYDIS_MNEMONIC_SMSW:
    case ZYDIS_MNEMONIC_STR: return Hazard::processor;
    case ZYDIS_MNEMONIC_LDMXCSR:
    case ZYDIS_MNEMONIC_STMXCSR:
    case ZYDIS_MNEMONIC_VLDMXCSR:
    case ZYDIS_MNEMONIC_VSTMXCSR:
    case ZYDIS_MNEMONIC_FLDCW:
    case ZYDIS_MNEMONIC_FNSTCW:
    case ZYDIS_MNEMONIC_FNSTSW:
    case ZYDIS_MNEMONIC_FLDENV:
    case ZYDIS_MNEMONIC_FNSTENV:
    case ZYDIS_MNEMONIC_FNINIT:
    case ZYDIS_MNEMONIC_FNSAVE:
    case ZYDIS_MNEMONIC_FRSTOR:
    case ZYDIS_MNEMONIC_FXSAVE:
    case ZYDIS_MNEMONIC_FXSAVE64:
    case ZYDIS_MNEMONIC_FXRSTOR:
    case ZYDIS_MNEMONIC_FXRSTOR64: return Hazard::float_mode;
    case ZYDIS_MNEMONIC_CLI:
    case ZYDIS_MNEMONIC_STI:
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ: return Hazard::system;
    default: return std::nullopt;
  }
}

Hazard hazard_of_category(ZydisInstructionCategory category) {
  switch (category) {
    case ZYDIS_CATEGORY_RDRAND:
    case ZYDIS_CATEGORY_RDSEED:
    case ZYDIS_CATEGORY_PADLOCK: return Hazard::randomness;
    case ZYDIS_CATEGORY_WAITPKG: return Hazard::clock;
    case ZYDIS_CATEGORY_RDPID:
    case ZYDIS_CATEGORY_PKU:
    case ZYDIS_CATEGORY_CET:
    case ZYDIS_CATEGORY_AMX_TILE:
    case ZYDIS_CATEGORY_KEYLOCKER:
    case ZYDIS_CATEGORY_KEYLOCKER_WIDE: return Hazard::processor;
    case ZYDIS_CATEGORY_XSAVE:
    case ZYDIS_CATEGORY_XSAVEOPT: return Hazard::float_mode;
    case ZYDIS_CATEGORY_RDWRFSGS:
    case ZYDIS_CATEGORY_SEGOP: return Hazard::thread_storage;
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_SYSRET:
    case ZYDIS_CATEGORY_SYSTEM:
    case ZYDIS_CATEGORY_INTERRUPT:
    case ZYDIS_CATEGORY_IO:
    case ZYDIS_CATEGORY_IOSTRINGOP:
    case ZYDIS_CATEGORY_ENQCMD:
    case ZYDIS_CATEGORY_PT:
    case ZYDIS_CATEGORY_SGX:
    case ZYDIS_CATEGORY_UINTR:
    case ZYDIS_CATEGORY_VTX: return Hazard::system;
    default: return Hazard::none;
  }
}

bool uses_thread_segment(const ZydisDecodedInstruction& raw) {
  constexpr uint8_t fs = 0x64;
  constexpr uint8_t gs = 0x65;
  // %fs:0x28, with no base or index register, is the stack protector's canary.
  const bool is_canary = (raw.attributes & ZYDIS_ATTRIB_HAS_SIB) != 0 && raw.raw.modrm.mod == 0 &&
                         raw.raw.sib.base == 5 && raw.raw.sib.index == 4 && raw.raw.rex.X == 0 &&
                         raw.raw.disp.value == 0x28;
  return std::ranges::any_of(std::span(raw.raw.prefixes, raw.raw.prefix_count), [&](auto prefix) {
    return prefix.value == gs || (prefix.value == fs && !is_canary);
  });
}

bool moves_segment_register(const ZydisDecodedInstruction& raw) {
  if (raw.mnemonic == ZYDIS_MNEMONIC_MOV) return raw.opcode == 0x8c || raw.opcode == 0x8e;
  return raw.opcode_map == ZYDIS_OPCODE_MAP_0F &&
         (raw.mnemonic == ZYDIS_MNEMONIC_PUSH || raw.mnemonic == ZYDIS_MNEMONIC_POP);
}

Hazard hazard_of(const ZydisDecodedInstruction& raw) {
  if (const std::optional<Hazard> hazard = hazard_of_mnemonic(raw.mnemonic)) return *hazard;
  if (uses_thread_segment(raw)) return Hazard::thread_storage;
  if (moves_segment_register(raw) || raw.meta.isa_ext == ZYDIS_ISA_EXT_MONITORX ||
      raw.meta.isa_set == ZYDIS_ISA_SET_LWP) {
    return Hazard::processor;
  }
  if ((raw.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) != 0 ||
      raw.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR) {
    return Hazard::system;
  }
  return hazard_of_category(raw.meta.category);
}

// To turn a long double into an integer, compilers save the rounding mode, set their own, convert,
// and put the old one back.
void excuse_conversions(std::vector<Instruction>& instructions) {
  enum class Phase : uint8_t { outside, mode_set, converted };
  Phase phase = Phase::outside;
  bool any = false;
  for (const Instruction& instruction : instructions) {
    if (instruction.kind == Kind::x87_to_integer && phase == Phase::mode_set) {
      phase = Phase::converted;
    } else if (instruction.kind == Kind::x87_load_mode) {
      if (phase == Phase::mode_set) return;
      phase = phase == Phase::outside ? Phase::mode_set : Phase::outside;
      any = true;
    }
  }
  if (!any || phase != Phase::outside) return;
  for (Instruction& instruction : instructions) {
    if (instruction.kind == Kind::x87_save_mode || instruction.kind == Kind::x87_load_mode) {
      instruction.hazard = Hazard::none;
    }
  }
}

}  // namespace

std::optional<Instruction> decode_instruction(std::string_view code, uint64_t offset) {
  ZydisDecodedInstruction raw;
  if (offset >= code.size() ||
      !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder(), nullptr, &code[offset],
                                                  code.size() - offset, &raw))) {
    return std::nullopt;
  }
  Instruction instruction{.offset = offset,
                          .end = offset + raw.length,
                          .kind = kind_of(raw),
                          .hazard = hazard_of(raw),
                          .mnemonic = ZydisMnemonicGetString(raw.mnemonic)};
  if (raw.raw.imm[0].size == 64) instruction.wide_constant = raw.raw.imm[0].value.u;
  if (raw.raw.imm[0].is_relative != 0) {
    instruction.relative_field = offset + raw.raw.imm[0].offset;
    instruction.target = instruction.end + raw.raw.imm[0].value.u;
    instruction.enters_target = true;
  } else if ((raw.attributes & ZYDIS_ATTRIB_HAS_MODRM) != 0 && raw.raw.modrm.mod == 0 &&
             raw.raw.modrm.rm == 5 && instruction.kind != Kind::padding) {
    instruction.relative_field = offset + raw.raw.disp.offset;
    instruction.target = instruction.end + static_cast<uint64_t>(raw.raw.disp.value);
  }
  return instruction;
}

std::vector<Instruction> decode_function(std::string_view code, uint64_t start, uint64_t end) {
  std::vector<Instruction> instructions;
  while (const auto instruction = decode_instruction(code.substr(0, end), start)) {
    instructions.push_back(*instruction);
    start = instruction->end;
  }
  excuse_conversions(instructions);
  return instructions;
}

}  // namespace lockstep
