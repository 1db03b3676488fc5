#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/model.h"

namespace lockstep {

// Of all the failures in a level, the one with the least rank is reported, so that the choice does
// not depend on which worker finds what.
struct Rank {
  enum class Stage : uint8_t { world, core, edge, limit };

  Stage stage = Stage::limit;
  uint16_t index = 0;  // Of the property, or the kind of fault.
  // Meeting it again would take long, so the search stops without finishing the level.
  bool urgent = false;

  auto operator<=>(const Rank&) const = default;
};

struct Failure {
  Rank rank;
  std::string name;  // Of the property, or of the built-in one that a fault breaks.
  std::string reason;
  uint32_t subject = 0;  // Of a liveness property.

  bool is_limit() const { return rank.stage == Rank::Stage::limit; }

  // `who` is the subject of the sentence, such as "node 2".
  static Failure of_core(const Model& model, std::string_view who, const Fault& raw);
  static Failure of_property(const Model& model, Rank rank, std::string_view name,
                             const Fault& fault);
  static Failure of_limit(std::string reason) { return {{}, "limit", std::move(reason)}; }
};

// Whether the checker reports a failure of its own finding under this name.
bool is_built_in_property(std::string_view name);

inline std::optional<Rank> rank_of(const std::optional<Failure>& failure) {
  return failure ? std::optional(failure->rank) : std::nullopt;
}

// Keeps whichever comes first, and says whether that is `other`.
inline bool keep_first(std::optional<Failure>& kept, const std::optional<Failure>& other) {
  if (!other || (kept && kept->rank <= other->rank)) return false;
  kept = other;
  return true;
}

}  // namespace lockstep
