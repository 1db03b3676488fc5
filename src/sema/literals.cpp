// Values that are written out: numbers, text, lists, records and cases.
#include "base/text.h"
#include "sema/body.h"

namespace lockstep::sema {
namespace {

Value part_as(Body& body, const Node& node, const Want& want) {
  const Value value = body.lower(node, want);
  body.take(value, node.span);
  return want.firm ? body.coerce(value, want.type, node.span) : value;
}

Value interpolation(Body& body, const Node& node) {
  return concatenation(
      body.in_order(node.size(), [&](size_t at) { return to_text(body.lower(node[at])); }));
}

Value tuple(Body& body, const Node& node, const Want& want) {
  const TypeId wanted = body.types.present(want.type);
  const bool fits = body.types.is_tuple(wanted) && body.types[wanted].fields.size() == node.size();
  Values parts = body.in_order(node.size(), [&](size_t at) {
    const TypeId type = fits ? body.types[wanted].fields[at].type : never;
    return part_as(body, node[at], want.firm ? firm(type) : Want{type});
  });
  std::vector<TypeId> types;
  for (const Value& part : parts) types.push_back(part->type);
  return body.adopt(term(Form::make, body.types.tuple(types), std::move(parts)), node.span);
}

Value repeat(Body& body, const Node& node, const Want& want) {
  const TypeId wanted = body.types.present(want.type);
  const TypeId element = body.types.is_sequence(wanted) ? body.types[wanted].element : never;
  const Value item = part_as(body, node[0], want.firm ? firm(element) : Want{element});
  const Value length = body.analyser.evaluate(node[1], body.types.range({1, UINT32_MAX}));
  if (is_never(length) || is_never(item)) return nothing();
  Value zeros = body.zero(body.types.array(item->type, length->number));
  if (same(item, body.zero(item->type))) return zeros;
  if (length->number <= 64 && is_constant(item)) {
    return term(Form::make, zeros->type, Values(length->number, item));
  }
  Value result = body.spill(zeros);
  body.count(integer(0), integer(length->number),
             [&](const Value& index) { body.assign(body.element(result, index), item); });
  return result;
}

// `values` are the entries in their order. The fields of a declared type that are left out are
// zero.
Value declared_record(Body& body, const Node& node, TypeId type, std::optional<uint32_t> which) {
  std::vector<ir::Field> fields = body.types[type].fields;
  if (which) std::ranges::copy(body.types[type].cases[*which].fields, std::back_inserter(fields));
  body.analyser.spend(fields.size());
  Names<size_t> places;
  for (size_t at = 0; at < fields.size(); ++at) places[fields[at].name] = at;
  const std::span<const Node> entries = node.from(1);
  const Values given = body.in_order(entries.size(), [&](size_t at) {
    if (!entries[at].is(Kind::entry)) return nothing();
    const size_t* place = find_in(places, entries[at][0].text);
    if (place == nullptr) body.unknown_field(type, fields, entries[at][0]);
    return part_as(body, entries[at][1], firm(place == nullptr ? never : fields[*place].type));
  });
  Values parts(fields.size());
  for (size_t at = 0; at < entries.size(); ++at) {
    const size_t* place =
        entries[at].is(Kind::entry) ? find_in(places, entries[at][0].text) : nullptr;
    if (place != nullptr && body.analyser.is_first(!parts[*place], entries[at][0], "a field")) {
      parts[*place] = given[at];
    }
  }
  for (size_t at = 0; at < parts.size(); ++at) {
    if (!parts[at]) parts[at] = body.zero(fields[at].type);
  }
  return body.adopt(
      term(which ? Form::make_case : Form::make, type, std::move(parts), which.value_or(0)),
      node.span);
}

// Each entry is a name and a value.
Value loose_record(Body& body, const std::vector<std::pair<const Node*, const Node*>>& entries,
                   const Want& want) {
  TypeTable& types = body.types;
  const TypeId wanted = types.present(want.type);
  std::vector<std::string_view> names;
  Words taken;
  Values parts = body.in_order(entries.size(), [&](size_t at) {
    const Node& name = *entries[at].first;
    body.analyser.is_first(taken.insert(name.text).second, name, "a field");
    names.push_back(name.text);
    const auto index = types.field_index(wanted, name.text);
    const TypeId type = index                          ? types[wanted].fields[*index].type
                        : types.is(wanted, Shape::map) ? types[wanted].element
                                                       : never;
    return part_as(body, *entries[at].second, want.firm ? firm(type) : Want{type});
  });
  if (entries.empty()) return body.zero(types.map(never, never));
  return body.adopt(body.record(names, std::move(parts)), body.here);
}

Value record_literal(Body& body, const Node& node, const Want& want) {
  const Node& name = node[0];
  const std::optional<TypeId> type = body.analyser.find_type(name);
  if (type && body.types.is(*type, Shape::record)) return declared_record(body, node, *type, {});
  const auto found = body.find_case(name, want.type);
  if (found && found->first != never) {
    return declared_record(body, node, found->first, found->second);
  }
  std::vector<std::pair<const Node*, const Node*>> entries;
  bool is_damaged = found || type == never || body.analyser.excused.contains(name.text);
  for (const Node& entry : node.from(1)) {
    if (entry.is(Kind::entry)) entries.emplace_back(&entry[0], &entry[1]);
    is_damaged |= entry.is(Kind::error);
  }
  Value loose = loose_record(body, entries, want);
  if (is_damaged) return nothing();
  if (name.is(Kind::path)) return body.unknown_case(name, want.type);
  if (!type) return loose;
  body.error(
      "not_a_record", name.span, fmt::format("`{}` is not a record", name.text),
      body.types.is(*type, Shape::sum)
          ? fmt::format("name a case, as in `{}::{}`", name.text, body.types[*type].cases[0].name)
          : "write a value of the type without braces");
  return nothing();
}

// The keys are computed, or are not text.
Value keyed_map(Body& body, const Call& call) {
  TypeTable& types = body.types;
  const TypeId wanted = types.present(call.want.type);
  const bool is_firm = call.want.firm && types.is(wanted, Shape::map);
  const Values parts = body.in_order(call.arguments.size(), [&](size_t at) {
    const TypeId type = !is_firm ? never : at % 2 == 0 ? types[wanted].key : types[wanted].element;
    return part_as(body, call.arguments[at], firm(type));
  });
  std::array<Values, 2> columns;
  for (size_t at = 0; at < parts.size(); ++at) columns[at % 2].push_back(parts[at]);
  const TypeId type = types.map(body.common_type(columns[0]), body.common_type(columns[1]));
  Value result = body.zero(type);
  for (size_t at = 0; at < parts.size(); at += 2) {
    if (result->depth > 32) result = body.spill(result);
    result =
        builtin(Builtin::insert, type,
                {result, body.coerce(parts[at], types[type].key, call.arguments[at].span),
                 body.coerce(parts[at + 1], types[type].element, call.arguments[at + 1].span)});
  }
  return result;
}

}  // namespace

Value Body::literal(const Node& node, const Want& want) {
  const auto misplaced = [&](const char* cause, const char* fix) {
    error("misplaced_expression", node.span, cause, fix);
    return nothing();
  };
  switch (node.kind) {
    case Kind::integer:
      return integer(node.number,
                     node.number <= INT64_MAX ? TypeId::integer : types.built_in().at("u64"));
    case Kind::boolean: return boolean(node.number != 0);
    case Kind::string: return text(node.text);
    case Kind::unit: return unit();
    case Kind::interpolation: return interpolation(*this, node);
    case Kind::tuple: return tuple(*this, node, want);
    case Kind::sequence: return sequence(node.children, want);
    case Kind::repeat: return repeat(*this, node, want);
    case Kind::record: return record_literal(*this, node, want);
    case Kind::range:
      return misplaced("a range can only follow `in`, or be a type or a pattern",
                       "for a list, write `range(first, end)`");
    case Kind::borrow:
      return misplaced("`&mut` can only be given for a parameter that is `&mut`", "remove it");
    case Kind::lambda:
      return misplaced("`=>` can only be given to `map`, `filter`, `find`, `any`, `all` or `count`",
                       "declare a `fn`");
    default: return nothing();
  }
}

Value Body::sequence(std::span<const Node> items, const Want& want) {
  const TypeId wanted = types.present(want.type);
  const TypeId hint = types.is_sequence(wanted) ? types[wanted].element : never;
  const Want each = want.firm ? firm(hint) : Want{hint};
  Values parts = in_order(items.size(), [&](size_t at) { return part_as(*this, items[at], each); });
  const TypeId element = each.firm ? hint : common_type(parts);
  for (size_t at = 0; at < parts.size(); ++at) {
    parts[at] = coerce(parts[at], element, items[at].span);
  }
  const bool is_array = types.is(wanted, Shape::array) && types[wanted].length == parts.size();
  const TypeId type = is_array ? types.array(element, parts.size()) : types.list(element);
  return term(Form::make, type, std::move(parts));
}

Value Body::pairs(const Call& call) {
  if (call.arguments.size() % 2 != 0) {
    error("argument_count", call.node.span, "`map` takes a value after each key",
          "write `map(\"key\", value, ...)`");
    return give_up(call);
  }
  std::vector<std::pair<const Node*, const Node*>> entries;
  for (size_t at = 0; at < call.arguments.size(); at += 2) {
    const Node& key = call.arguments[at];

    if (!key.is(Kind::string) || !is_field_name(key.text)) return keyed_map(*this, call);
    entries.emplace_back(&key, &call.arguments[at + 1]);
  }
  return loose_record(*this, entries, call.want);
}

std::optional<std::pair<TypeId, uint32_t>> Body::find_case(const Node& name, TypeId hint) {
  const auto in = [&](TypeId type,
                      std::string_view text) -> std::optional<std::pair<TypeId, uint32_t>> {
    const auto index = type == never      ? 0U
                       : types[type].bare ? std::nullopt
                                          : types.case_index(type, text);
    return index ? std::optional(std::pair(type, *index)) : std::nullopt;
  };
  hint = types.present(hint);
  if (name.is(Kind::path)) {
    const std::optional<TypeId> type = analyser.find_type(name[0]);
    if (type || !routine.is_fragment) return type ? in(*type, name[1].text) : std::nullopt;
    if (analyser.guessed_types.contains(hint)) return in(hint, name[1].text);
    const TypeId* guessed = find_in(analyser.guessed_sums, name[0].text);
    return guessed == nullptr ? std::nullopt : in(*guessed, name[1].text);
  }
  if (!name.is(Kind::name)) return std::nullopt;
  if (const auto hinted = hint == never ? std::nullopt : in(hint, name.text)) return hinted;
  const std::vector<TypeId>* sums = find_in(analyser.sums_with_case, name.text);
  if (sums == nullptr) return std::nullopt;
  if (sums->size() == 1 || (*sums)[0] == never || (*sums)[1] == never) {
    return in(sums->size() == 1 ? sums->front() : never, name.text);
  }
  error("ambiguous_name", name.span,
        fmt::format("`{}` is a case of both `{}` and `{}`", name.text, types.name((*sums)[0]),
                    types.name((*sums)[1])),
        fmt::format("name the type, as in `{}::{}`", types.name((*sums)[0]), name.text));
  return in(never, name.text);
}

Value Body::make_case(TypeId sum, uint32_t index, std::span<const Node> arguments, Span span) {
  const auto fields = sum == never ? std::span<const ir::Field>() : types[sum].cases[index].fields;
  const bool fits = fields.size() == arguments.size() && sum != never;
  if (!fits && sum != never && std::ranges::count(arguments, Kind::error, &Node::kind) == 0) {
    error("argument_count", span,
          fmt::format("the case `{}` holds {}, not {}", types[sum].cases[index].name,
                      counted(fields.size(), "value"), arguments.size()),
          fields.empty() ? "remove the parentheses" : "give a value for each field");
  }
  const Values own = in_order(arguments.size(), [&](size_t at) {
    return part_as(*this, arguments[at], firm(fits ? fields[at].type : never));
  });
  if (!fits) return nothing();
  Values parts;
  for (const ir::Field& common : types[sum].fields) parts.push_back(zero(common.type));
  parts.insert(parts.end(), own.begin(), own.end());
  return adopt(term(Form::make_case, sum, std::move(parts), index), span);
}

Value Body::unknown_case(const Node& name, TypeId hint) {
  const bool is_path = name.is(Kind::path);
  const std::optional<TypeId> type = is_path ? analyser.find_type(name[0]) : types.present(hint);
  if (!type) analyser.unknown_type(name[0]);
  if (!type || *type == never) return nothing();
  const std::string_view last = is_path ? name[1].text : name.text;
  std::string fix = analyser.spell(last)
                        .among(types[*type].cases, &ir::Case::name)
                        .fix_or_list("declare it in the type");
  if (is_path) {
    fix = analyser.spell(name.text)
              .among(analyser.domains,
                     [&](const auto& each) {
                       return each.first.starts_with(name[0].text) &&
                                      edit_distance(each.first, name.text) <= 2
                                  ? each.first
                                  : "";
                     })
              .fix(fix);
  }
  error(
      "unknown_case", name.span,
      fmt::format("`{}` has no case{} `{}`", types.name(*type), is_path ? " or domain" : "", last),
      fix);
  return nothing();
}

void Body::unknown_field(TypeId type, const std::vector<ir::Field>& fields, const Node& name) {
  const std::string shown = types.name(type);
  error("unknown_field", name.span, fmt::format("`{}` has no field `{}`", shown, name.text),
        analyser.guessed_types.contains(type)
            ? fmt::format("nothing here shows its type; declare `data {} {{ ... }}`", shown)
            : analyser.spell(name.text)
                  .among(fields, &ir::Field::name)
                  .fix_or_list("only a record has fields"));
}

}  // namespace lockstep::sema
