#include "hosted/memory.h"

#include <algorithm>
#include <cstring>
#include <iterator>

namespace lockstep::hosted {
namespace {

constexpr uint32_t no_block = UINT32_MAX;

enum class Stretch : uint8_t { zero, junk, same, pair };

Stretch stretch_of(uint64_t first, uint64_t second) {
  if (first == second) return first == 0 ? Stretch::zero : Stretch::same;
  return first == 0 && second == UINT64_MAX ? Stretch::junk : Stretch::pair;
}

template <class T>
void put(std::string& image, const T* items, size_t count) {
  image.append(reinterpret_cast<const char*>(items), count * sizeof(T));
}

void put(std::string& image, uint32_t number) { put(image, &number, 1); }

template <class T>
void take(std::string_view& image, std::vector<T>& items, size_t count) {
  items.resize(items.size() + count);
  image.remove_prefix(
      image.copy(reinterpret_cast<char*>(items.data() + items.size() - count), count * sizeof(T)));
}

uint32_t take(std::string_view& image) {
  uint32_t number = 0;
  image.remove_prefix(image.copy(reinterpret_cast<char*>(&number), sizeof number));
  return number;
}

// Which block has each slot, and where each block's words are.
class Atlas {
 public:
  explicit Atlas(const Memory& memory) : memory_(memory), owners_(memory.slots_used, no_block) {
    size_t start = memory.globals.size();
    for (const Block& block : memory.blocks) {
      std::fill_n(&owners_[block.slot], block.slots(), starts_.size());
      starts_.push_back(start);
      start += block.words();
    }
  }

  uint32_t target_of(uint64_t word) const {
    return slot_of(word) < owners_.size() ? owners_[slot_of(word)] : no_block;
  }
  std::span<const uint64_t> words_of(uint32_t block, size_t side) const {
    return std::span(memory_.words[side]).subspan(starts_[block], memory_.blocks[block].words());
  }
  std::span<const uint64_t> globals(size_t side) const {
    return std::span(memory_.words[side]).first(memory_.globals.size());
  }

 private:
  const Memory& memory_;
  std::vector<uint32_t> owners_;
  std::vector<size_t> starts_;
};

}  // namespace

std::string Memory::pack() const {
  std::string image;
  put(image, globals.size());
  put(image, globals.data(), globals.size());
  put(image, blocks.size());
  put(image, blocks.data(), blocks.size());
  const auto& [first, second] = words;
  for (size_t start = 0, end = 0; start < first.size(); start = end) {
    const Stretch stretch = stretch_of(first[start], second[start]);
    while (end < first.size() && stretch_of(first[end], second[end]) == stretch) ++end;
    put(image, (4 * (end - start)) + static_cast<size_t>(stretch));
    if (stretch >= Stretch::same) put(image, &first[start], end - start);
    if (stretch == Stretch::pair) put(image, &second[start], end - start);
  }
  return image;
}

Memory Memory::unpack(std::string_view image) {
  Memory memory;
  take(image, memory.globals, take(image));
  take(image, memory.blocks, take(image));
  if (!memory.blocks.empty()) {
    memory.slots_used = memory.blocks.back().slot + memory.blocks.back().slots();
  }
  auto& [first, second] = memory.words;
  while (!image.empty()) {
    const uint32_t head = take(image);
    const auto stretch = static_cast<Stretch>(head % 4);
    const uint32_t count = head / 4;
    if (stretch < Stretch::same) {
      first.insert(first.end(), count, 0);
      second.insert(second.end(), count, stretch == Stretch::junk ? UINT64_MAX : 0);
      continue;
    }
    std::string_view again = image;
    take(image, first, count);
    take(stretch == Stretch::pair ? image : again, second, count);
  }
  return memory;
}

bool Memory::join(const Memory& other, std::span<const uint64_t> first_globals) {
  if (blocks != other.blocks) return false;
  words[1] = other.words[1];
  if (globals == other.globals) return true;
  std::vector<uint32_t> all;
  std::ranges::set_union(globals, other.globals, std::back_inserter(all));
  for (size_t side = 0; side < 2; ++side) {
    const std::vector<uint32_t>& own = side == 0 ? globals : other.globals;
    std::vector<uint64_t> wider;
    size_t next = 0;
    for (const uint32_t index : all) {
      const bool changed = next < own.size() && own[next] == index;
      wider.push_back(changed ? words[side][next++] : first_globals[index]);
    }
    wider.insert(wider.end(), words[side].begin() + std::ssize(own), words[side].end());
    words[side] = std::move(wider);
  }
  globals = std::move(all);
  return true;
}

void Memory::retire_pointers() {
  const Atlas atlas(*this);
  for (std::vector<uint64_t>& side : words) {
    for (uint64_t& word : side) {
      const uint64_t slot = slot_of(word);
      if (word - passing_start < passing_bytes) {
        word += (expired_slot - slot) * slot_bytes;
      } else if (slot < slots_used && slot >= first_slot && atlas.target_of(word) == no_block) {
        word += (freed_slot - slot) * slot_bytes;
      }
    }
  }
}

std::vector<uint32_t> Memory::reachable() const {
  const Atlas atlas(*this);
  std::vector<uint32_t> order;
  std::vector<bool> seen(blocks.size());
  const auto follow = [&](std::span<const uint64_t> pointers) {
    for (const uint64_t word : pointers) {
      const uint32_t block = atlas.target_of(word);
      if (block == no_block || seen[block]) continue;
      seen[block] = true;
      order.push_back(block);
    }
  };
  follow(atlas.globals(0));
  follow(atlas.globals(1));
  for (size_t next = 0; next < order.size();) {
    const uint32_t block = order[next++];
    follow(atlas.words_of(block, 0));
    follow(atlas.words_of(block, 1));
  }
  return order;
}

Memory Memory::with_blocks(std::vector<uint32_t> order, bool move) const {
  if (!move) std::ranges::sort(order);
  const Atlas atlas(*this);
  Memory result = {.globals = globals};
  std::vector<uint64_t> shifts(blocks.size());
  for (const uint32_t index : order) {
    Block& block = result.blocks.emplace_back(blocks[index]);
    if (move) block.slot = result.slots_used;
    result.slots_used = block.slot + block.slots();
    shifts[index] = block.address() - blocks[index].address();
  }
  for (size_t side = 0; side < 2; ++side) {
    std::vector<uint64_t>& moved = result.words[side];
    moved.reserve(words[side].size());
    const auto copy = [&](std::span<const uint64_t> from) {
      for (const uint64_t word : from) {
        const uint32_t block = atlas.target_of(word);
        moved.push_back(block == no_block ? word : word + shifts[block]);
      }
    };
    copy(atlas.globals(side));
    for (const uint32_t index : order) copy(atlas.words_of(index, side));
  }
  return result;
}

}  // namespace lockstep::hosted
