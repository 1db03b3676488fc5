#include "base/error.h"

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>

namespace lockstep {

void check_failed(const char* condition, const char* file, int line) {
  fmt::print(stderr, "internal error in Lockstep: {}:{}: `{}` does not hold\n", file, line,
             condition);
  std::abort();
}

}  // namespace lockstep
