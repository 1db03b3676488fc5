#pragma once

#include <string>

#include "base/files.h"
#include "program/invoker.h"
#include "prove/prove.h"
#include "sema/sema.h"

namespace lockstep::proof_tests {

// Throws an Error with the diagnostics if there are errors.
Analysis analysed(const std::string& source);

// A program, compiled by `cc` and loaded.
class Compiled {
 public:
  explicit Compiled(const Analysis& analysis);
  ~Compiled();
  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;

  using Answers = std::function<std::optional<std::string>(ir::OutsideId)>;

  // A machine is resumed until it ends, has no answer, or has taken many steps.
  Returned run(ir::FunctionId function, const std::string& arguments, MemoryStore& store,
               const Answers& answers);
  bool holds(uint32_t property, const std::string& arguments, MemoryStore& before,
             MemoryStore& after);
  // Whether running its candidate breaks it.
  bool confirms(const Obligation& obligation);

 private:
  const ir::Program& program_;
  TemporaryFolder folder_;
  void* library_ = nullptr;
  std::optional<Invoker> invoker_;
};

std::string describe(const Analysis& analysis, const Obligation& obligation);

// Functions, machines and a cell, with many assertions that are nearly true.
std::string random_program(uint64_t seed);

}  // namespace lockstep::proof_tests
