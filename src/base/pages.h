#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace lockstep {

inline constexpr size_t huge_page_bytes = size_t{2} << 20;

// Zeroed memory straight from the kernel, on huge pages when it is large. It counts against the
// process only once it is touched. Throws std::bad_alloc.
class Pages {
 public:
  Pages() = default;
  explicit Pages(size_t bytes);
  ~Pages();
  Pages(Pages&& other) noexcept { *this = std::move(other); }
  Pages& operator=(Pages&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;

  template <class T>
  T* as() const {
    return static_cast<T*>(data_);
  }
  size_t bytes() const { return bytes_; }

  // Keeps the contents, which may move, without copying them.
  void grow(size_t bytes);

 private:
  void* data_ = nullptr;
  size_t bytes_ = 0;
};

// A vector of plain values for sizes at which a reallocation's second copy would not fit.
template <class T>
class PagedVector {
 public:
  PagedVector() = default;
  explicit PagedVector(size_t size) { resize(size); }

  T* data() const { return pages_.as<T>(); }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](size_t index) const { return data()[index]; }
  T* begin() const { return data(); }
  T* end() const { return data() + size_; }
  T& back() const { return data()[size_ - 1]; }

  // Items that were never written are zero.
  void resize(size_t size) {
    if (size * sizeof(T) > pages_.bytes()) {
      pages_.grow(std::max(size * sizeof(T), pages_.bytes() + (pages_.bytes() / 2)));
    }
    size_ = size;
  }

  void push_back(const T& item) {
    resize(size_ + 1);
    back() = item;
  }

  void pop_back() { --size_; }

  void append(std::span<const T> items) {
    resize(size_ + items.size());
    std::ranges::copy(items, data() + size_ - items.size());
  }

 private:
  Pages pages_;
  size_t size_ = 0;
};

}  // namespace lockstep
