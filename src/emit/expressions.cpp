#include "emit/expressions.h"

#include <algorithm>

#include "base/text.h"

namespace lockstep::emit {
namespace {

using ir::Expression;
using ir::Type;
using ir::TypeId;
using ExpressionKind = Expression::Kind;

bool is_part(const Expression& expression) {
  return expression.kind >= ExpressionKind::field && expression.kind <= ExpressionKind::unwrap;
}

bool is_stored(const Expression& expression) {
  return is_part(expression) ? is_stored(expression.operands[0])
                             : expression.kind == ExpressionKind::local;
}

// Whether it has the form `(*name)`.
bool is_dereference(const std::string& text) {
  return text.starts_with("(*") && text.find_first_of("()", 1) == text.size() - 1;
}

std::string member(const std::string& whole, std::string_view name) {
  return is_dereference(whole) ? fmt::format("{}->{}", pointer_to(whole), name)
                               : fmt::format("{}.{}", whole, name);
}

}  // namespace

std::string pointee(const std::string& pointer) {
  return pointer.starts_with('&') ? pointer.substr(1) : "*" + pointer;
}

std::string pointer_to(const std::string& lvalue) {
  return is_dereference(lvalue) ? lvalue.substr(2, lvalue.size() - 3) : "&" + lvalue;
}

std::string Expressions::path(const Expression& expression, bool writable) {
  if (expression.kind == ExpressionKind::local) {
    return variables_.lvalue(ir::LocalId{expression.index});
  }
  if (!is_part(expression)) return operand(expression);
  const TypeId type = expression.operands[0].type;
  const std::string whole = path(expression.operands[0], writable);
  switch (expression.kind) {
    case ExpressionKind::field: return member(whole, plan_.c_type(type).fields[expression.index]);
    case ExpressionKind::payload: {
      const CType::Case& chosen = plan_.c_type(type).cases[static_cast<size_t>(expression.number)];
      return member(whole, fmt::format("as.{}.{}", chosen.member, chosen.fields[expression.index]));
    }
    case ExpressionKind::unwrap: return member(whole, "value");
    default: {
      std::string items = member(whole, "items");
      if (writable && plan_.types[type].kind == Type::Kind::list) {
        items = fmt::format("(({}*){})", file_.type(expression.type), items);
      }
      return fmt::format("{}[{}]", items, value(expression.operands[1]));
    }
  }
}

std::string Expressions::constant(const Expression& expression, bool initialiser) const {
  const Type& type = plan_.types[expression.type];
  if (type.kind == Type::Kind::boolean) return expression.number ? "true" : "false";
  if (type.kind == Type::Kind::text) {
    return initialiser ? chars(expression.text) : "LOCKSTEP_TEXT(" + literal(expression.text) + ")";
  }
  if (!type.is_signed && expression.number > INT32_MAX) {
    return fmt::format("{}U", expression.number);
  }
  return integer_literal(expression.number);
}

std::string Expressions::zero(TypeId id) {
  const Type& type = plan_.types[id];
  if (type.kind <= Type::Kind::text) {
    return constant({.type = id, .number = std::clamp<ir::Integer>(0, type.least, type.most)},
                    false);
  }
  if (plan_.c_type(id).starts_as_zero_bytes) return fmt::format("({}){{0}}", file_.type(id));
  return fmt::format("(*({0}*)lockstep_zero({1}, &({0}){{0}}))", file_.type(id), file_.shape(id));
}

std::string Expressions::values(std::span<const Expression> expressions) {
  std::vector<std::string> all;
  for (const Expression& each : expressions) all.push_back(value(each));
  return joined(all);
}

std::string Expressions::record(TypeId type, std::span<const Expression> fields) {
  std::vector<std::string> members;
  for (const Expression& field : fields) {
    const std::string& name = plan_.c_type(type).fields[members.size()];
    members.push_back(fmt::format(".{} = {}", name, value(field)));
  }
  return fmt::format("({}){{{}}}", file_.type(type), members.empty() ? "0" : joined(members));
}

std::string Expressions::typed(TypeId list, std::string_view items) {
  return fmt::format("({}){{{}}}", file_.type(list), items);
}

std::string Expressions::make(const Expression& expression) {
  const Type& type = plan_.types[expression.type];
  const std::vector<Expression>& parts = expression.operands;
  if (type.kind == Type::Kind::record) return record(expression.type, parts);
  if (parts.empty()) return zero(expression.type);
  const std::string& name = file_.type(expression.type);
  if (type.kind == Type::Kind::optional) {
    return fmt::format("({}){{true, {}}}", name, values(parts));
  }
  if (type.kind == Type::Kind::array) return fmt::format("({}){{{{{}}}}}", name, values(parts));
  const std::string& element = file_.type(type.element);
  if (!is_constant_list(expression)) {
    return typed(expression.type,
                 fmt::format("lockstep_list_of(_run, sizeof({0}), {1}, ({0}[]){{{2}}})", element,
                             parts.size(), values(parts)));
  }
  std::vector<std::string> items;
  items.reserve(parts.size());
  for (const Expression& part : parts) items.push_back(constant(part, true));
  return typed(
      expression.type,
      fmt::format("{{{}, {}, NULL}}", file_.array(element, "constant_list", items), items.size()));
}

std::string Expressions::make_case(const Expression& expression) {
  const CType& sum = plan_.c_type(expression.type);
  const CType::Case& chosen = sum.cases[expression.index];
  std::string members = ".tag = " + chosen.tag;
  for (size_t index = 0; index < expression.operands.size(); ++index) {
    const std::string name =
        index < sum.fields.size()
            ? sum.fields[index]
            : fmt::format("as.{}.{}", chosen.member, chosen.fields[index - sum.fields.size()]);
    members += fmt::format(", .{} = {}", name, value(expression.operands[index]));
  }
  return fmt::format("({}){{{}}}", file_.type(expression.type), members);
}

std::string Expressions::common_type(const Expression& left, const Expression& right) const {
  const auto fits = [&](const Expression& side) {
    return plan_.types[side.type].least >= INT64_MIN && plan_.types[side.type].most <= INT64_MAX;
  };
  return fits(left) && fits(right) ? "int64_t" : "lockstep_wide";
}

std::string Expressions::comparison(const Expression& expression, std::string_view sign) {
  const Expression& left = expression.operands[0];
  const Expression& right = expression.operands[1];
  const Type& type = plan_.types[left.type];
  const auto is_small = [](const Expression& side) {
    return side.kind == ExpressionKind::constant && side.number >= 0 && side.number <= INT32_MAX;
  };
  std::vector<std::string> parts;
  if (type.kind <= Type::Kind::integer) {
    const bool is_mixed =
        type.is_signed != plan_.types[right.type].is_signed && !is_small(left) && !is_small(right);
    const std::string cast = is_mixed ? "(" + common_type(left, right) + ")" : "";
    parts = {cast + operand(left), std::string(sign), cast + operand(right)};
    return joined(parts, " ");
  }
  if (type.kind == Type::Kind::text) {
    return fmt::format("lockstep_compare_text({}) {} 0", values(expression.operands), sign);
  }
  parts = {file_.shape(left.type), address(left), address(right)};
  return fmt::format("lockstep_compare({}) {} 0", joined(parts), sign);
}

// A chain of one operator needs no brackets, of which compilers allow only so many.
std::string Expressions::logic(const Expression& expression, std::string_view sign) {
  std::vector<std::string> sides;
  for (const Expression& side : expression.operands) {
    const bool binds = side.kind == expression.kind || (side.kind >= ExpressionKind::equal &&
                                                        side.kind <= ExpressionKind::negation);
    sides.push_back(binds ? value(side) : operand(side));
  }
  return joined(sides, sign);
}

std::string Expressions::negation(const Expression& condition) {
  switch (condition.kind) {
    case ExpressionKind::negation: {
      const Expression& inner = condition.operands[0];
      return inner.kind > ExpressionKind::negation ? operand(inner) : value(inner);
    }
    case ExpressionKind::equal: return comparison(condition, "!=");
    case ExpressionKind::less: return comparison(condition, ">=");
    case ExpressionKind::less_equal: return comparison(condition, ">");
    default: return "!" + operand(condition);
  }
}

std::string Expressions::value(const Expression& expression) {
  const std::vector<Expression>& operands = expression.operands;
  switch (expression.kind) {
    case ExpressionKind::constant: return constant(expression, false);
    case ExpressionKind::zero: return zero(expression.type);
    case ExpressionKind::make: return make(expression);
    case ExpressionKind::make_case: return make_case(expression);
    case ExpressionKind::is_case:
      return fmt::format("{} == {}", member(operand(operands[0]), "tag"),
                         plan_.c_type(operands[0].type).cases[expression.index].tag);
    case ExpressionKind::is_present: return member(operand(operands[0]), "present");
    case ExpressionKind::convert: {
      const std::string& type = file_.type(expression.type);
      const bool is_same = type == file_.type(operands[0].type);
      return (is_same ? "" : "(" + type + ")") + operand(operands[0]);
    }
    case ExpressionKind::equal: return comparison(expression, "==");
    case ExpressionKind::less: return comparison(expression, "<");
    case ExpressionKind::less_equal: return comparison(expression, "<=");
    case ExpressionKind::negation: return negation(operands[0]);
    case ExpressionKind::conjunction: return logic(expression, " && ");
    case ExpressionKind::disjunction: return logic(expression, " || ");
    case ExpressionKind::select: {
      const std::string first = operand(operands[0]);
      const std::string second = operand(operands[1]);
      const bool chains = operands[2].kind == ExpressionKind::select;
      return fmt::format("{} ? {} : {}", first, second,
                         chains ? value(operands[2]) : operand(operands[2]));
    }
    case ExpressionKind::bit_and:
    case ExpressionKind::bit_or:
    case ExpressionKind::bit_xor: {
      const std::string left = operand(operands[0]);
      const char sign = "&|^"[number_of(expression.kind) - number_of(ExpressionKind::bit_and)];
      return fmt::format("({})({} {} {})", file_.type(expression.type), left, sign,
                         operand(operands[1]));
    }
    case ExpressionKind::builtin: return builtin(expression, "NULL");
    default: return path(expression, false);
  }
}

std::string Expressions::operand(const Expression& expression) {
  const bool has_operator =
      expression.kind == ExpressionKind::is_case ||
      (expression.kind >= ExpressionKind::equal && expression.kind <= ExpressionKind::select);
  return has_operator ? "(" + value(expression) + ")" : value(expression);
}

std::string Expressions::address(const Expression& expression) {
  if (is_stored(expression)) return pointer_to(value(expression));
  const bool is_literal =
      expression.kind == ExpressionKind::make || expression.kind == ExpressionKind::make_case ||
      (expression.kind == ExpressionKind::constant && expression.type == TypeId::text);
  if (is_literal) return "&" + value(expression);
  const std::string& type = file_.type(expression.type);
  return fmt::format("({}[]){{{}}}", type, value(expression));
}

}  // namespace lockstep::emit
