#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::hosted {

// Each block has slots of its own, so moving it never changes the low 16 bits of a pointer. A stale
// pointer whose low half now holds a small number lies below the heap. Between them, these keep
// relocation from changing a field that shares a word with the remains of a pointer.
inline constexpr uint64_t heap_start = 0x2a5a'9000'0000;
inline constexpr uint64_t slot_bytes = 1 << 16;
inline constexpr uint32_t slot_count = 1 << 14;
inline constexpr uint32_t margin_bytes = 64;

// Pointers that have lost their target are turned to these two slots, which fault.
inline constexpr uint32_t freed_slot = 0;
inline constexpr uint32_t expired_slot = 1;
inline constexpr uint32_t first_slot = 2;

// After the slots comes what lasts for one step only: the stack and the event.
inline constexpr uint64_t passing_start = heap_start + (slot_count * slot_bytes);
inline constexpr uint64_t passing_bytes = uint64_t{32} << 20;

constexpr uint64_t slot_of(uint64_t address) { return (address - heap_start) / slot_bytes; }

struct Block {
  uint32_t slot = 0;
  uint32_t offset = 0;
  uint32_t size = 0;

  uint64_t address() const { return heap_start + (slot * slot_bytes) + offset; }
  uint32_t words() const { return (size + 7) / 8; }
  uint32_t slots() const { return ((offset + (8 * words()) + margin_bytes) / slot_bytes) + 1; }
  bool operator==(const Block&) const = default;
};

// A node's globals and heap. It has each word twice, as the two sides of the determinism gate left
// it, so bytes that were never written are still junk in a later step.
struct Memory {
  std::vector<uint32_t> globals;               // Indices of the words that differ from the file's.
  std::vector<Block> blocks;                   // By slot.
  std::array<std::vector<uint64_t>, 2> words;  // Of the globals, and then of each block.
  uint32_t slots_used = first_slot;            // Freed ones too.

  // No bytes at all stand for the memory of a node that has not started.
  static Memory unpack(std::string_view image);
  std::string pack() const;

  // Takes the second words from `other`. Returns false if that has other blocks.
  bool join(const Memory& other, std::span<const uint64_t> first_globals);

  // Turns pointers to freed blocks, to the stack and to the event to their slots.
  void retire_pointers();

  // Indices of the blocks that the globals lead to, in an order that no address affects.
  std::vector<uint32_t> reachable() const;

  // With only these blocks. If they `move`, they take the slots in this order.
  Memory with_blocks(std::vector<uint32_t> order, bool move) const;
};

}  // namespace lockstep::hosted
