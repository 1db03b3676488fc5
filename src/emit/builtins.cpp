// The calls of support/text.h, support/lists.h and support/printing.h.
#include "base/text.h"
#include "emit/expressions.h"

namespace lockstep::emit {

using ir::Builtin;
using ir::Expression;
using ir::Type;

std::string Expressions::to_text(const Expression& expression) {
  switch (plan_.types[expression.type].kind) {
    case Type::Kind::text: return operand(expression);
    case Type::Kind::integer:
      return fmt::format("lockstep_integer_text(_run, {})", value(expression));
    default:
      return call_of("lockstep_to_text",
                     {"_run", file_.shape(expression.type), address(expression)});
  }
}

std::string Expressions::text_builtin(const Expression& call) {
  const std::string all = values(call.operands);
  switch (static_cast<Builtin>(call.index)) {
    case Builtin::length: return fmt::format("lockstep_text_length({})", all);
    case Builtin::concat:
      return fmt::format("lockstep_text_concat(_run, {}, (lockstep_text[]){{{}}})",
                         call.operands.size(), all);
    case Builtin::contains: return fmt::format("lockstep_text_contains({})", all);
    case Builtin::starts_with: return fmt::format("lockstep_starts_with({})", all);
    case Builtin::ends_with: return fmt::format("lockstep_ends_with({})", all);
    case Builtin::index_of: return fmt::format("lockstep_text_index_of({})", all);
    case Builtin::slice: return fmt::format("lockstep_text_slice({})", all);
    case Builtin::trim: return fmt::format("lockstep_trim({})", all);
    case Builtin::uppercase: return fmt::format("lockstep_change_case(_run, {}, 'a')", all);
    case Builtin::lowercase: return fmt::format("lockstep_change_case(_run, {}, 'A')", all);
    case Builtin::replace: return fmt::format("lockstep_replace(_run, {})", all);
    case Builtin::split: return typed(call.type, fmt::format("lockstep_split(_run, {})", all));
    default: {
      const std::string& found = file_.type(call.type);
      return fmt::format("(*({0}*)lockstep_parse({1}, {2}, &({0}){{0}}))", found, all,
                         file_.shape(call.type));
    }
  }
}

std::string Expressions::list_builtin(const Expression& call, const std::string& owner) {
  const std::vector<Expression>& operands = call.operands;
  const ir::TypeId element = plan_.types[operands[0].type].element;
  const std::string size = fmt::format("sizeof({})", file_.type(element));
  const std::string list = items(operands[0]);
  const auto search = [&] {
    return call_of("lockstep_list_index_of", {file_.shape(element), list, address(operands[1])});
  };
  switch (static_cast<Builtin>(call.index)) {
    case Builtin::concat: {
      std::vector<std::string> parts = {list};
      for (const Expression& part : std::span(operands).subspan(1)) parts.push_back(items(part));
      return typed(call.type,
                   fmt::format("lockstep_list_concat(_run, {}, {}, (lockstep_items[]){{{}}})", size,
                               parts.size(), joined(parts)));
    }
    case Builtin::contains: return "(" + search() + " >= 0)";
    case Builtin::index_of: return search();
    case Builtin::slice:
      return typed(call.type, call_of("lockstep_list_slice",
                                      {size, list, values(std::span(operands).subspan(1))}));
    case Builtin::join: return call_of("lockstep_join", {"_run", list, value(operands[1])});
    case Builtin::push:
      return typed(call.type, call_of("lockstep_append",
                                      {"_run", owner, size, list, address(operands[1]), "1"}));
    case Builtin::reverse:
      return typed(call.type, call_of("lockstep_reverse", {"_run", size, list}));
    default:
      return typed(call.type, call_of("lockstep_sort", {"_run", file_.shape(element), list}));
  }
}

std::string Expressions::map_builtin(const Expression& call, const std::string& owner) {
  const std::vector<Expression>& operands = call.operands;
  const ir::TypeId entry = plan_.c_type(operands[0].type).element;
  const std::string shape = file_.shape(entry);
  const std::string map = shape + ", " + items(operands[0]);
  switch (static_cast<Builtin>(call.index)) {
    case Builtin::lookup: {
      const std::string& found = file_.type(call.type);
      return fmt::format(
          "(*({}*){})", found,
          call_of("lockstep_lookup",
                  {map, address(operands[1]), file_.shape(call.type), "&(" + found + "){0}"}));
    }
    case Builtin::has:
      return "(" + call_of("lockstep_search", {map, address(operands[1])}) + " >= 0)";
    case Builtin::insert:
      return typed(call.type, call_of("lockstep_insert",
                                      {"_run", owner, map,
                                       "&" + record(entry, std::span(operands).subspan(1))}));
    case Builtin::remove:
      return typed(call.type,
                   call_of("lockstep_remove", {"_run", owner, map, address(operands[1])}));
    case Builtin::keys: return typed(call.type, call_of("lockstep_column", {"_run", map, "0"}));
    default: return typed(call.type, call_of("lockstep_column", {"_run", map, "1"}));
  }
}

std::string Expressions::builtin(const Expression& call, const std::string& owner) {
  if (call.operands.empty()) return zero(call.type);
  const Expression& first = call.operands[0];
  const Type::Kind kind = plan_.types[first.type].kind;
  const auto which = static_cast<Builtin>(call.index);
  if (which == Builtin::to_text) return to_text(first);
  if (kind == Type::Kind::text) return text_builtin(call);
  if (which == Builtin::length) return operand(first) + ".count";
  return kind == Type::Kind::list ? list_builtin(call, owner) : map_builtin(call, owner);
}

}  // namespace lockstep::emit
