#include "sema/type_table.h"

#include <algorithm>

namespace lockstep::sema {
namespace {

constexpr uint32_t max_depth = 200;
constexpr uint64_t max_parts = 1'000'000;
constexpr uint64_t max_values = 16'000'000;
constexpr size_t max_alternatives = 64;

ir::Type sized(std::string name, uint8_t bits, bool is_signed) {
  const Integer half = Integer{1} << (bits - (is_signed ? 2 : 1));
  const Integer most = half - 1 + half;
  return {.kind = Shape::integer,
          .name = std::move(name),
          .least = is_signed ? -most - 1 : 0,
          .most = most,
          .bits = bits,
          .is_signed = is_signed};
}

std::optional<uint32_t> find(const std::unordered_map<std::string_view, uint32_t>& indices,
                             std::string_view name) {
  const auto found = indices.find(name);
  return found == indices.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

TypeTable::TypeTable() {
  for (const ir::Type& basic : ir::basic_types()) intern(basic);
  intern({.name = "_"});
  intern(sized("Int128", 128, true));
  intern(sized("i128", 128, true));
  built_in_ = {{"bool", TypeId::boolean},
               {"Bool", TypeId::boolean},
               {"Int", TypeId::integer},
               {"String", TypeId::text}};
  const auto add = [&](TypeId type) { built_in_[types_[type].name] = type; };
  for (const int bits : {8, 16, 32, 64}) {
    add(intern(sized("i" + std::to_string(bits), bits, true)));
    add(intern(sized("u" + std::to_string(bits), bits, false)));
  }
  add(intern(sized("usize", 64, false)));
}

bool TypeTable::is_tuple(TypeId type) const {
  return is(type, Shape::record) && types_[type].name.empty() && field_index(type, "0");
}

bool TypeTable::is_loose(TypeId type) const {
  return is(type, Shape::record) && type != TypeId::unit && types_[type].name.empty() &&
         !is_tuple(type);
}

bool TypeTable::collects_owned(TypeId type) const {
  return holds_owned(type) && (is_sequence(type) || is(type, Shape::map));
}

TypeId TypeTable::present(TypeId type) const {
  return is(type, Shape::optional) ? types_[type].element : type;
}

std::optional<uint32_t> TypeTable::field_index(TypeId type, std::string_view name) const {
  return find(facts_[type].fields, name);
}

std::optional<uint32_t> TypeTable::case_index(TypeId type, std::string_view name) const {
  return find(facts_[type].cases, name);
}

std::string TypeTable::name(TypeId type) const {
  constexpr size_t longest = 100;
  if (types_[type].name.empty() && facts_[type].parts > 50'000) return "...";
  const std::string whole = ir::name_of(types_, type);
  return whole.size() <= longest ? whole : whole.substr(0, whole.rfind(' ', longest)) + " ...";
}

TypeTable::Facts TypeTable::facts_of(const ir::Type& type) const {
  Facts facts{.has_holes = types_.size() == static_cast<size_t>(never),
              .holds_owned = owned_names.contains(type.name)};
  const auto add = [&](TypeId part, uint64_t times = 1) {
    const Facts& inner = facts_[part];
    facts.depth = std::max(facts.depth, inner.depth + 1);
    facts.parts += inner.parts;
    facts.values += inner.values * times;
    facts.has_holes |= inner.has_holes;
    facts.holds_owned |= inner.holds_owned;
  };
  for (const ir::Field& field : type.fields) add(field.type);
  for (const ir::Case& each : type.cases) {
    for (const ir::Field& field : each.fields) add(field.type);
  }
  if (type.kind == Shape::map) add(type.key);
  if (type.kind == Shape::optional || type.kind >= Shape::array) {
    add(type.element, std::max(type.length, 1U));
  }
  return facts;
}

TypeId TypeTable::intern(ir::Type type) {
  const auto known = ids_.lower_bound(type);
  if (known != ids_.end() && known->first == type) return known->second;
  Facts facts = facts_of(type);
  if (facts.depth > max_depth + 1) throw Excess{"a type here is nested more than 200 deep"};
  if (facts.parts > max_parts) throw Excess{"a type here has more than 1,000,000 parts"};
  if (facts.values > max_values) throw Excess{"a type here holds more than 16,000,000 values"};
  const TypeId id = types_.add(type);
  ids_.emplace_hint(known, std::move(type), id);
  for (uint32_t index = 0; const ir::Field& field : types_[id].fields) {
    facts.fields.emplace(field.name, index++);
  }
  for (uint32_t index = 0; const ir::Case& each : types_[id].cases) {
    facts.cases.emplace(each.name, index++);
  }
  return facts_.add(std::move(facts));
}

TypeId TypeTable::optional(TypeId element) {
  if (is(element, Shape::optional)) return element;
  return intern({.kind = Shape::optional, .element = element});
}

TypeId TypeTable::list(TypeId element) { return intern({.kind = Shape::list, .element = element}); }

TypeId TypeTable::array(TypeId element, uint32_t length) {
  return intern({.kind = Shape::array, .length = length, .element = element});
}

TypeId TypeTable::map(TypeId key, TypeId element) {
  return intern({.kind = Shape::map, .element = element, .key = key});
}

TypeId TypeTable::record(std::vector<ir::Field> fields) {
  return intern({.fields = std::move(fields)});
}

TypeId TypeTable::tuple(const std::vector<TypeId>& parts) {
  std::vector<ir::Field> fields(parts.size());
  for (size_t at = 0; at < parts.size(); ++at) fields[at] = {std::to_string(at), parts[at]};
  return record(std::move(fields));
}

TypeId TypeTable::range(Interval values) {
  return intern({.kind = Shape::integer,
                 .least = values.least,
                 .most = values.most,
                 .bits = 64,
                 .is_signed = true});
}

TypeId TypeTable::arithmetic(TypeId a, TypeId b) const {
  if (types_[a].name.empty()) a = TypeId::integer;
  if (types_[b].name.empty()) b = TypeId::integer;
  if (a == wide_exact || b == wide_exact) return wide_exact;
  const bool has_int = a == TypeId::integer || b == TypeId::integer;
  if (a == wide_sized || b == wide_sized) return has_int ? wide_exact : wide_sized;
  if (has_int) return TypeId::integer;
  for (const TypeId each : {a, b, built_in_.at("i16"), built_in_.at("i32")}) {
    if (range_of(each).contains(range_of(a)) && range_of(each).contains(range_of(b))) return each;
  }
  return built_in_.at("i64");
}

TypeId TypeTable::join(TypeId a, TypeId b) {
  if (a == b || b == never) return a;
  if (a == never) return b;
  if (const auto known = joins_.find({a, b}); known != joins_.end()) return known->second;
  return joins_[{a, b}] = join_anew(a, b);
}

TypeId TypeTable::join_anew(TypeId a, TypeId b) {
  if (is_nullable(a) || is_nullable(b)) {
    const auto inner = [&](TypeId type) {
      return present(type) == TypeId::unit ? never : present(type);
    };
    return optional(join(inner(a), inner(b)));
  }
  std::vector<TypeId> members;
  const auto add = [&](TypeId type) {
    for (TypeId& member : members) {
      if (const auto merged = merge(member, type)) {
        member = *merged;
        return;
      }
    }
    members.push_back(type);
  };
  for (const TypeId type : {a, b}) {
    if (!types_[type].bare) add(type);
    for (size_t at = 0; types_[type].bare && at < types_[type].cases.size(); ++at) {
      add(types_[type].cases[at].fields[0].type);
    }
  }
  if (members.size() == 1) return members[0];
  if (members.size() > max_alternatives) throw Excess{"a value here has more than 64 types"};
  ir::Type bare{.kind = Shape::sum, .bare = true};
  for (const TypeId member : members) {
    bare.cases.push_back({"case" + std::to_string(bare.cases.size()), {{"0", member}}});
  }
  return intern(std::move(bare));
}

// The join of two types that are alike enough to need no bare sum.
std::optional<TypeId> TypeTable::merge(TypeId a, TypeId b) {
  if (a == b) return a;
  const ir::Type& first = types_[a];
  const ir::Type& second = types_[b];
  if (is(a, Shape::integer) && is(b, Shape::integer)) {
    if (range_of(a).contains(range_of(b))) return a;
    return range_of(b).contains(range_of(a)) ? b : arithmetic(a, b);
  }
  if (is_sequence(a) && is_sequence(b)) {
    const TypeId element = join(first.element, second.element);
    const bool arrays = first.kind == Shape::array && second.kind == Shape::array;
    return arrays && first.length == second.length ? array(element, first.length) : list(element);
  }
  if (is(a, Shape::map) && is(b, Shape::map)) {
    return map(join(first.key, second.key), join(first.element, second.element));
  }
  if (is_loose(a) && is(b, Shape::map)) return merge_with_map(a, b);
  if (is_loose(b) && is(a, Shape::map)) return merge_with_map(b, a);
  if (is(a, Shape::record) && is(b, Shape::record)) return merge_records(a, b);
  return std::nullopt;
}

std::optional<TypeId> TypeTable::merge_records(TypeId a, TypeId b) {
  if (!types_[a].name.empty()) return converts(b, a) ? std::optional(a) : std::nullopt;
  if (!types_[b].name.empty()) return converts(a, b) ? std::optional(b) : std::nullopt;
  const bool tuples =
      is_tuple(a) && is_tuple(b) && types_[a].fields.size() == types_[b].fields.size();
  if (!tuples && !(is_loose(a) && is_loose(b))) return std::nullopt;
  std::vector<ir::Field> fields = types_[a].fields;
  for (ir::Field& field : fields) {
    const auto index = field_index(b, field.name);
    field.type = index ? join(field.type, types_[b].fields[*index].type) : optional(field.type);
    field.omissible |= !index || types_[b].fields[*index].omissible;
  }
  for (const ir::Field& field : types_[b].fields) {
    if (!field_index(a, field.name)) fields.push_back({field.name, optional(field.type), true});
  }
  return record(std::move(fields));
}

std::optional<TypeId> TypeTable::merge_with_map(TypeId record, TypeId map) {
  std::vector<ir::Field> fields = types_[record].fields;
  if (types_[map].key == never) {
    for (ir::Field& field : fields) field = {field.name, optional(field.type), true};
    return this->record(std::move(fields));
  }
  if (types_[map].key != TypeId::text) return std::nullopt;
  TypeId element = types_[map].element;
  for (const ir::Field& field : fields) {
    element = join(element, field.omissible ? present(field.type) : field.type);
  }
  return this->map(TypeId::text, element);
}

std::optional<uint32_t> TypeTable::case_for(TypeId bare, TypeId type) {
  const std::vector<ir::Case>& cases = types_[bare].cases;
  for (const bool exact : {true, false}) {
    for (uint32_t index = 0; index < cases.size(); ++index) {
      const TypeId member = cases[index].fields[0].type;
      if (exact ? member == type : converts(type, member)) return index;
    }
  }
  return std::nullopt;
}

bool TypeTable::converts(TypeId from, TypeId to) {
  if (from == to || from == never || to == never) return true;
  if (const auto known = conversions_.find({from, to}); known != conversions_.end()) {
    return known->second;
  }
  return conversions_[{from, to}] = converts_anew(from, to);
}

bool TypeTable::converts_anew(TypeId from, TypeId to) {
  const ir::Type& source = types_[from];
  const ir::Type& target = types_[to];
  if (present(from) == TypeId::unit) return is(to, Shape::optional);
  if (is(from, Shape::optional) || is(to, Shape::optional)) {
    return converts(present(from), present(to));
  }
  if (source.bare) {
    return std::ranges::any_of(
        source.cases, [&](const ir::Case& each) { return converts(each.fields[0].type, to); });
  }
  if (target.bare) return case_for(to, from).has_value();
  switch (target.kind) {
    case Shape::integer: return source.kind == Shape::integer;
    case Shape::list: return is_sequence(from) && converts(source.element, target.element);
    case Shape::array:
      return source.kind == Shape::array && source.length == target.length &&
             converts(source.element, target.element);
    case Shape::record: return converts_record(from, to);
    case Shape::map:
      if (source.kind == Shape::map) {
        return converts(source.key, target.key) && converts(source.element, target.element);
      }
      return is_loose(from) && target.key == TypeId::text &&
             std::ranges::all_of(source.fields, [&](const ir::Field& field) {
               return converts(field.type, target.element);
             });
    default: return false;
  }
}

bool TypeTable::converts_record(TypeId from, TypeId to) {
  const ir::Type& source = types_[from];
  const ir::Type& target = types_[to];
  const bool is_empty_map = source.kind == Shape::map && source.key == never;
  if (to == TypeId::unit || !source.name.empty()) return false;
  if (source.kind != Shape::record && !is_empty_map) return false;
  if (is_tuple(to) && source.fields.size() != target.fields.size()) return false;
  const auto is_taken = [&](const ir::Field& field) {
    const auto index = field_index(to, field.name);
    return index && converts(field.type, target.fields[*index].type);
  };
  const auto is_given = [&](const ir::Field& field) {
    return !target.name.empty() || is_nullable(field.type) || field_index(from, field.name);
  };
  return std::ranges::all_of(source.fields, is_taken) &&
         std::ranges::all_of(target.fields, is_given);
}

}  // namespace lockstep::sema
