#include "ir/program.h"

namespace lockstep::ir {

std::string full_name(const Program& program, FunctionId function) {
  const Function& found = program.functions[function];
  if (found.kind != Function::Kind::handler) return found.name;
  return program.cells[*found.cell].name + "." + found.name;
}

}  // namespace lockstep::ir
