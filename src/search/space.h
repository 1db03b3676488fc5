#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "search/tuning.h"
#include "store/keys.h"
#include "world/machine.h"

namespace lockstep {

// An edge's duty, and whether the edge changes more than the history.
struct Label {
  uint32_t code = 0;

  static Label of(DutyId duty, bool changes) {
    return {(static_cast<uint32_t>(duty) << 1) | uint32_t{changes}};
  }
  DutyId duty() const { return DutyId{code >> 1}; }
  bool changes() const { return (code & 1) != 0; }
  bool operator==(const Label&) const = default;
};

// A world in which, or on leaving which, something failed.
struct Finding {
  uint32_t index = 0;  // In the batch.
  Rank rank;
};

// What to work out about a batch of worlds, and then the results beside the successors themselves.
struct Expansion {
  bool checks = true;       // Ask the properties.
  bool with_edges = false;  // Fill `ends` and `labels`, and keep edges that lead nowhere new.
  bool with_faults = true;  // When off, faults may be left out.
  bool gate_all = false;    // Put every world of an actions model through the determinism gate.

  std::vector<uint32_t> ends;  // For each world, how many successors there are up to its last.
  std::vector<Label> labels;
  std::vector<Finding> findings;    // After an urgent one, nothing else is complete.
  std::vector<uint32_t> quiescent;  // See Space::always_comes_to_rest.
  uint64_t transitions = 0;
  bool saw_quiescence = false;  // These two are kept only where a selected property needs them.
  bool saw_change = false;
  bool skipped_gate = false;  // Some step was run only once.

  void clear() {
    ends.clear();
    labels.clear();
    findings.clear();
    quiescent.clear();
    transitions = 0;
    saw_quiescence = saw_change = skipped_gate = false;
  }
};

// One worker's way from keys to successors. Keys have the space's current width.
class Expander {
 public:
  Expander() = default;
  Expander(const Expander&) = delete;
  Expander& operator=(const Expander&) = delete;
  virtual ~Expander() = default;

  // Appends successors in an order that depends only on content. If the space is outgrown
  // afterwards, every result is void unless those successors have been encoded before.
  virtual void expand(std::span<const uint64_t> keys, KeyList& successors,
                      Expansion& expansion) = 0;

  // Writes a word for each world, with bit i set if check i holds. Adds to `findings` where a
  // property's own code fails.
  virtual void evaluate(std::span<const uint64_t> keys, std::span<const Check> checks,
                        uint64_t* answers, std::vector<Finding>& findings) = 0;
};

// How worlds are packed into keys. It starts with one bit and learns what it needs; see keys.h.
class Space {
 public:
  Space(const Space&) = delete;
  Space& operator=(const Space&) = delete;
  virtual ~Space() = default;

  uint32_t bits() const { return bits_; }
  uint32_t words() const { return (bits_ + 63) / 64; }

  // Any thread may call these three. A world that does not fit leaves the space outgrown.
  virtual bool encode(const World& world, uint64_t* key) = 0;
  virtual World decode(Key key) = 0;
  virtual bool outgrown() const = 0;

  // No worker may be running during these two.
  virtual void widen() = 0;
  virtual void tidy() {}

  // After a whole search: whether every run is sure to end in a world that the expanders have
  // listed as quiescent. False may only mean that this is not known.
  virtual bool always_comes_to_rest() { return false; }

  virtual std::unique_ptr<Expander> expander(Machine& machine) = 0;

 protected:
  explicit Space(const Tuning& tuning) : bits_(1 + tuning.wasted_key_bits) {}

  uint32_t take_bit() { return bits_++; }

 private:
  uint32_t bits_;
};

}  // namespace lockstep
