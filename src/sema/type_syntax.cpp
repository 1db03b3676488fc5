// From types as they are written to types in the table.
#include "sema/analyser.h"

namespace lockstep::sema {

TypeId Analyser::type_of(const Node& node) {
  const Node* hole = nullptr;
  const TypeId type = resolve(node, hole);
  if (hole == nullptr) return type;
  error("untyped_value", hole->span, fmt::format("a bare `{}` is not supported here", hole->text),
        hole->text == "List"
            ? "say what it holds, as in `List<String>`"
            : "name a `data` type, or say what it holds, as in `Map<String, Int>`");
  return never;
}

Inferred Analyser::open_type(const Node& node) {
  const Node* hole = nullptr;
  const TypeId type = resolve(node, hole);
  return {.type = type, .open = !node || hole != nullptr};
}

TypeId Analyser::resolve(const Node& node, const Node*& hole) {
  const Level level(*this, node.span);
  TypeId type = never;
  std::vector<TypeId> parts;
  switch (node.kind) {
    case Kind::named_type: type = named_type(node, hole); break;
    case Kind::array_type: type = array_type(node, hole); break;
    case Kind::range: return range_type(node);
    case Kind::optional_type: return types.optional(resolve(node[0], hole));
    case Kind::tuple_type:
      for (const Node& part : node.children) parts.push_back(resolve(part, hole));
      return types.tuple(parts);
    default: return never;
  }
  if (!types.collects_owned(type)) return type;
  error("owned_in_collection", node.span, "a list, an array or a map cannot hold owned values",
        "keep each in a variable or a field of its own");
  return never;
}

TypeId Analyser::named_type(const Node& node, const Node*& hole) {
  const bool is_defined = type_names.contains(node.text);
  const size_t wanted = is_defined ? 0 : node.text == "Map" ? 2 : node.text == "List" ? 1 : 0;
  if (!is_defined && node.size() == 0 && (wanted != 0 || node.text == "Any")) {
    hole = &node;
    return wanted == 1 ? types.list(never) : never;
  }
  const std::optional<TypeId> plain = find_type(node);
  if (wanted == 0 && !plain) return unknown_type(node);
  if (node.size() != wanted) {
    error("type_arguments", node.span,
          fmt::format("`{}` takes {} in `<>`", node.text,
                      std::array{"no types", "one type", "two types"}[wanted]),
          fmt::format("write `{}{}`", node.text, std::array{"", "<Item>", "<Key, Value>"}[wanted]));
    return never;
  }
  if (wanted == 0) return *plain;
  const TypeId last = resolve(node[wanted - 1], hole);
  return wanted == 1 ? types.list(last) : types.map(type_of(node[0]), last);
}

std::optional<TypeId> Analyser::find_type(const Node& name) {
  if (Definition* defined = find_in(type_names, name.text)) {
    return defined_type(*defined, name.span);
  }
  const TypeId* found = find_in(types.built_in(), name.text);
  return found == nullptr ? std::nullopt : std::optional(*found);
}

TypeId Analyser::unknown_type(const Node& node) {
  static const Names<std::string_view> habits = {
      {"str", "write `String`"},   {"Boolean", "write `Bool`"},    {"Integer", "write `Int`"},
      {"BigInt", "write `Int`"},   {"Unit", "write `()`"},         {"Option", "write `T?`"},
      {"Vec", "write `List<T>`"},  {"Log", "write `List<T>`"},     {"HashMap", "write `Map<K, V>`"},
      {"Duration", "write `Int`"}, {"Set", "write `Map<K, Bool>`"}};
  if (node.text == "Float" || node.text == "f32" || node.text == "f64") {
    error("unsupported_type", node.span,
          fmt::format("`{}` is not supported: there are no floating-point numbers", node.text),
          "count in a small unit, such as cents, with `Int`");
    return never;
  }
  const std::string_view* habit = find_in(habits, node.text);
  error("unknown_type", node.span, fmt::format("there is no type `{}`", node.text),
        habit != nullptr ? std::string(*habit)
                         : spell(node.text)
                               .among(type_names)
                               .among(types.built_in())
                               .consider("Map")
                               .consider("List")
                               .fix("declare it with `data`, `type` or `opaque`"));
  return never;
}

TypeId Analyser::range_type(const Node& node) {
  const Value least = evaluate(node[0], TypeId::integer);
  const Value end = evaluate(node[1], TypeId::integer);
  if (is_never(least) || is_never(end)) return never;
  const Interval values{least->number, end->number - node.number};
  if (values.least <= values.most) return types.range(values);
  error("empty_range", node.span, fmt::format("no number lies in {}", quote(node.span)),
        "write the lower end first");
  return never;
}

TypeId Analyser::array_type(const Node& node, const Node*& hole) {
  const TypeId element = resolve(node[0], hole);
  const Value length = evaluate(node[1], types.range({1, UINT32_MAX}));
  return is_never(length) ? never : types.array(element, length->number);
}

TypeId Analyser::defined_type(Definition& definition, Span use) {
  if (definition.type) return *definition.type;
  const Node& node = *definition.node;
  if (definition.in_progress) {
    error("circular_definition", use, fmt::format("the type `{}` contains itself", node.text),
          "keep the values in a map, and refer to them by key");
    return never;
  }
  definition.in_progress = true;
  const Level level(*this, node[0].span);
  if (node.is(Kind::opaque)) {
    definition.type = types.intern({.kind = Shape::text, .name = std::string(node.text)});
  } else {
    definition.type = node.is(Kind::alias) ? type_of(node[1]) : data_type(node);
  }
  return *definition.type;
}

std::vector<ir::Field> Analyser::fields_of(std::span<const Node> nodes, Words& taken) {
  std::vector<ir::Field> fields;
  for (const Node& field : nodes) {
    if (!field.is(Kind::field)) continue;
    const Node& name = field[0];
    if (name && !is_first(taken.insert(name.text).second, name, "a field")) continue;
    fields.push_back(
        {name ? std::string(name.text) : std::to_string(fields.size()), type_of(field[1])});
  }
  return fields;
}

TypeId Analyser::data_type(const Node& node) {
  Words fields;
  Words cases;
  ir::Type type{.name = std::string(node.text), .fields = fields_of(node.from(1), fields)};
  bool is_damaged = false;
  for (const Node& variant : node.from(1)) {
    is_damaged |= variant.is(Kind::error) ||
                  std::ranges::count(variant.children, Kind::error, &Node::kind) != 0;
    if (!variant.is(Kind::variant)) continue;
    if (!is_first(cases.insert(variant.text).second, variant[0], "a case")) continue;
    type.kind = Shape::sum;
    type.cases.push_back({std::string(variant.text), fields_of(variant.from(1), fields)});
    for (const ir::Field& own : type.cases.back().fields) fields.erase(own.name);
  }
  place = node[0].span;
  const TypeId id = is_damaged ? never : types.intern(std::move(type));
  for (const std::string_view name : cases) sums_with_case[name].push_back(id);
  return id;
}

}  // namespace lockstep::sema
