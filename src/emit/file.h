// One C file. Types and tables are defined when they are first named.
#pragma once

#include <map>
#include <set>
#include <string>

#include "emit/code.h"
#include "emit/plan.h"

namespace lockstep::emit {

class File {
 public:
  // `included` is a header that it may rely on.
  explicit File(Plan& plan, const File* included = nullptr) : plan(plan), included_(included) {}

  const std::string& type(ir::TypeId id);

  // Each of these gives the address of a table.
  std::string shape(ir::TypeId id);
  std::string check(ir::CheckId id);
  std::string outside(ir::OutsideId id);
  std::string slot(ir::SlotId id);
  std::string lifecycle(ir::LifecycleId id);

  // Defines a static array, and gives its name, or NULL if it is empty.
  std::string array(std::string_view type, std::string_view name,
                    const std::vector<std::string>& items);

  Plan& plan;
  Code types;
  Code tables;

 private:
  void define(const ir::Type& defined, const CType& c_type);
  void define_members(const std::vector<ir::Field>& fields, const std::vector<std::string>& names);
  void define_sum(const ir::Type& sum, const CType& c_type);

  void describe_fields(const CType& owner, const std::vector<ir::Field>& fields,
                       const std::vector<std::string>& members, const std::string& path,
                       std::vector<std::string>& rows);
  std::string describe_cases(const ir::Type& sum, const CType& c_type);
  std::string describe(ir::TypeId id);
  std::string table(std::string_view type, std::string_view name, std::string_view members);

  const File* included_;
  std::set<ir::TypeId> defined_;
  std::map<ir::TypeId, std::string> shapes_;
  std::map<ir::CheckId, std::string> checks_;
  std::map<ir::OutsideId, std::string> outsides_;
  std::map<ir::SlotId, std::string> slots_;
  std::map<ir::LifecycleId, std::string> lifecycles_;
};

// A C constant expression with this value.
std::string integer_literal(ir::Integer number);

// An initialiser for a `lockstep_text`.
inline std::string chars(std::string_view text) { return "LOCKSTEP_CHARS(" + literal(text) + ")"; }

// Whether its length is stored.
inline bool is_counted(const ir::Slot& slot) {
  return slot.kind == ir::Slot::Kind::map || slot.kind == ir::Slot::Kind::list;
}

// The number that the C ABI knows an id by.
template <class Id>
uint32_t number_of(Id id) {
  return static_cast<uint32_t>(id);
}

}  // namespace lockstep::emit
