#include "core/key_values.h"

#include <array>
#include <cstring>

namespace lockstep {
namespace {

using Sizes = std::array<uint64_t, 2>;

size_t padded(size_t size) { return (size + 15) & ~size_t{15}; }
size_t entry_bytes(size_t key, size_t value) { return sizeof(Sizes) + padded(key) + padded(value); }

std::vector<char> copy_of(lockstep_bytes bytes) {
  const auto* first = static_cast<const char*>(bytes.data);
  return {first, first + bytes.size};
}

lockstep_bytes view_of(const std::vector<char>& bytes) {
  alignas(16) static constexpr char nothing = 0;
  return {bytes.empty() ? &nothing : bytes.data(), bytes.size()};
}

}  // namespace

std::vector<KeyValues::Entry> KeyValues::entries_of(std::string_view packed) {
  std::vector<Entry> entries;
  while (!packed.empty()) {
    Sizes sizes;
    std::memcpy(sizes.data(), packed.data(), sizeof sizes);
    entries.push_back({packed.substr(sizeof sizes, sizes[0]),
                       packed.substr(sizeof sizes + padded(sizes[0]), sizes[1])});
    packed.remove_prefix(entry_bytes(sizes[0], sizes[1]));
  }
  return entries;
}

void KeyValues::open(std::string_view packed) {
  packed_ = packed;
  packed_bytes_ = packed.size();
  is_unpacked_ = false;
}

void KeyValues::pack_into(std::string& packed) const {
  if (!is_unpacked_) {
    packed = packed_;
    return;
  }
  packed.clear();
  for (const auto& [key, value] : map_) {
    const Sizes sizes = {key.size(), value.size()};
    packed.append(reinterpret_cast<const char*>(sizes.data()), sizeof sizes);
    for (const Bytes* bytes : {&key, &value}) {
      packed.append(bytes->begin(), bytes->end());
      packed.resize(padded(packed.size()));
    }
  }
}

KeyValues::Map& KeyValues::unpacked() {
  if (!is_unpacked_) {
    map_.clear();
    for (const auto& [key, value] : entries_of(packed_)) {
      map_.emplace_hint(map_.end(), Bytes(key.begin(), key.end()),
                        Bytes(value.begin(), value.end()));
    }
    is_unpacked_ = true;
  }
  return map_;
}

lockstep_bytes KeyValues::get(lockstep_bytes key) {
  const auto found = unpacked().find(copy_of(key));
  return found == map_.end() ? lockstep_bytes{} : view_of(found->second);
}

void KeyValues::put(lockstep_bytes key, lockstep_bytes value) {
  // Either may point into the entry that is about to go.
  Bytes new_key = copy_of(key);
  Bytes new_value = copy_of(value);
  erase(key);
  packed_bytes_ += entry_bytes(key.size, value.size);
  map_.emplace(std::move(new_key), std::move(new_value));
}

void KeyValues::erase(lockstep_bytes key) {
  const auto found = unpacked().find(copy_of(key));
  if (found == map_.end()) return;
  packed_bytes_ -= entry_bytes(key.size, found->second.size());
  map_.erase(found);
}

lockstep_bytes KeyValues::next_key(lockstep_bytes after) {
  const auto& map = unpacked();
  const auto found = after.data == nullptr ? map.begin() : map.upper_bound(copy_of(after));
  return found == map.end() ? lockstep_bytes{} : view_of(found->first);
}

}  // namespace lockstep
