#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "search/space.h"

namespace lockstep {

// For an actions model with a fixed state: a key is those bits of the state that have ever differed
// from the first world's. Nothing is interned, so a world costs its key and no more.
class BitSpace : public Space {
 public:
  // Some bits of one word of the state, and where they lie in the key.
  struct Piece {
    uint64_t mask = 0;
    uint32_t state_word = 0;
    uint32_t key_word = 0;
    uint32_t shift = 0;
  };

  static bool suits(const System& system);

  BitSpace(System& system, const Tuning& tuning, const World& first);

  bool encode(const World& world, uint64_t* key) override;
  World decode(Key key) override;
  bool outgrown() const override { return outgrown_; }
  void widen() override;
  std::unique_ptr<Expander> expander(Machine& machine) override;

  // A state is padded with zeros to this many words, which is even.
  size_t state_words() const { return base_.size(); }

  template <bool Native>
  void unpack(const uint64_t* key, uint64_t* state) const {
    std::ranges::copy(base_, state);
    for (const Piece& piece : pieces_) {
      state[piece.state_word] ^=
          scatter_bits<Native>(key[piece.key_word] >> piece.shift, piece.mask);
    }
  }

  // Packs `count` states that lie `stride` words apart. Returns false if any has a bit that the
  // keys have no place for. Each loop runs over all the states, which keeps it tight.
  template <bool Native>
  bool pack(const uint64_t* states, size_t stride, size_t count, uint64_t* keys) const {
    const size_t width = words();
    for (size_t index = 0; index < count; ++index) keys[index * width] = 1;
    for (size_t word = 1; word < width; ++word) {
      for (size_t index = 0; index < count; ++index) keys[(index * width) + word] = 0;
    }
    for (const Piece piece : pieces_) {
      const uint64_t base = base_[piece.state_word];
      const uint64_t* from = states + piece.state_word;
      uint64_t* to = keys + piece.key_word;
      for (size_t index = 0; index < count; ++index, from += stride, to += width) {
        *to |= gather_bits<Native>(*from ^ base, piece.mask) << piece.shift;
      }
    }
    uint64_t strays = 0;
    for (size_t word = 0; word < base_.size(); ++word) {
      uint64_t changed = 0;
      for (size_t index = 0; index < count; ++index) {
        changed |= states[(index * stride) + word] ^ base_[word];
      }
      strays |= changed & ~known_[word];
    }
    return strays == 0;
  }

 private:
  std::vector<uint64_t> state_of(const World& world) const;

  System& system_;
  bool native_;
  std::vector<uint64_t> base_;
  std::vector<uint64_t> known_;  // The bits that keys hold.
  std::vector<Piece> pieces_;
  std::mutex mutex_;
  std::vector<uint64_t> wanted_;  // Bits that have varied since the last widening.
  std::atomic<bool> outgrown_ = false;
};

}  // namespace lockstep
