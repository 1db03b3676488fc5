#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "program/codec.h"
#include "program/json.h"

namespace lockstep {
namespace {

using ir::Integer;
using ir::TypeId;
using TypeKind = ir::Type::Kind;
using Form = JsonNode::Kind;

// Users' text in a message, which it must not swamp.
std::string shown(std::string_view text) {
  size_t end = std::min<size_t>(text.size(), 60);
  while (end > 0 && end < text.size() && (text[end] & 0xc0) == 0x80) --end;
  return printable(text.substr(0, end)) + (end < text.size() ? "…" : "");
}

std::string shown(const JsonNode& node) {
  switch (node.kind) {
    case Form::array: return "a list of " + counted(node.items.size(), "item");
    case Form::object: return "an object with " + counted(node.items.size(), "field");
    case Form::string: return '"' + shown(node.text) + '"';
    default: return shown(node.text);
  }
}

// Where a value lies. The words are put together only for an error.
struct Path {
  const Path* parent = nullptr;
  std::string_view name;
  std::optional<size_t> index;

  std::string steps() const {
    if (parent == nullptr) return "";
    const std::string start = parent->steps();
    if (index) return fmt::format("{}[{}]", start, *index);
    return start + (start.empty() ? "" : ".") + shown(name);
  }
};

struct Parser {
  const ir::Types& types;
  std::string_view what;

  [[noreturn]] void refuse(const Path& path, std::string_view problem) const {
    std::string subject(what);
    if (path.parent != nullptr) {
      subject = fmt::format("`{}`{}{}", path.steps(), what.empty() ? "" : " in ", what);
    }
    throw Error(fmt::format("{} {}", subject.empty() ? "the JSON" : subject, problem));
  }

  [[noreturn]] void mismatch(const Path& path, std::string_view wanted,
                             const JsonNode& node) const {
    refuse(path, fmt::format("must be {}, not {}", wanted, shown(node)));
  }

  template <class Item>
  size_t position_of(std::string_view kind, const std::string& name, const std::vector<Item>& all,
                     const Path& path) const {
    const auto found = std::ranges::find(all, name, &Item::name);
    if (found != all.end()) return found - all.begin();
    std::vector<std::string> known(all.size());
    std::ranges::transform(all, known.begin(), &Item::name);
    refuse(path, "has an " + unknown_name(kind, shown(name), known));
  }

  void require_list(const JsonNode& node, size_t length, const Path& path) const {
    if (node.kind == Form::array && node.items.size() == length) return;
    mismatch(path, "a list of " + counted(length, "item"), node);
  }

  std::vector<Datum> fields(const std::vector<ir::Field>& all, const JsonNode& node,
                            const Path& path) const {
    std::vector<Datum> items(all.size());
    if (is_positional(all)) {
      require_list(node, all.size(), path);
      for (size_t at = 0; at < all.size(); ++at) {
        items[at] = value(all[at].type, node.items[at], {&path, {}, at});
      }
      return items;
    }
    if (node.kind != Form::object) mismatch(path, "an object", node);
    std::vector<bool> given(all.size());
    for (const JsonNode& member : node.items) {
      const size_t at = position_of("field", member.key, all, path);
      if (given[at]) refuse({&path, member.key}, "is given twice");
      given[at] = true;
      items[at] = value(all[at].type, member, {&path, member.key});
    }
    for (size_t at = 0; at < all.size(); ++at) {
      if (given[at] || types[all[at].type].kind == TypeKind::optional) continue;
      refuse({&path, all[at].name}, "is missing");
    }
    return items;
  }

  Datum bare(TypeId id, const JsonNode& node, const Path& path) const {
    for (Integer which = 0; const ir::Case& each : types[id].cases) {
      try {
        return {.number = which, .items = {value(each.fields[0].type, node, path)}};
      } catch (const Error&) {
        ++which;
      }
    }
    mismatch(path, name_of(types, id), node);
  }

  Datum alternative(TypeId id, const JsonNode& node, const Path& path) const {
    const ir::Type& type = types[id];
    const bool tagged = node.kind == Form::object && node.items.size() == 1;
    if (!tagged && node.kind != Form::string) {
      mismatch(path, fmt::format("a case of `{}`", name_of(types, id)), node);
    }
    const std::string& name = tagged ? node.items[0].key : node.text;
    Datum datum{.number = position_of("case", name, type.cases, path)};
    const std::vector<ir::Field> all = fields_of(type, datum.number);
    if (tagged) {
      datum.items = fields(all, node.items[0], {&path, name});
    } else if (!all.empty()) {
      refuse(path, fmt::format("needs the fields of `{0}`, as in {{\"{0}\": {1}}}", name,
                               is_positional(all) ? "[...]" : "{...}"));
    }
    return datum;
  }

