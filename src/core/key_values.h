#pragma once

#include <lockstep/core.h>

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep {

// A core's key-value map while a call uses it. Between calls the map is one canonical string: its
// entries in key order, with each key and value at a multiple of 16.
class KeyValues {
 public:
  struct Entry {
    std::string_view key;
    std::string_view value;
  };

  static std::vector<Entry> entries_of(std::string_view packed);

  // `packed` must outlast the use. It is unpacked only if the core asks for something.
  void open(std::string_view packed);
  void pack_into(std::string& packed) const;
  size_t packed_bytes() const { return packed_bytes_; }

  lockstep_bytes get(lockstep_bytes key);
  void put(lockstep_bytes key, lockstep_bytes value);
  void erase(lockstep_bytes key);
  lockstep_bytes next_key(lockstep_bytes after);

 private:
  // On the heap, and so aligned, however short.
  using Bytes = std::vector<char>;
  struct ByteOrder {
    bool operator()(const Bytes& a, const Bytes& b) const {
      return std::string_view(a.data(), a.size()) < std::string_view(b.data(), b.size());
    }
  };
  using Map = std::map<Bytes, Bytes, ByteOrder>;

  Map& unpacked();

  std::string_view packed_;
  size_t packed_bytes_ = 0;
  bool is_unpacked_ = false;
  Map map_;
};

}  // namespace lockstep
