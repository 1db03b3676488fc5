#pragma once

#include <stdexcept>

namespace lockstep {

// Bad input, or a failure of the outside world. The message names the cause and, where there is
// one, the fix. It starts in lower case and is printed after "error: ".
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A search ran out of something that it needs. The verdict is `incomplete`.
class Exhausted : public Error {
 public:
  using Error::Error;
};

[[noreturn]] void check_failed(const char* condition, const char* file, int line);

}  // namespace lockstep

// Guards against Lockstep's own bugs, in every build.
#define CHECK(condition)                                                                        \
  (__builtin_expect(!(condition), 0) ? ::lockstep::check_failed(#condition, __FILE__, __LINE__) \
                                     : void())
