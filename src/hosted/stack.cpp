#include "hosted/stack.h"

#include <fmt/core.h>

#include <cstring>
#include <exception>

#include "core/guard.h"
#include "core/sanitizer.h"
#include "hosted/heap.h"

// Calls `entry` with the first four arguments, on the stack at `top`. Unwinding ends here.
extern "C" void lockstep_switch_stack(const void*, const void*, const void*, const void*,
                                      const void* entry, void* top);

#ifdef __x86_64__
asm(R"(
  .pushsection .text
  .type lockstep_switch_stack, @function
lockstep_switch_stack:
  .cfi_startproc
  .cfi_undefined rip
  .irp name, rbx, rbp, r12, r13, r14, r15
  push %\name
  .endr
  mov %rsp, -8(%r9)
  lea -16(%r9), %rsp
  .irp name, rax, rbx, rbp, r9, r10, r11, r12, r13, r14, r15
  xor %\name, %\name
  .endr
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  pxor %xmm\number, %xmm\number
  .endr
  call *%r8
  mov 8(%rsp), %rsp
  .irp name, r15, r14, r13, r12, rbp, rbx
  pop %\name
  .endr
  ret
  .cfi_endproc
  .size lockstep_switch_stack, . - lockstep_switch_stack
  .popsection
)");
#else
// The link refuses a hosted model on such a machine.
void lockstep_switch_stack(const void*, const void*, const void*, const void*, const void*, void*) {
  __builtin_trap();
}
#endif

namespace lockstep::hosted {
namespace {

constexpr size_t soiled_bytes = size_t{32} << 10;

using Function = void(const void*, const void*, const void*);

void enter(Function* function, const void* first, const void* second, const void* third) {
  try {
    function(first, second, third);
    return;
  } catch (const std::exception& error) {
    condemn(Fault::Kind::crash, fmt::format("throws an exception: {}", error.what()));
  } catch (...) {
    condemn(Fault::Kind::crash, "throws an exception");
  }
  abandon(Fault::Kind::crash, "");
}

}  // namespace

void run_on_stack(Side side, const void* function, const void* first, const void* second,
                  const void* third) {
  char* const top = pointer_to(stack_top);
  // A fault leaves the frames of a sanitized build poisoned.
  set_poisoned(top - (8 * soiled_bytes), 8 * soiled_bytes, false);
  std::memset(top - soiled_bytes, junk_of(side), soiled_bytes);
  lockstep_switch_stack(function, first, second, third, reinterpret_cast<const void*>(enter), top);
}

}  // namespace lockstep::hosted
