#pragma once

#include <set>
#include <tuple>
#include <vector>

#include "object/complaints.h"
#include "object/object_set.h"

namespace lockstep {

// Gathers complaints, and in the end gives each its function and source line. Debug information is
// read only for the objects that have one.
class Findings {
 public:
  explicit Findings(const ObjectSet& objects) : objects_(objects) {}

  // Blames the function or the constant at `spot`, once for each problem.
  void blame(const Spot& spot, Complaint complaint);

  // Blames the object. The line is that of the variable declared at `variable`, if any.
  void blame_object(uint32_t member, Complaint complaint, std::optional<Location> variable = {});

  // The object gets this finding and no other, since the rest would only be its symptoms.
  void condemn(uint32_t member, Complaint complaint);

  void write_to(GateReport& report);

 private:
  struct Entry {
    uint32_t member = 0;
    std::optional<Location> location;
    const Symbol* culprit = nullptr;
    Complaint complaint;
  };

  void add(Entry entry);

  const ObjectSet& objects_;
  std::vector<Entry> entries_;
  std::set<std::tuple<uint32_t, const Symbol*, std::string>> seen_;
  std::set<uint32_t> condemned_;
};

}  // namespace lockstep
