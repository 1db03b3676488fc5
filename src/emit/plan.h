// What all the C files of a program must agree on: names, layouts and numbers.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "emit/frames.h"
#include "emit/names.h"

namespace lockstep::emit {

struct CType {
  std::string name;
  std::string label;  // A part of the names that are made from it.
  std::vector<std::string> fields;
  struct Case {
    std::string tag;
    std::string member;
    std::vector<std::string> fields;
  };
  std::vector<Case> cases;
  std::string tag_type;
  ir::TypeId element = ir::TypeId::unit;  // For a map, the record of a key and a value.
  uint64_t bytes = 0;                     // Near enough to judge the stack by.
  bool holds_lists = false;               // Or maps.
  bool starts_as_zero_bytes = true;
};

// The outside calls that one C function answers.
struct Service {
  ir::OutsideId first = {};
  std::string name;
};

struct CFunction {
  std::string entry;  // In the header. Empty unless it is public.
  std::string body;
  uint64_t stack_bytes = 0;  // Of its large values.
  uint32_t rank = 0;         // Its place among the functions that have a ranking.
  bool is_shared = false;    // It ships, and the checks call it.
  std::set<uint32_t> services;
};

class Plan {
 public:
  Plan(const ir::Program& program, const Sources& sources);

  const CType& c_type(ir::TypeId id);

  // Whether it assigns a large value of zero bytes, which needs no copy on the stack.
  bool is_cleared(const ir::Statement& statement);

  const ir::Program& program;
  const Sources& sources;
  ir::Types types;
  Preparer prepared;
  Names names;
  ir::Table<ir::FunctionId, CFunction> functions;
  std::vector<Service> services;
  ir::Table<ir::OutsideId, uint32_t> service_of;
  uint32_t rank_count = 0;

 private:
  void name_type(ir::TypeId id);
  std::string label_of(const ir::Type& type);
  void lay_out(const ir::Type& type, CType& result);
  bool is_zero_bytes(const ir::Expression& value);
  void find_services();
  void follow_calls();
  uint64_t stack_bytes(const Prepared& function);

  std::map<ir::TypeId, CType> c_types_;
};

// Whether C knows the type without a definition.
bool is_basic(const ir::Types& types, ir::TypeId id);

// Whether the items of a `make` can lie in a static table.
bool is_constant_list(const ir::Expression& list);

}  // namespace lockstep::emit
