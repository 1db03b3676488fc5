#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>

#include "core/key_values.h"
#include "world/failure.h"
#include "world/system.h"

namespace lockstep {

// A world as a property sees it.
class WorldView : public lockstep_world {
 public:
  explicit WorldView(const System& system);

  void show(const PartId* ids);
  // For an actions model with no history, whose world is its state.
  void show_state(const void* state) {
    ids_ = nullptr;
    shared = state;
  }

  // What the last failing call gave to `lockstep_fail`.
  std::string reason() const { return reason_.data(); }
  void forget_reason() { reason_[0] = 0; }

  uint16_t property = 0;
  bool wants_reason = true;
  mutable uint32_t parts_read = 0;  // A bit for each lockstep_part.

 private:
  lockstep_item item(uint32_t part, uint32_t node, uint32_t index) const;
  lockstep_item map_item(Blob map, bool key, uint32_t index) const;

  const System& system_;
  const PartId* ids_ = nullptr;
  mutable std::array<char, 1024> reason_;
  mutable Blob unpacked_map_ = Blob::empty;
  mutable std::vector<KeyValues::Entry> entries_;
};

// Asks properties about worlds. Each worker has its own.
class Judge {
 public:
  explicit Judge(const System& system) : before(system), after(system), system_(system) {}

  // `next` is for action properties, and null for the others.
  std::optional<Failure> check(std::span<const Check> checks, const PartId* world,
                               const PartId* next = nullptr);

  // Sets bit i of `answers` if check i holds. It fails only if a property's own code does.
  std::optional<Failure> evaluate(std::span<const Check> checks, const PartId* world,
                                  uint64_t& answers);

  // The parts that the last of those calls looked at.
  uint32_t parts_read() const { return before.parts_read | after.parts_read; }

  // These two ask about `before` and `after` as they stand, inside the caller's own guard.
  bool all_pass(std::span<const Check> checks) {
    for (const Check& check : checks) {
      const bool holds = ask(check, check.witnessed == nullptr);
      if (check.witnessed == nullptr && !holds) return false;
      if (check.witnessed != nullptr && holds && !*check.witnessed) *check.witnessed = true;
    }
    return true;
  }
  uint64_t answers_to(std::span<const Check> checks) {
    uint64_t answers = 0;
    for (size_t index = 0; index < checks.size(); ++index) {
      answers |= uint64_t{ask(checks[index], false)} << index;
    }
    return answers;
  }

  WorldView before;
  WorldView after;

 private:
  bool ask(const Check& check, bool wants_reason) {
    before.property = check.property;
    before.subject = check.subject;
    before.wants_reason = wants_reason;
    before.forget_reason();
    if (check.allows == nullptr) return check.holds(&before);
    after.property = check.property;
    after.subject = check.subject;
    after.forget_reason();
    return check.allows(&before, &after);
  }

  Failure failure(Rank::Stage stage, const std::optional<Fault>& fault) const;

  const System& system_;
};

}  // namespace lockstep
