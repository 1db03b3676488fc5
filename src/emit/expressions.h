// The IR's expressions as C expressions.
#pragma once

#include <span>

#include "emit/variables.h"

namespace lockstep::emit {

class Expressions {
 public:
  Expressions(File& file, Variables& variables)
      : file_(file), plan_(file.plan), variables_(variables) {}

  std::string value(const ir::Expression& expression);
  std::string operand(const ir::Expression& expression);  // Safe beside any operator.
  std::string address(const ir::Expression& expression);  // It lasts until the C block ends.
  std::string negation(const ir::Expression& condition);

  // It may be written once each list on the way to it is owned.
  std::string lvalue(const ir::Place& place) { return path(place, true); }

  std::string record(ir::TypeId type, std::span<const ir::Expression> fields);

  // `owner` is a pointer to the mark of the variable that holds operand 0, or NULL.
  std::string builtin(const ir::Expression& call, const std::string& owner);

  // A signed C type in which two integers can be divided or compared.
  std::string common_type(const ir::Expression& left, const ir::Expression& right) const;

 private:
  std::string path(const ir::Expression& expression, bool writable);
  std::string constant(const ir::Expression& expression, bool initialiser) const;
  std::string zero(ir::TypeId id);
  std::string make(const ir::Expression& expression);
  std::string make_case(const ir::Expression& expression);
  std::string comparison(const ir::Expression& expression, std::string_view sign);
  std::string logic(const ir::Expression& expression, std::string_view sign);
  std::string values(std::span<const ir::Expression> expressions);

  std::string text_builtin(const ir::Expression& call);
  std::string list_builtin(const ir::Expression& call, const std::string& owner);
  std::string map_builtin(const ir::Expression& call, const std::string& owner);
  std::string to_text(const ir::Expression& expression);
  std::string items(const ir::Expression& list) { return operand(list) + ".any"; }
  std::string typed(ir::TypeId list, std::string_view items);

  File& file_;
  Plan& plan_;
  Variables& variables_;
};

// `*pointer`, and `&lvalue`, without a pair that cancels.
std::string pointee(const std::string& pointer);
std::string pointer_to(const std::string& lvalue);

}  // namespace lockstep::emit
