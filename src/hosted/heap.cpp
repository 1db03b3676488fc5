#include "hosted/heap.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "core/model.h"

namespace lockstep::hosted {
namespace {

constexpr uint64_t mapped_bytes = passing_start - heap_start + passing_bytes + Heap::spare_bytes;

void protect(uint32_t slot, size_t slots, int access) {
  CHECK(mprotect(pointer_to(Block{slot}.address()), slots * slot_bytes, access) == 0);
}

// The one after a block also fills its last word.
std::array<std::span<char>, 2> margins_of(const Block& block) {
  char* const start = pointer_to(block.address());
  return {{{start - margin_bytes, margin_bytes},
           {start + block.size, (8 * block.words()) - block.size + margin_bytes}}};
}

}  // namespace

Heap::Heap(std::span<uint64_t> globals)
    : globals_(globals), first_globals_(globals.begin(), globals.end()) {
  if (mmap(pointer_to(heap_start), mapped_bytes, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1,
           0) != pointer_to(heap_start)) {
    throw Error(fmt::format("cannot reserve addresses for the heap: {}", std::strerror(errno)));
  }
  madvise(pointer_to(heap_start), mapped_bytes, MADV_NOHUGEPAGE);
  protect(0, first_slot, PROT_NONE);
  // The stack overflows into this.
  protect(slot_count, 16, PROT_NONE);
}

Heap::~Heap() {
  std::ranges::copy(first_globals_, globals_.begin());
  munmap(pointer_to(heap_start), mapped_bytes);
}

void Heap::restore(const Memory& memory, Side side) {
  if (std::exchange(has_fences_, false)) {
    protect(first_slot, slots_.size() - first_slot, PROT_READ | PROT_WRITE);
  }
  side_ = side;
  slots_.assign(first_slot, {});
  next_slot_ = first_slot;
  live_bytes_ = 0;
  const uint64_t* word = memory.words.at(static_cast<size_t>(side)).data();
  std::ranges::copy(first_globals_, globals_.begin());
  for (const uint32_t index : memory.globals) globals_[index] = *word++;
  for (const Block& block : memory.blocks) {
    place(block, nullptr);
    std::copy_n(word, block.words(), reinterpret_cast<uint64_t*>(pointer_to(block.address())));
    word += block.words();
  }
}

void Heap::capture(Memory& memory) const {
  constexpr size_t stride = 128;
  std::vector<uint64_t>& words = memory.words.at(static_cast<size_t>(side_));
  words.clear();
  memory.globals.clear();
  memory.blocks.clear();
  memory.slots_used = slots_.size();
  for (size_t start = 0; start < globals_.size(); start += stride) {
    const size_t count = std::min(stride, globals_.size() - start);
    if (std::memcmp(&globals_[start], &first_globals_[start], 8 * count) == 0) continue;
    for (size_t index = start; index < start + count; ++index) {
      if (globals_[index] == first_globals_[index]) continue;
      memory.globals.push_back(index);
      words.push_back(globals_[index]);
    }
  }
  for (const auto& [use, block, site] : slots_) {
    if (use != Slot::Use::head) continue;
    check_margins(block);
    memory.blocks.push_back(block);
    const auto* const start = reinterpret_cast<const uint64_t*>(pointer_to(block.address()));
    words.insert(words.end(), start, start + block.words());
  }
}

void Heap::place(const Block& block, const void* site) {
  slots_.resize(std::max<size_t>(slots_.size(), block.slot + block.slots()));
  std::fill_n(&slots_[block.slot], block.slots(), Slot{Slot::Use::tail});
  slots_[block.slot] = {Slot::Use::head, block, site};
  live_bytes_ += block.size;
  for (const std::span margin : margins_of(block)) {
    std::memset(margin.data(), junk_of(side_), margin.size());
  }
}

// A slot that is freed stays so until the step ends, which lets any use of it be seen.
void* Heap::allocate(const char* call, uint64_t size, uint64_t alignment, const void* site) {
  const auto exhaust = [&](std::string_view limit) {
    abandon(Fault::Kind::limit, fmt::format("exhausts its heap of {}: it calls `{}` for {}", limit,
                                            call, counted(size, "byte")));
  };
  if (size > max_value_bytes - live_bytes_) exhaust("16 MiB");
  if (alignment > slot_bytes / 2) exhaust("blocks aligned to at most 32 KiB");
  Block block = {next_slot_, std::max<uint32_t>(margin_bytes, alignment),
                 static_cast<uint32_t>(size)};
  for (uint32_t slot = block.slot; slot < block.slot + block.slots(); ++slot) {
    if (slot < slots_.size() && slots_[slot].use != Slot::Use::vacant) block.slot = slot + 1;
  }
  next_slot_ = block.slot + block.slots();
  if (next_slot_ > slot_count) exhaust(counted(slot_count - first_slot, "block"));
  place(block, site);
  return std::memset(pointer_to(block.address()), junk_of(side_), size);
}

Heap::Slot& Heap::head_of(const char* call, const void* pointer) {
  const auto address = reinterpret_cast<uint64_t>(pointer);
  const uint64_t slot = slot_of(address);
  const Slot::Use use = slot < slots_.size() ? slots_[slot].use : Slot::Use::vacant;
  if (slot == freed_slot || use == Slot::Use::freed) {
    abandon(Fault::Kind::heap, fmt::format("calls `{}` on a block that is already freed", call));
  }
  if (use != Slot::Use::head || slots_[slot].block.address() != address) {
    abandon(Fault::Kind::heap, fmt::format("calls `{}` on what is no block of the heap", call));
  }
  return slots_[slot];
}

uint64_t Heap::size_of(const char* call, const void* pointer) {
  return head_of(call, pointer).block.size;
}

void Heap::release(const char* call, const void* pointer) {
  if (pointer == nullptr) return;
  Slot& slot = head_of(call, pointer);
  check_margins(slot.block);
  slot.use = Slot::Use::freed;
  live_bytes_ -= slot.block.size;
  // A system call is the dearest part of a step, so only one side pays for it.
  if (side_ == Side::second) return;
  has_fences_ = true;
  protect(slot.block.slot, slot.block.slots(), PROT_NONE);
}

void Heap::check_margins(const Block& block) const {
  for (const std::span margin : margins_of(block)) {
    if (!is_junk(margin, side_)) {
      abandon(Fault::Kind::heap,
              fmt::format("writes outside a block of {}", counted(block.size, "byte")));
    }
  }
}

void Heap::explain(Fault& fault) {
  const uint64_t slot = slot_of(reinterpret_cast<uint64_t>(fault.address));
  if (slot >= slot_count) return;
  fault = {Fault::Kind::heap,
           slot == expired_slot ? "uses a pointer into the stack or the event of an earlier step"
                                : "uses a block after it was freed",
           fault.frames};
}

}  // namespace lockstep::hosted
