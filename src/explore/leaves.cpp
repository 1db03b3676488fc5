#include "explore/leaves.h"

#include <algorithm>

namespace lockstep::exploration {

using TypeKind = ir::Type::Kind;

ir::Integer Leaf::magnitude() const {
  if (is_integer()) return datum.number;
  return is_text() ? datum.text.size() : datum.items.size() / (type.kind == TypeKind::map ? 2 : 1);
}

void for_each_leaf(const ir::Types& types, ir::TypeId type, const Datum& datum,
                   const Spread* spread, const std::function<void(const Leaf&)>& visit) {
  const ir::Type& found = types[type];
  const auto enter = [&](ir::TypeId part, size_t item, size_t spread_index) {
    const bool has_part = spread != nullptr && spread_index < spread->parts.size();
    for_each_leaf(types, part, datum.items[item], has_part ? &spread->parts[spread_index] : spread,
                  visit);
  };
  if (found.kind == TypeKind::integer || found.kind == TypeKind::text ||
      found.kind >= TypeKind::list) {
    visit({found, datum, spread != nullptr ? spread->kinship : 0});
  }
  const size_t shared = found.fields.size();
  size_t earlier = 0;
  for (size_t index = 0; found.kind == TypeKind::sum && index < datum.number; ++index) {
    earlier += found.cases[index].fields.size();
  }
  for (size_t item = 0; item < datum.items.size(); ++item) {
    if (item < shared) {
      enter(found.fields[item].type, item, item);
    } else if (found.kind == TypeKind::sum) {
      enter(found.cases[datum.number].fields[item - shared].type, item, item + earlier);
    } else if (found.kind == TypeKind::map) {
      enter(item % 2 == 0 ? found.key : found.element, item, item % 2);
    } else {
      enter(found.element, item, 0);
    }
  }
}

bool is_free(const Leaf& leaf, const Kinship& kinship, ir::Integer reach) {
  const ir::Integer value = leaf.magnitude();
  if (leaf.is_text() && kinship.texts.contains(leaf.datum.text)) return true;
  if (leaf.is_integer() &&
      (kinship.numbers.contains(value) || leaf.type.most - leaf.type.least <= reach)) {
    return true;
  }
  const std::set<ir::Integer>& limits = leaf.is_integer() ? kinship.compared : kinship.lengths;
  return value == 0 || std::ranges::any_of(limits, [&](ir::Integer limit) {
           const bool is_near = limit >= -reach && limit <= reach;
           return value >= (is_near ? std::min<ir::Integer>(limit, 0) : limit) - 1 &&
                  value <= (is_near ? std::max<ir::Integer>(limit, 0) : limit) + 1;
         });
}

}  // namespace lockstep::exploration
