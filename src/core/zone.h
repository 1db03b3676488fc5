#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace lockstep {

// Every call runs twice, once on each side. The sides differ in all that a pure function cannot
// see.
enum class Side : uint8_t { first, second };

inline unsigned char junk_of(Side side) { return side == Side::first ? 0x00 : 0xff; }

// A private buffer for a core, between margins of junk and then pages that fault. The first side
// lies against the upper pages and the second against the lower, so between them the two runs
// notice any stray write nearby.
class Zone {
 public:
  explicit Zone(Side side) : side_(side) {}
  ~Zone() { unmap(); }
  Zone(const Zone&) = delete;
  Zone& operator=(const Zone&) = delete;

  // Returns `size` bytes, aligned to 16, with their contents left to the caller.
  std::span<char> place(size_t size);
  char* hold(std::string_view bytes);

  std::string_view bytes() const { return {payload_.data(), payload_.size()}; }
  bool margins_intact() const;
  bool surrounds(const void* address) const;

 private:
  void unmap();
  void poison_margins(bool poisoned) const;

  Side side_;
  std::span<char> mapping_;
  std::span<char> before_;
  std::span<char> payload_;
  std::span<char> after_;
};

}  // namespace lockstep
