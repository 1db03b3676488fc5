// emit_tool SOURCE writes a program's C into the current folder, without verifying it first.
#include <fmt/core.h>

#include "base/files.h"
#include "emit/emit.h"
#include "sema/sema.h"

int main(int count, char** words) {
  using namespace lockstep;
  const auto [sources, diagnostics, program, system] = analyse({words + 1, words + count}, {});
  fmt::print(stderr, "{}", to_text(sources, diagnostics));
  if (diagnostics.has_errors()) return 1;
  const Emission emission = emit_c(program, sources);
  write_file(program.name + ".h", emission.header);
  write_file(program.name + ".c", emission.source);
  if (!emission.checks.empty()) write_file(program.name + "_checks.c", emission.checks);
}
