#pragma once

#include <map>
#include <span>
#include <unordered_set>
#include <vector>

#include "object/elf_object.h"
#include "object/startup.h"

namespace lockstep {

// A stretch of code that is judged whole or not at all.
struct Piece {
  enum class Kind : uint8_t {
    function,
    fragment,  // A part split off a function, such as `step.cold`.
    unnamed,   // Padding, stripped functions, or assembly that gives no size.
    runtime,   // The C runtime's start-up code.
  };

  Location start;
  uint64_t end = 0;
  Kind kind = Kind::function;
  uint32_t functions = 0;

  // Jump tables and unwinding tables lead to these with no instruction that names them.
  std::vector<Location> fragments;
};

// Divides all the code of an object into pieces. Where instructions cannot be decoded, calls within
// a section cannot be seen, so each section is one piece.
class CodeMap {
 public:
  CodeMap(const ElfObject& object, std::span<const Extent> runtime);

  const std::vector<Piece>& pieces() const { return pieces_; }
  std::span<const Piece> pieces_in(uint32_t section) const;
  const Piece* piece_at(Location location) const;

  // Where the jump table that starts at `table` leads. Empty if there is none.
  std::span<const Location> jump_targets(Location table) const;

  // Such an entry counts only for the code that uses its table, and not for all the constants that
  // share the section with it.
  bool is_jump_entry(const Relocation& relocation) const {
    return jump_entries_.contains(&relocation);
  }

 private:
  void divide(uint32_t section, std::span<const Extent> runtime);
  void attach_fragments();
  void find_jump_tables();
  void read_jump_table(Location table, uint64_t limit);

  const ElfObject& object_;
  std::vector<Piece> pieces_;  // In order.
  std::map<Location, std::vector<Location>> jump_tables_;
  std::unordered_set<const Relocation*> jump_entries_;
};

}  // namespace lockstep
