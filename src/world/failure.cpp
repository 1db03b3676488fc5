#include "world/failure.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace lockstep {
namespace {

bool is_urgent(const Fault& fault) {
  return fault.kind == Fault::Kind::hang || fault.kind == Fault::Kind::sanitizer;
}

// First by Fault::Kind, and then those that no run of the core breaks.
constexpr std::array<std::string_view, 10> built_in_properties = {
    "no_crash", "follows_abi",   "determinism",    "memory_safety", "termination",
    "purity",   "memory_safety", "has_properties", "strict",        "sound_merges"};

}  // namespace

bool is_built_in_property(std::string_view name) {
  return std::ranges::count(built_in_properties, name) != 0;
}

Failure Failure::of_core(const Model& model, std::string_view who, const Fault& raw) {
  const Fault fault = model.explained(raw);
  std::string reason = fmt::format("{} {}", who, model.describe(fault));
  if (fault.kind == Fault::Kind::limit) return of_limit(std::move(reason));
  return {{Rank::Stage::core, static_cast<uint16_t>(fault.kind), is_urgent(fault)},
          std::string(built_in_properties.at(static_cast<size_t>(fault.kind))),
          std::move(reason)};
}

Failure Failure::of_property(const Model& model, Rank rank, std::string_view name,
                             const Fault& fault) {
  rank.urgent = is_urgent(fault);
  return {rank, std::string(name), "the property's own code " + model.describe(fault)};
}

}  // namespace lockstep
