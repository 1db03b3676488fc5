#include "explore/spending.h"

#include <algorithm>

#include "explore/leaves.h"

namespace lockstep::exploration {
namespace {

bool any_kinship(const Flow& flow, const Spread& spread,
                 const std::function<bool(const Kinship&)>& test) {
  return test(flow.kinships[spread.kinship]) ||
         std::ranges::any_of(spread.parts,
                             [&](const Spread& part) { return any_kinship(flow, part, test); });
}

}  // namespace

bool mints_ids(const Inquiry& inquiry, ir::SlotId slot) {
  const SlotFlow& flow = inquiry.flow.slots[slot];
  const Kinship& kinship = inquiry.flow.kinships[flow.value.kinship];
  const ir::Slot& declared = inquiry.program.slots[slot];
  const bool is_counter = inquiry.program.types[declared.value].kind == ir::Type::Kind::integer;
  return flow.grows && is_counter && kinship.compared.empty() && !kinship.is_paired &&
         (kinship.is_id || declared.name.ends_with(".next_id"));
}

Growth growth_of(const Inquiry& inquiry, const Bounds& bounds, const Place& place,
                 const std::optional<std::string>& before, const std::string& after) {
  const ir::Types& types = inquiry.program.types;
  const ir::Slot& slot = inquiry.program.slots[place.slot];
  const SlotFlow& flow = inquiry.flow.slots[place.slot];
  if (!flow.grows) return Growth::none;
  // Encodings of integers are in their order.
  if (place.kind == Place::Kind::length) {
    return slot.kind == ir::Slot::Kind::list && before < after ? Growth::grows : Growth::none;
  }
  if (mints_ids(inquiry, place.slot)) return Growth::mints;
  std::set<std::pair<uint32_t, ir::Integer>> earlier;
  if (before) {
    for_each_leaf(types, slot.value, decode(types, slot.value, *before), &flow.value,
                  [&](const Leaf& leaf) { earlier.emplace(leaf.kinship, leaf.magnitude()); });
  }
  bool grows = false;
  for_each_leaf(types, slot.value, decode(types, slot.value, after), &flow.value,
                [&](const Leaf& leaf) {
                  // A first value has not grown out of an earlier one.
                  grows |= before && !earlier.contains({leaf.kinship, leaf.magnitude()}) &&
                           !is_free(leaf, inquiry.flow.kinships[leaf.kinship], bounds.reach);
                });
  return grows ? Growth::grows : Growth::none;
}

bool reach_matters(const Inquiry& inquiry, ir::Integer near, ir::Integer far) {
  const auto is_between = [&](ir::Integer limit) {
    return std::max(limit, -limit) > near && std::max(limit, -limit) <= far;
  };
  return std::ranges::any_of(inquiry.flow.slots, [&](const SlotFlow& slot) {
    return slot.grows && slot.matters &&
           any_kinship(inquiry.flow, slot.value, [&](const Kinship& kinship) {
             return std::ranges::any_of(kinship.compared, is_between) ||
                    std::ranges::any_of(kinship.lengths, is_between);
           });
  });
}

}  // namespace lockstep::exploration
