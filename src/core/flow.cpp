#include "core/flow.h"

#include <unwind.h>

#include <utility>

#include "object/x86.h"

namespace lockstep {

// The unwinder expects a return address, which lies past its instruction's first byte.
const void* body_of(const void* instruction) {
  return _Unwind_FindEnclosingFunction(static_cast<char*>(const_cast<void*>(instruction)) + 1);
}

ControlFlow::ControlFlow(const std::vector<const void*>& addresses) {
  for (const void* address : addresses) {
    const void* const body = body_of(address);
    if (body != nullptr && !blocks.contains(body)) add(static_cast<const char*>(body));
  }
}

void ControlFlow::add(const char* body) {
  constexpr size_t longest_instruction = 15;
  std::vector<uint64_t> offsets;
  std::set<uint64_t> leaders = {0};
  for (uint64_t at = 0; body_of(body + at) == body;) {
    const auto instruction = decode_instruction({body, at + longest_instruction}, at);
    if (!instruction) break;
    offsets.push_back(std::exchange(at, instruction->end));
    using enum Instruction::Kind;
    if (instruction->kind == branch || instruction->kind == jump || instruction->kind == stop) {
      leaders.insert(at);
    }
    if (instruction->enters_target) leaders.insert(instruction->target);
    if (instruction->relative_field) {
      targets.insert(body + static_cast<int64_t>(instruction->target));
    }
  }
  const void* leader = nullptr;
  for (const uint64_t at : offsets) {
    if (leaders.contains(at)) leader = body + at;
    blocks[leader].push_back(body + at);
  }
}

}  // namespace lockstep
