#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "base/pages.h"
#include "store/bits.h"

namespace lockstep {

// A map from two ids to a plain value, for what is written once and read by every worker millions
// of times. Reading takes no lock. The first id is never zero.
template <class T>
class PairMap {
  struct Entry {
    uint64_t key;
    T value;
  };

 public:
  // The table as it was at some moment. It lacks later entries, and lasts until `collect`.
  class Reader {
   public:
    const T* find(uint32_t first, uint32_t second) const {
      const uint64_t key = key_of(first, second);
      Entry* entry = &entries_[(key * factor_) >> shift_];
      if (load_key(*entry) == key) [[likely]] {
        return &entry->value;
      }
      entry = slot_for(key);
      return load_key(*entry) == key ? &entry->value : nullptr;
    }

    void prefetch(uint32_t first, uint32_t second) const {
      __builtin_prefetch(&entries_[(key_of(first, second) * factor_) >> shift_]);
    }

   private:
    friend PairMap;

    Entry* slot_for(uint64_t key) const {
      for (size_t index = (key * factor_) >> shift_;; index = (index + 1) & (~0ULL >> shift_)) {
        const uint64_t found = load_key(entries_[index]);
        if (found == key || found == 0) [[likely]] {
          return &entries_[index];
        }
      }
    }

    Entry* entries_ = nullptr;
    uint64_t factor_ = 0;
    uint32_t shift_ = 0;
  };

  explicit PairMap(bool constant_hash) : factor_(constant_hash ? 0 : golden_ratio) { clear(); }

  Reader reader() const { return current_.load(std::memory_order_acquire)->reader; }

  template <class Make>
  T find_or_add(uint32_t first, uint32_t second, const Make& make) {
    if (const T* known = reader().find(first, second)) return *known;
    const T value = make();
    insert(first, second, value);
    return value;
  }

  // Keeps the value that is there, if another thread was first.
  void insert(uint32_t first, uint32_t second, const T& value) {
    const std::lock_guard lock(mutex_);
    const uint32_t bits = 64 - reader().shift_;
    // While memory is no matter the table stays emptier, since a second probe is a mispredicted
    // branch.
    if ((bits < 20 ? 4 : 2) * size_ >= size_t{1} << bits) {
      const Reader old = reader();
      const Table& larger = add_table(bits + 1);
      for (size_t index = 0; index < size_t{1} << bits; ++index) {
        const Entry& entry = old.entries_[index];
        if (entry.key != 0) *larger.reader.slot_for(entry.key) = entry;
      }
      current_.store(&larger, std::memory_order_release);
    }
    const uint64_t key = key_of(first, second);
    Entry& entry = *reader().slot_for(key);
    if (load_key(entry) == key) return;
    entry.value = value;
    std::atomic_ref(entry.key).store(key, std::memory_order_release);
    ++size_;
  }

  // No other thread may be using the map during these three.
  size_t bytes() const { return tables_.back()->pages.bytes(); }
  void collect() { tables_.erase(tables_.begin(), tables_.end() - 1); }
  void clear() {
    current_ = &add_table(10);
    size_ = 0;
    collect();
  }

 private:
  struct Table {
    Pages pages;
    Reader reader;
  };

  static uint64_t key_of(uint32_t first, uint32_t second) { return uint64_t{first} << 32 | second; }
  static uint64_t load_key(Entry& entry) {
    return std::atomic_ref(entry.key).load(std::memory_order_acquire);
  }

  const Table& add_table(uint32_t bits) {
    auto table = std::make_unique<Table>(Pages(sizeof(Entry) << bits));
    table->reader.entries_ = table->pages.template as<Entry>();
    table->reader.factor_ = factor_;
    table->reader.shift_ = 64 - bits;
    return *tables_.emplace_back(std::move(table));
  }

  uint64_t factor_;
  std::atomic<const Table*> current_ = nullptr;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Table>> tables_;
  size_t size_ = 0;
};

}  // namespace lockstep
