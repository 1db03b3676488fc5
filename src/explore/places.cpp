#include "explore/places.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "program/codec.h"

namespace lockstep::exploration {
namespace {

std::string encoded_state(const ir::Program& program, ir::LifecycleId lifecycle, uint32_t state) {
  return encode(program.types, ir::TypeId::text,
                {.text = program.lifecycles[lifecycle].states[state]});
}

}  // namespace

Places::Places(const ir::Program& program) : program_(program), table_(most) {
  for (const ir::SlotId slot : program.slots.ids()) slots_[program.slots[slot].name] = slot;
  for (const ir::LifecycleId id : program.lifecycles.ids()) {
    lifecycles_[program.lifecycles[id].slot] = id;
    for (uint32_t state = 0; state < program.lifecycles[id].states.size(); ++state) {
      states_[{id, encoded_state(program, id, state)}] = state;
    }
  }
}

Place* Places::stored(std::string_view key, const std::function<bool(ir::SlotId)>& keeps) {
  if (const auto known = by_key_.find(key); known != by_key_.end()) return known->second;
  const size_t name_end = key.find_first_of(std::string_view("\0\1", 2));
  const auto slot = slots_.find(key.substr(0, name_end));
  CHECK(slot != slots_.end());
  if (!keeps(slot->second)) return nullptr;
  Place place = {.kind = key[name_end] == 0 ? Place::Kind::entry : Place::Kind::length,
                 .key = std::string(key),
                 .slot = slot->second,
                 .arguments = std::string(key.substr(name_end + 1))};
  if (lifecycles_.contains(place.slot)) place.lifecycle = lifecycles_.at(place.slot);
  bool is_new = false;
  return &add(std::move(place), is_new);
}

Place& Places::add(Place place, bool& is_new) {
  const auto known = by_key_.find(place.key);
  is_new = known == by_key_.end();
  if (!is_new) return *known->second;
  if (end_ == most) {
    throw Exhausted(
        fmt::format("the calls reach more than {} keys, commands and deadlines, which is the limit",
                    grouped(most - header_words)));
  }
  Place& added = all_.emplace_back(std::move(place));
  added.index = end_;
  by_key_[added.key] = &added;
  table_[added.index] = &added;
  ++end_;
  return added;
}

uint32_t Places::number_of(Place& place, const std::optional<std::string>& value) {
  place.written = true;
  if (!value) return 0;
  if (place.lifecycle) return states_.at({*place.lifecycle, *value}) + 1;
  const auto [entry, is_new] = place.numbers.try_emplace(*value, place.values.size() + 1);
  if (is_new) place.values.emplace_back(entry->first);
  return entry->second;
}

std::optional<std::string> Places::value_in(Words world, const Place& place) const {
  const uint32_t number = read(world, place.index);
  if (number == 0) return std::nullopt;
  if (place.lifecycle) return encoded_state(program_, *place.lifecycle, number - 1);
  return std::string(place.values[number - 1]);
}

uint32_t Places::next_entry(Words world, std::string_view prefix, std::string_view after) const {
  uint32_t least = 0;
  for (uint32_t index = header_words; index < world.size(); ++index) {
    if (world[index] == 0) continue;
    const std::string& key = table_[index]->key;
    if (key.starts_with(prefix) && key > after && (least == 0 || key < table_[least]->key)) {
      least = index;
    }
  }
  return least;
}

void Places::list_pending(Words world, std::vector<const Place*>& pending) const {
  for (uint32_t index = header_words; index < world.size(); ++index) {
    if (world[index] != 0 && !table_[index]->is_stored()) pending.push_back(table_[index]);
  }
  std::ranges::sort(pending, {}, &Place::key);
}

}  // namespace lockstep::exploration
