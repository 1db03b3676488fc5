// The C variables of one function, declared when they are first named.
#pragma once

#include "emit/file.h"

namespace lockstep::emit {

class Variables {
 public:
  Variables(File& file, const Prepared& prepared);

  // The function's C parameters. The rest of its variables are declared by `take_declarations`.
  std::string parameters();

  std::string lvalue(ir::LocalId id);
  std::string temporary(std::string_view type, std::string_view name);
  std::string scratch(const std::string& type);  // One of each type, for use within a statement.

  // A pointer to the mark that support/lists.h describes, if the local needs one.
  std::optional<std::string> owner(ir::LocalId id);

  // Ends a C block. In a machine each state has its own, in which names begin afresh.
  Code take_declarations();

 private:
  void find_changed_lists();

  File& file_;
  const Prepared& prepared_;
  std::set<ir::LocalId> changed_;
  struct Block {
    Scope scope;
    std::map<ir::LocalId, std::string> lvalues;
    std::map<ir::LocalId, std::string> owners;
    std::map<std::string, std::string> scratches;
  };
  Block block_;
  Block outer_;
  Code declarations_;
};

// Whether a statement is `place = f(place, ...)`, where `f` can work in the place's own block.
bool updates_in_place(const ir::Types& types, const ir::Statement& statement);

// Whether a place lies inside a list's block.
bool is_in_list(const ir::Types& types, const ir::Place& place);

inline bool is_by_reference(const ir::Function& function, size_t parameter) {
  return function.locals[static_cast<ir::LocalId>(parameter)].by_reference;
}

}  // namespace lockstep::emit
