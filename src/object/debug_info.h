#pragma once

#include <lockstep/core.h>

#include <memory>
#include <string>
#include <vector>

#include "schema/type.h"

namespace lockstep {

struct SourceLine {
  std::string file;
  uint32_t line = 0;
  auto operator<=>(const SourceLine&) const = default;
};

struct LineStart {
  const void* address = nullptr;  // In this process.
  SourceLine source;
};

// The DWARF of the loaded shared object or executable that holds an address. An object without any
// gives empty answers. Calls may come from any thread.
class DebugInfo {
 public:
  explicit DebugInfo(const void* address);
  ~DebugInfo();
  DebugInfo(const DebugInfo&) = delete;
  DebugInfo& operator=(const DebugInfo&) = delete;

  // `owner` is the descriptor that mentions the type: where source files reuse a name, the file
  // that defines `owner` wins. Null unless a type of the declared size is found.
  // An anchor must be defined outside every namespace: inside one, gcc gives a constant its value
  // and no address. A type that C names only in `sizeof` needs -fno-eliminate-unused-debug-types.
  TypeRef type_of(const lockstep_type& type, const void* owner) const;

  // "`on_vote` at election.cpp:41", as much of that as is known, or "" outside this object. Code
  // inlined from system or Lockstep headers counts as the user's line that called it.
  std::string describe_code(const void* address) const;

  // Where the statements of the user's own files begin, in the source files that define `functions`
  // and in all others except the one that defines `left_out`.
  std::vector<LineStart> line_starts(const std::vector<const void*>& functions,
                                     const void* left_out) const;

 private:
  struct Reader;
  std::unique_ptr<Reader> reader_;
};

}  // namespace lockstep
