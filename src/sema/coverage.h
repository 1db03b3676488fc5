// Whether the arms of a `match` cover its subject, and which of them can be reached.
//
// A pattern is flattened to tests, each that one part of the subject lies in an interval: of
// numbers, of cases, of 0 and 1 for absent and present, or of numbers given to texts. The search
// splits the values of one part at a time, at the ends of the intervals, so flat arms cost n log n.
#pragma once

#include "sema/analyser.h"

namespace lockstep::sema {

class Coverage {
 public:
  struct Test {
    uint32_t part = 0;
    Interval values;
  };
  using Row = std::vector<Test>;  // All must hold. A part comes before those inside it.

  // Part 0 is the subject. If it is the name of a state, only the region's states count.
  Coverage(Analyser& analyser, TypeId type, Interval values, const Region* status);

  // Field `index` of `parent`, or of its case `which`.
  uint32_t part(uint32_t parent, TypeId type, uint32_t index, int32_t which = -1);
  Integer number_of(uint32_t part, std::string_view text);
  void add_arm(std::vector<Row> rows, bool guarded);

  // A pattern for values that no arm takes, if there are any.
  std::optional<std::string> search();
  bool is_reached(size_t arm) const { return arms_[arm].reached; }

 private:
  struct Part {
    TypeId type = TypeId::unit;
    Interval values;
    std::optional<Integer> chosen;
  };
  struct Arm {
    std::vector<Row> rows;
    bool guarded = false;
    bool reached = false;
  };
  struct Candidate {
    Arm* arm = nullptr;
    const Row* row = nullptr;
  };

  void explore(std::span<const Candidate> candidates);
  void split(std::span<const Candidate> candidates, uint32_t part);
  std::string witness(uint32_t part) const;
  std::string witness_of_fields(uint32_t part, const std::vector<ir::Field>& fields,
                                int32_t which) const;

  Analyser& analyser_;
  const Region* status_;
  std::vector<Part> parts_;
  std::map<std::tuple<uint32_t, int32_t, uint32_t>, uint32_t> inner_;
  std::map<std::string, Integer, std::less<>> texts_;
  std::vector<Arm> arms_;
  std::optional<std::string> missing_;
};

}  // namespace lockstep::sema
