#include <fmt/format.h>

#include <optional>

#include "program/codec.h"
#include "program/json.h"

namespace lockstep {
namespace {

using ir::TypeId;
using TypeKind = ir::Type::Kind;

// The type of the value that an optional or a bare sum holds, and is shown as.
std::optional<TypeId> content_of(const ir::Type& type, const Datum& datum) {
  if (type.kind == TypeKind::optional && !datum.items.empty()) return type.element;
  if (type.bare) return type.cases.at(datum.number).fields[0].type;
  return std::nullopt;
}

bool is_left_out(const ir::Field& field, const Datum& datum) {
  return field.omissible && datum.items.empty();
}

struct JsonWriter {
  const ir::Types& types;
  std::string out;

  void separate() {
    if (out.back() != '[' && out.back() != '{') out += ", ";
  }

  void member(std::string_view name) {
    separate();
    out += json_string(name) + ": ";
  }

  void fields(const std::vector<ir::Field>& all, const Datum& datum) {
    const bool positional = is_positional(all);
    out += positional ? '[' : '{';
    for (size_t at = 0; at < all.size(); ++at) {
      if (!positional && is_left_out(all[at], datum.items.at(at))) continue;
      positional ? separate() : member(all[at].name);
      value(all[at].type, datum.items.at(at));
    }
    out += positional ? ']' : '}';
  }

  void entries(const ir::Type& type, const Datum& datum) {
    const bool named = types[type.key].kind == TypeKind::text;
    out += named ? '{' : '[';
    for (size_t at = 0; at < datum.items.size(); at += 2) {
      if (named) {
        member(datum.items[at].text);
      } else {
        separate();
        out += '[';
        value(type.key, datum.items[at]);
        out += ", ";
      }
      value(type.element, datum.items.at(at + 1));
      if (!named) out += ']';
    }
    out += named ? '}' : ']';
  }

  void alternative(const ir::Type& type, const Datum& datum) {
    const std::string name = json_string(type.cases.at(datum.number).name);
    if (datum.items.empty()) {
      out += name;
      return;
    }
    out += "{" + name + ": ";
    fields(fields_of(type, datum.number), datum);
    out += '}';
  }

  void value(TypeId id, const Datum& datum) {
    const ir::Type& type = types[id];
    if (const auto content = content_of(type, datum)) {
      value(*content, datum.items.at(0));
      return;
    }
    switch (id == TypeId::unit ? TypeKind::optional : type.kind) {
      case TypeKind::boolean: out += datum.number != 0 ? "true" : "false"; break;
      case TypeKind::integer: out += fmt::to_string(datum.number); break;
      case TypeKind::text: out += json_string(datum.text); break;
      case TypeKind::optional: out += "null"; break;
      case TypeKind::record: fields(type.fields, datum); break;
      case TypeKind::sum: alternative(type, datum); break;
      case TypeKind::map: entries(type, datum); break;
      case TypeKind::array:
      case TypeKind::list:
        out += '[';
        for (const Datum& item : datum.items) {
          separate();
          value(type.element, item);
        }
        out += ']';
        break;
    }
  }
};

Value fields_value(const ir::Types& types, const std::vector<ir::Field>& fields,
                   const Datum& datum) {
  const bool positional = is_positional(fields);
  Value value{positional ? Value::Kind::array : Value::Kind::record};
  for (size_t at = 0; at < fields.size(); ++at) {
    if (!positional && is_left_out(fields[at], datum.items.at(at))) continue;
    value.add(positional ? "" : fields[at].name,
              value_of(types, fields[at].type, datum.items.at(at)));
  }
  return value;
}

}  // namespace

std::string json_text(const ir::Types& types, TypeId type, const Datum& datum) {
  JsonWriter writer{types};
  writer.value(type, datum);
  return std::move(writer.out);
}

std::string result_text(const ir::Types& types, TypeId type, const Datum& datum) {
  const ir::Type& found = types[type];
  if (const auto content = content_of(found, datum)) {
    return result_text(types, *content, datum.items.at(0));
  }
  if (found.kind == TypeKind::text) return datum.text;
  if (found.kind == TypeKind::sum && datum.items.empty()) return found.cases.at(datum.number).name;
  return json_text(types, type, datum);
}

Value value_of(const ir::Types& types, TypeId type, const Datum& datum) {
  const ir::Type& found = types[type];
  if (const auto content = content_of(found, datum)) {
    return value_of(types, *content, datum.items.at(0));
  }
  Value value;
  switch (type == TypeId::unit ? TypeKind::optional : found.kind) {
    case TypeKind::boolean: return {Value::Kind::boolean, json_text(types, type, datum)};
    case TypeKind::integer: return {Value::Kind::integer, json_text(types, type, datum)};
    case TypeKind::text: return {Value::Kind::string, datum.text};
    case TypeKind::optional: return Value::symbol("()");
    case TypeKind::record: return fields_value(types, found.fields, datum);
    case TypeKind::sum:
      if (datum.items.empty()) return Value::symbol(found.cases.at(datum.number).name);
      value.add(found.cases.at(datum.number).name,
                fields_value(types, fields_of(found, datum.number), datum));
      break;
    case TypeKind::map:
      for (size_t at = 0; at < datum.items.size(); at += 2) {
        value.add(types[found.key].kind == TypeKind::text
                      ? datum.items[at].text
                      : json_text(types, found.key, datum.items[at]),
                  value_of(types, found.element, datum.items.at(at + 1)));
      }
      break;
    case TypeKind::array:
    case TypeKind::list:
      value.kind = found.kind == TypeKind::list ? Value::Kind::queue : Value::Kind::array;
      for (const Datum& item : datum.items) value.add("", value_of(types, found.element, item));
      break;
  }
  return value;
}

}  // namespace lockstep
