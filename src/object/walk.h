#pragma once

#include <memory>
#include <set>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "object/code_map.h"
#include "object/findings.h"
#include "object/object_set.h"

namespace lockstep {

// Judges all that some roots can reach, each part once.
//
// Code is reached a function at a time, and constants a section at a time: a compiler folds
// `table[i - 9]` into an address outside the table, so an address does not say which constant is
// meant. An indirect call needs no rule, since its target's address was taken in something reached.
class Walk {
 public:
  Walk(const ObjectSet& objects, Findings& findings);

  void add_root(const Definition& definition);
  void add_whole_member(uint32_t member);
  void add_load_hooks(uint32_t member);
  void run();

  const Startup& startup(uint32_t member) { return state(member).startup; }
  uint64_t functions() const { return functions_; }

  std::set<std::string> imports;  // Of a hosted model.

  // Whether a use of the variable, or of any in the section, has been reported.
  bool has_blamed(const Symbol& variable) const { return blamed_names_.contains(variable.name); }
  bool has_blamed(const Section& section) const { return blamed_sections_.contains(&section); }

 private:
  // What is done with an address.
  enum class Access : uint8_t {
    enter,  // Control goes there.
    take,   // It is kept, and may be called or indexed.
    load,   // Only the bytes at it are touched.
  };

  struct MemberState {
    explicit MemberState(const ElfObject& object);

    Startup startup;
    CodeMap code;
    std::vector<bool> reached_pieces;
    std::vector<bool> reached_sections;
    bool any_code_reached = false;
    std::vector<std::vector<bool>> instruction_starts;  // By section and offset.
  };

  struct Entrance {
    Spot from;
    Spot to;
  };

  MemberState& state(uint32_t member);

  // In walk.cpp: from an address to what lies there.
  void follow(const Spot& from, const Relocation& relocation, int64_t addend, Access access);
  void follow_name(const Spot& from, std::string_view name, int64_t addend, Access access);
  bool follow_definition(const Spot& from, const Definition& to, int64_t addend, Access access);
  void follow_address(const Spot& from, uint64_t address, Access access);
  void follow_slot(const Spot& from, Location slot, Access access);
  void reach(const Spot& from, const Spot& to, Access access);
  void reach_code(const Spot& to);
  void reach_all_code(uint32_t member, uint32_t section);
  void reach_piece(uint32_t member, const Piece& piece);
  void reach_constants(uint32_t member, uint32_t section);
  void reach_all_constants(uint32_t member);
  void blame_variable(const Spot& from, const Symbol* variable, const Section* section);

  // In scan.cpp: from what lies there to more addresses.
  void reach_doubtful_parts(uint32_t member);
  void scan_piece(uint32_t member, const Piece& piece);
  void scan_instructions(uint32_t member, const Piece& piece);
  void scan_operands(const Spot& at, const Instruction& instruction);
  void scan_constants(uint32_t member, uint32_t section);
  void check_entrances();

  const ObjectSet& objects_;
  Findings& findings_;
  bool is_hosted_;
  std::vector<std::unique_ptr<MemberState>> states_;
  std::vector<std::pair<uint32_t, const Piece*>> pending_code_;
  std::vector<std::pair<uint32_t, uint32_t>> pending_constants_;
  std::set<std::tuple<const void*, int64_t, Access>> followed_names_;
  std::unordered_set<std::string_view> blamed_names_;
  std::unordered_set<const Section*> blamed_sections_;
  std::vector<Entrance> entrances_;
  uint64_t functions_ = 0;
};

}  // namespace lockstep
