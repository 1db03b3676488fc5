#include <algorithm>
#include <cstring>
#include <new>

#include "hosted/serving.h"

namespace lockstep::hosted {
namespace {

uint64_t product(uint64_t count, uint64_t size) {
  uint64_t bytes = 0;
  return __builtin_mul_overflow(count, size, &bytes) ? UINT64_MAX : bytes;
}

void* plain(size_t size) { return allocate("malloc", size); }
void* aligned(size_t alignment, size_t size) { return allocate("aligned_alloc", size, alignment); }
void release(void* block) { visit().heap->release("free", block); }

size_t usable_size(void* block) {
  return block == nullptr ? 0 : visit().heap->size_of("malloc_usable_size", block);
}

void* zeroed(size_t count, size_t size) {
  void* const block = allocate("calloc", product(count, size));
  return block == nullptr ? nullptr : std::memset(block, 0, count * size);
}

int aligned_into(void** result, size_t alignment, size_t size) {
  void* const block = allocate("posix_memalign", size, alignment);
  if (block == nullptr) return ENOMEM;
  *result = block;
  return 0;
}

// It always moves the block, so a pointer that is kept across it is seen to dangle.
void* resize(void* block, size_t size) {
  if (block == nullptr) return allocate("realloc", size);
  const uint64_t kept = std::min(size, visit().heap->size_of("realloc", block));
  void* const moved = size == 0 ? nullptr : allocate("realloc", size);
  if (moved != nullptr) std::memcpy(moved, block, kept);
  if (moved != nullptr || size == 0) visit().heap->release("realloc", block);
  return moved;
}

void* resize_array(void* block, size_t count, size_t size) {
  return resize(block, product(count, size));
}

char* copy_some(const char* text, size_t most) {
  const size_t length = strnlen(text, most);
  auto* const copy = static_cast<char*>(allocate("strdup", length + 1));
  if (copy != nullptr) *std::copy_n(text, length, copy) = 0;
  return copy;
}

char* copy_all(const char* text) { return copy_some(text, PTRDIFF_MAX); }

void* try_new_aligned(size_t size, size_t alignment) { return allocate("new", size, alignment); }
void* try_new(size_t size) { return try_new_aligned(size, 1); }
void delete_block(void* block) { visit().heap->release("delete", block); }

void* new_aligned(size_t size, size_t alignment) {
  void* const block = try_new_aligned(size, alignment);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void* new_block(size_t size) { return new_aligned(size, 1); }

}  // namespace

void* allocate(const char* call, uint64_t size, uint64_t alignment) {
  Visit& node = visit();
  if (node.phase == Visit::Phase::step &&
      node.ledger->failed_allocations < node.settings.allocation_failures &&
      lockstep_choose(caller(), 2) == 1) {
    ++node.ledger->failed_allocations;
    errno = ENOMEM;
    return nullptr;
  }
  return node.heap->allocate(call, size, alignment, node.site);
}

void add_allocation(StandIns& table) {
  table.add<plain>("malloc");
  table.add<zeroed>("calloc");
  table.add<resize>("realloc");
  table.add<resize_array>("reallocarray");
  table.add<aligned>("aligned_alloc memalign");
  table.add<aligned_into>("posix_memalign");
  table.add<release>("free");
  table.add<usable_size>("malloc_usable_size");
  table.add<copy_all>("strdup");
  table.add<copy_some>("strndup");
  table.add<new_block>("_Znwm _Znam");
  table.add<new_aligned>("_ZnwmSt11align_val_t _ZnamSt11align_val_t");
  table.add<try_new>("_ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t");
  table.add<try_new_aligned>(
      "_ZnwmSt11align_val_tRKSt9nothrow_t _ZnamSt11align_val_tRKSt9nothrow_t");
  table.add<delete_block>(
      "_ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZdlPvSt11align_val_t _ZdaPvSt11align_val_t "
      "_ZdlPvmSt11align_val_t _ZdaPvmSt11align_val_t _ZdlPvRKSt9nothrow_t _ZdaPvRKSt9nothrow_t");
}

}  // namespace lockstep::hosted