  Datum entries(const ir::Type& type, const JsonNode& node, const Path& path) const {
    const bool named = types[type.key].kind == TypeKind::text;
    if (node.kind != (named ? Form::object : Form::array)) {
      mismatch(path, named ? "an object" : "a list of pairs", node);
    }
    std::map<std::string, std::pair<Datum, Datum>> sorted;
    for (size_t at = 0; const JsonNode& entry : node.items) {
      const Path place = named ? Path{&path, entry.key} : Path{&path, {}, at++};
      if (!named) require_list(entry, 2, place);
      Datum key =
          named ? Datum{.text = entry.key} : value(type.key, entry.items[0], {&place, {}, 0});
      const auto [found, is_new] = sorted.try_emplace(encode(types, type.key, key));
      if (!is_new) refuse(place, named ? "is given twice" : "repeats a key");
      found->second = {std::move(key), named
                                           ? value(type.element, entry, place)
                                           : value(type.element, entry.items[1], {&place, {}, 1})};
    }
    Datum datum;
    for (auto& [bytes, entry] : sorted) {
      datum.items.push_back(std::move(entry.first));
      datum.items.push_back(std::move(entry.second));
    }
    return datum;
  }

  Datum integer(const ir::Type& type, const JsonNode& node, const Path& path) const {
    const auto number = node.kind == Form::number ? whole_number(node.text) : std::nullopt;
    if (number && type.least <= *number && *number <= type.most) return {.number = *number};
    const bool is_wide = !number && type.least <= INT64_MIN && node.kind != Form::number;
    mismatch(
        path,
        "a whole number" + (is_wide ? "" : fmt::format(" from {} to {}", type.least, type.most)),
        node);
  }

  Datum value(TypeId id, const JsonNode& node, const Path& path) const {
    const ir::Type& type = types[id];
    Datum datum;
    switch (type.kind) {
      case TypeKind::boolean:
        if (node.kind != Form::boolean) mismatch(path, "true or false", node);
        return {.number = node.text == "true"};
      case TypeKind::integer: return integer(type, node, path);
      case TypeKind::text:
        if (node.kind != Form::string) mismatch(path, "a string", node);
        return {.text = node.text};
      case TypeKind::optional:
        if (node.kind != Form::null) datum.items.push_back(value(type.element, node, path));
        break;
      case TypeKind::record:
        if (id == TypeId::unit && node.kind == Form::null) break;
        return {.items = fields(type.fields, node, path)};
      case TypeKind::sum: return type.bare ? bare(id, node, path) : alternative(id, node, path);
      case TypeKind::map: return entries(type, node, path);
      case TypeKind::array: require_list(node, type.length, path); [[fallthrough]];
      case TypeKind::list:
        if (node.kind != Form::array) mismatch(path, "a list", node);
        for (const JsonNode& item : node.items) {
          datum.items.push_back(value(type.element, item, {&path, {}, datum.items.size()}));
        }
        break;
    }
    return datum;
  }

  JsonNode tree(std::string_view json) const {
    try {
      return read_json(json);
    } catch (const Error& error) {
      refuse({}, fmt::format("is not valid{}: {}", what.empty() ? "" : " JSON", error.what()));
    }
  }

  // Text could take any word, so it comes last.
  Datum bare_word(TypeId id, std::string_view text) const {
    for (const bool takes_text : {false, true}) {
      for (Integer which = -1; const ir::Case& each : types[id].cases) {
        ++which;
        if ((types[each.fields[0].type].kind == TypeKind::text) != takes_text) continue;
        try {
          return {.number = which, .items = {word(each.fields[0].type, text)}};
        } catch (const Error&) {
          continue;
        }
      }
    }
    mismatch({}, name_of(types, id), {Form::string, std::string(text)});
  }

  Datum word(TypeId id, std::string_view text) const {
    const ir::Type& type = types[id];
    if (type.kind == TypeKind::optional) {
      return text == "null" ? Datum{} : Datum{.items = {word(type.element, text)}};
    }
    if (type.bare) return bare_word(id, text);
    if (type.kind == TypeKind::text) return {.text = std::string(text)};
    // What cannot begin JSON of any structure is judged as it stands, for a plainer message.
    const size_t start = text.find_first_not_of(" \t\r\n");
    if (start != std::string_view::npos && std::string_view("[{\"").find(text[start]) < 3) {
      return value(id, tree(text), {});
    }
    JsonNode node{Form::string, std::string(text)};
    if (type.kind != TypeKind::sum) {
      if (text == "null") node.kind = Form::null;
      if (text == "true" || text == "false") node.kind = Form::boolean;
      if (!text.empty() && text != "-" &&
          text.find_first_not_of("0123456789", text[0] == '-' ? 1 : 0) == std::string_view::npos) {
        node.kind = Form::number;
      }
    }
    return value(id, node, {});
  }
};

}  // namespace

Datum parse_json(const ir::Types& types, TypeId type, std::string_view json,
                 std::string_view what) {
  const Parser parser{types, what};
  return parser.value(type, parser.tree(json), {});
}

Datum parse_json(const ir::Types& types, TypeId type, const JsonNode& node, std::string_view what) {
  return Parser{types, what}.value(type, node, {});
}

Datum parse_word(const ir::Types& types, TypeId type, std::string_view word,
                 std::string_view what) {
  const Parser parser{types, what};
  if (!is_utf8(word)) parser.refuse({}, "is not UTF-8 text");
  return parser.word(type, word);
}

}  // namespace lockstep
