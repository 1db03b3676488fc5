#include "ir/type.h"

#include <fmt/format.h>

#include "base/text.h"

namespace lockstep::ir {

Types basic_types() {
  Types types;
  types.add({.kind = Type::Kind::record});
  types.add({.kind = Type::Kind::boolean, .name = "bool"});
  types.add({.kind = Type::Kind::integer,
             .name = "Int",
             .least = INT64_MIN,
             .most = INT64_MAX,
             .bits = 64,
             .is_signed = true});
  types.add({.kind = Type::Kind::text});
  return types;
}

std::string name_of(const Types& types, TypeId type) {
  const Type& found = types[type];
  if (!found.name.empty()) return found.name;
  const auto inner = [&](TypeId part) { return name_of(types, part); };
  std::vector<std::string> parts;
  switch (found.kind) {
    case Type::Kind::integer: return fmt::format("{}..{}", found.least, found.most);
    case Type::Kind::optional: return inner(found.element) + "?";
    case Type::Kind::array: return fmt::format("[{}; {}]", inner(found.element), found.length);
    case Type::Kind::list: return fmt::format("List<{}>", inner(found.element));
    case Type::Kind::map: return fmt::format("Map<{}, {}>", inner(found.key), inner(found.element));
    case Type::Kind::sum:
      for (const Case& each : found.cases) {
        parts.push_back(found.bare ? inner(each.fields[0].type) : each.name);
      }
      return joined(parts, " or ");
    case Type::Kind::record: {
      const bool tuple = found.fields.empty() || found.fields[0].name == "0";
      for (const Field& field : found.fields) {
        parts.push_back(tuple ? inner(field.type) : field.name + ": " + inner(field.type));
      }
      return tuple ? fmt::format("({})", joined(parts)) : fmt::format("{{{}}}", joined(parts));
    }
    default: return "String";
  }
}

}  // namespace lockstep::ir
