#include "base/pages.h"

#include <sys/mman.h>

#include <cstring>
#include <new>

namespace lockstep {
namespace {

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

char* map(size_t bytes) {
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
  return static_cast<char*>(data);
}

}  // namespace

Pages::Pages(size_t bytes) {
  if (bytes < huge_page_bytes / 2) {
    bytes_ = round_up(std::max<size_t>(bytes, 1), size_t{64} << 10);
    data_ = map(bytes_);
    return;
  }
  bytes_ = round_up(bytes, huge_page_bytes);
  char* const start = map(bytes_ + huge_page_bytes);
  const size_t lead = -reinterpret_cast<uintptr_t>(start) % huge_page_bytes;
  if (lead != 0) munmap(start, lead);
  munmap(start + lead + bytes_, huge_page_bytes - lead);
  data_ = start + lead;
  madvise(data_, bytes_, MADV_HUGEPAGE);
}

Pages::~Pages() {
  if (data_ != nullptr) munmap(data_, bytes_);
}

void Pages::grow(size_t bytes) {
  if (bytes <= bytes_) return;
  Pages larger(bytes);
  if (bytes_ >= 2 * huge_page_bytes) {
    // The pages themselves move, onto the front of the aligned mapping.
    if (mremap(data_, bytes_, larger.bytes_, MREMAP_MAYMOVE | MREMAP_FIXED, larger.data_) ==
        MAP_FAILED) {
      throw std::bad_alloc();
    }
    data_ = nullptr;
  } else if (data_ != nullptr) {
    std::memcpy(larger.data_, data_, bytes_);
  }
  *this = std::move(larger);
}

}  // namespace lockstep
