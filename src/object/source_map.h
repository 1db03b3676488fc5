#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "object/debug_info.h"
#include "object/dwarf.h"

namespace lockstep {

struct CodePlace {
  std::string function;  // Empty if unknown.
  std::string symbol;    // Its mangled name, if it has one.
  std::string place;     // "file:line", or empty.
};

struct Statement {
  uint64_t address = 0;
  uint64_t code_start = 0;  // Of the stretch of its function that holds it.
  SourceLine source;
};

// "file:line", or empty.
std::string place_of_declaration(const Die& die);

// From the addresses of code, as the debug information gives them, to the user's source.
class SourceMap {
 public:
  explicit SourceMap(std::vector<Die> units) : units_(std::move(units)) {}

  std::optional<Die> unit_at(uint64_t address);

  // Code inlined from system or Lockstep headers counts as the user's line that called it.
  CodePlace place_of(uint64_t address);

  // Where statements of the user's own files begin, in the functions that the linker kept.
  std::vector<Statement> statements(const Die& unit);

 private:
  struct Stretch {
    uint64_t end = 0;
    Die owner;
  };
  struct Coverage {
    std::map<uint64_t, Stretch> stretches;  // By their start.
    uint64_t discarded_end = 0;             // Discarded code seems to lie between 0 and this.

    void add(const Die& owner);
    void add_functions(const Die& scope);
    const std::pair<const uint64_t, Stretch>* find(uint64_t address) const;
  };

  const Coverage& code_of(const Die& unit);

  std::vector<Die> units_;
  std::optional<Coverage> unit_code_;
  std::unordered_map<const void*, Coverage> code_;
};

}  // namespace lockstep
