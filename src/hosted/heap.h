#pragma once

#include <cstring>
#include <span>
#include <vector>

#include "core/guard.h"
#include "core/zone.h"
#include "hosted/memory.h"

namespace lockstep::hosted {

inline char* pointer_to(uint64_t address) {
  return reinterpret_cast<char*>(address);  // NOLINT(performance-no-int-to-ptr)
}

inline bool is_junk(std::span<const char> bytes, Side side) {
  return static_cast<unsigned char>(bytes[0]) == junk_of(side) &&
         std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
}

// The heap and the globals of the node that is running. There is one at a time, at fixed addresses.
// Whatever finds a mistake in the node's code abandons the guarded call.
class Heap {
 public:
  // After `passing_bytes` comes this much more that is mapped, for the state.
  static constexpr uint64_t spare_bytes = uint64_t{17} << 20;

  explicit Heap(std::span<uint64_t> globals);
  ~Heap();
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;

  void restore(const Memory& memory, Side side);
  // Fills in the words of the side that was restored.
  void capture(Memory& memory) const;

  // `call` is the function that the node called, and `site` is where.
  void* allocate(const char* call, uint64_t size, uint64_t alignment, const void* site);
  void release(const char* call, const void* pointer);
  uint64_t size_of(const char* call, const void* pointer);

  // Null unless the block was allocated since the last restore.
  const void* site_of(const Block& block) const { return slots_[block.slot].site; }

  // Puts a fault at an address of the heap into words.
  static void explain(Fault& fault);

  std::span<const uint64_t> first_globals() const { return first_globals_; }

 private:
  struct Slot {
    enum class Use : uint8_t { vacant, head, tail, freed };

    Use use = Use::vacant;
    Block block;
    const void* site = nullptr;
  };

  void place(const Block& block, const void* site);
  Slot& head_of(const char* call, const void* pointer);
  void check_margins(const Block& block) const;

  std::span<uint64_t> globals_;
  std::vector<uint64_t> first_globals_;
  std::vector<Slot> slots_;
  uint32_t next_slot_ = first_slot;
  uint64_t live_bytes_ = 0;
  Side side_ = Side::first;
  bool has_fences_ = false;
};

}  // namespace lockstep::hosted
