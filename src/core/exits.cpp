#include "core/exits.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "core/guard.h"

namespace lockstep {
namespace {

template <class... Arguments>
[[noreturn]] void call_real(const char* name, Arguments... arguments) {
  reinterpret_cast<void (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
  std::abort();
}

[[noreturn]] void leave(const char* name, int status) {
  if (in_guarded_call()) abandon(Fault::Kind::crash, fmt::format("calls {}({})", name, status));
  call_real(name, status);
}

}  // namespace

void link_exits() {}

}  // namespace lockstep

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

void exit(int status) noexcept { lockstep::leave("exit", status); }
void quick_exit(int status) noexcept { lockstep::leave("quick_exit", status); }
void _Exit(int status) noexcept { lockstep::leave("_Exit", status); }
void _exit(int status) { lockstep::leave("_exit", status); }

__attribute__((noreturn)) void __assert_fail(const char* condition, const char* file, unsigned line,
                                             const char* function) noexcept {
  if (lockstep::in_guarded_call()) {
    // Code from the language names no function, and gives a failure's kind and detail.
    abandon(lockstep::Fault::Kind::crash, function != nullptr && *function == 0
                                              ? fmt::format("fails with {}", condition)
                                              : fmt::format("fails the assertion `{}`", condition));
  }
  lockstep::call_real("__assert_fail", condition, file, line, function);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
