#pragma once

#include <cstdint>

namespace lockstep {

// Both halves of a product, folded together. Zero stays zero.
inline uint64_t fold(uint64_t value, uint64_t factor) {
  const __uint128_t product = static_cast<__uint128_t>(value) * factor;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

inline constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;

// Every input bit reaches the high bits of the result, which are the ones to use.
inline uint64_t scramble(uint64_t value, uint64_t factor = golden_ratio) {
  return fold(value, 0xd6e8feb86659fd93) * factor;
}

// Whether BMI2 is here, and not in the microcode of the first two Zen generations.
inline bool has_fast_bit_moves() {
#ifdef __x86_64__
  return __builtin_cpu_supports("bmi2") && !__builtin_cpu_is("amdfam17h") &&
         !__builtin_cpu_is("amdfam15h");
#else
  return false;
#endif
}

// The bits of `value` under `mask`, packed at the low end. `Native` needs has_fast_bit_moves(); the
// instruction is written out so that the code around it can stay portable.
template <bool Native>
inline uint64_t gather_bits(uint64_t value, uint64_t mask) {
  uint64_t result = 0;
#ifdef __x86_64__
  if constexpr (Native) {
    asm("pext %2, %1, %0" : "=r"(result) : "r"(value), "rm"(mask));
    return result;
  }
#endif
  for (uint64_t bit = 1; mask != 0; mask &= mask - 1, bit <<= 1) {
    result |= (value & mask & -mask) != 0 ? bit : 0;
  }
  return result;
}

// The low bits of `value`, spread out under `mask`.
template <bool Native>
inline uint64_t scatter_bits(uint64_t value, uint64_t mask) {
  uint64_t result = 0;
#ifdef __x86_64__
  if constexpr (Native) {
    asm("pdep %2, %1, %0" : "=r"(result) : "r"(value), "rm"(mask));
    return result;
  }
#endif
  for (; mask != 0 && value != 0; mask &= mask - 1, value >>= 1) {
    result |= mask & -mask & -(value & 1);
  }
  return result;
}

}  // namespace lockstep
