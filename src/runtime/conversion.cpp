#include "runtime/conversion.h"

#include <fmt/format.h>

#include <algorithm>

namespace lockstep {

using ir::TypeId;
using TypeKind = ir::Type::Kind;

bool Conversion::keeps_bytes(const std::vector<ir::Field>& from, const std::vector<ir::Field>& to) {
  return std::ranges::equal(from, to, [&](const ir::Field& was, const ir::Field& is) {
    return was.name == is.name && keeps_bytes(was.type, is.type);
  });
}

bool Conversion::keeps_bytes(TypeId from, TypeId to) {
  if (from == TypeId::unit && to == TypeId::unit) return true;
  if (const auto known = kept_.find({from, to}); known != kept_.end()) return known->second;
  const ir::Type& was = old_[from];
  const ir::Type& is = new_[to];
  const auto keeps_case = [&](const ir::Case& old_case, const ir::Case& new_case) {
    return old_case.name == new_case.name && keeps_bytes(old_case.fields, new_case.fields);
  };
  return kept_[{from, to}] =
             was.kind == is.kind && was.bare == is.bare && was.length == is.length &&
             (was.kind != TypeKind::integer || (is.least <= was.least && was.most <= is.most)) &&
             keeps_bytes(was.key, is.key) && keeps_bytes(was.element, is.element) &&
             keeps_bytes(was.fields, is.fields) &&
             std::ranges::mismatch(was.cases, is.cases, keeps_case).in1 == was.cases.end();
}

void Conversion::refuse(TypeId from, TypeId to) const {
  throw Misfit(fmt::format("`{}` has become `{}`", name_of(old_, from), name_of(new_, to)));
}

std::vector<Datum> Conversion::convert(const std::vector<ir::Field>& from,
                                       const std::vector<ir::Field>& to, const Datum& datum) const {
  std::vector<Datum> items(to.size());
  std::vector<bool> filled(to.size());
  for (size_t at = 0; at < from.size(); ++at) {
    const size_t place = std::ranges::find(to, from[at].name, &ir::Field::name) - to.begin();
    if (place < to.size()) {
      items[place] = convert(from[at].type, to[place].type, datum.items[at]);
      filled[place] = true;
    } else if (old_[from[at].type].kind != TypeKind::optional || !datum.items[at].items.empty()) {
      throw Misfit(fmt::format("the field `{}` is gone", from[at].name));
    }
  }
  for (size_t at = 0; at < to.size(); ++at) {
    if (filled[at] || new_[to[at].type].kind == TypeKind::optional) continue;
    throw Misfit(fmt::format("the field `{}` is new, and is not optional", to[at].name));
  }
  return items;
}

Datum Conversion::convert_alike(TypeId from, TypeId to, const Datum& datum) const {
  const ir::Type& was = old_[from];
  const ir::Type& is = new_[to];
  Datum converted;
  switch (was.kind) {
    case TypeKind::integer:
      if (is.least <= datum.number && datum.number <= is.most) return datum;
      throw Misfit(fmt::format("{} is outside `{}`", datum.number, name_of(new_, to)));
    case TypeKind::record: return {.items = convert(was.fields, is.fields, datum)};
    case TypeKind::sum: {
      const std::string& name = was.cases[datum.number].name;
      const size_t which = std::ranges::find(is.cases, name, &ir::Case::name) - is.cases.begin();
      if (which == is.cases.size()) throw Misfit(fmt::format("the case `{}` is gone", name));
      return {.number = which,
              .items = convert(fields_of(was, datum.number), fields_of(is, which), datum)};
    }
    case TypeKind::array:
    case TypeKind::list:
    case TypeKind::map:
      for (const Datum& item : datum.items) {
        const bool is_key = was.kind == TypeKind::map && converted.items.size() % 2 == 0;
        converted.items.push_back(is_key ? convert(was.key, is.key, item)
                                         : convert(was.element, is.element, item));
      }
      return converted;
    default: return datum;
  }
}

Datum Conversion::convert(TypeId from, TypeId to, const Datum& datum) const {
  const ir::Type& was = old_[from];
  const ir::Type& is = new_[to];
  if (was.kind == TypeKind::optional) {
    if (!datum.items.empty()) return convert(was.element, to, datum.items[0]);
    if (is.kind == TypeKind::optional) return {};
    throw Misfit(fmt::format("an absent value does not fit `{}`", name_of(new_, to)));
  }
  if (was.bare) return convert(was.cases[datum.number].fields[0].type, to, datum.items[0]);
  if (is.kind == TypeKind::optional) return {.items = {convert(from, is.element, datum)}};
  if (is.bare) {
    for (ir::Integer which = 0; const ir::Case& each : is.cases) {
      try {
        return {.number = which, .items = {convert(from, each.fields[0].type, datum)}};
      } catch (const Misfit&) {
        ++which;
      }
    }
  }
  if (is.bare || was.kind != is.kind || was.length != is.length) refuse(from, to);
  return convert_alike(from, to, datum);
}

}  // namespace lockstep
