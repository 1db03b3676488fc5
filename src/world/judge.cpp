#include "world/judge.h"

#include <fmt/core.h>

#include <cstdio>

namespace lockstep {
namespace {

lockstep_item item_of(std::string_view bytes, uint32_t number = 0) {
  return {bytes.data(), static_cast<uint32_t>(bytes.size()), number};
}

}  // namespace

WorldView::WorldView(const System& system)
    : lockstep_world{system.model.settings(), system.model.nodes}, system_(system) {
  read = [](const lockstep_world* world, uint32_t part, uint32_t node, uint32_t index) {
    return static_cast<const WorldView*>(world)->item(part, node, index);
  };
  explain = [](const lockstep_world* world, const char* format, va_list arguments) {
    const auto& view = *static_cast<const WorldView*>(world);
    if (!view.wants_reason) return;
    const HostSection section;
    std::vsnprintf(view.reason_.data(), view.reason_.size(), format, arguments);
  };
  forget_reason();
}

void WorldView::show(const PartId* ids) {
  ids_ = ids;
  parts_read = 0;
  if (ids == nullptr || system_.model.has_nodes()) return;
  shared = system_.parts[system_.parts.local(0, ids[local_field(0)]).state].data();
  parts_read = 1U << LOCKSTEP_PART_STATE;
}

lockstep_item WorldView::item(uint32_t part, uint32_t node, uint32_t index) const {
  if (node >= nodes || part > LOCKSTEP_PART_HISTORY) {
    abandon(Fault::Kind::misuse, fmt::format("reads part {} of node {}, but the nodes are 0 to {}",
                                             part, static_cast<int32_t>(node), nodes - 1));
  }
  if (ids_ == nullptr) {
    if (shared == nullptr) {
      abandon(Fault::Kind::misuse, "reads the world, but may see only the step");
    }
    if (part != LOCKSTEP_PART_STATE || index != 0) return {};
    return {shared, static_cast<uint32_t>(system_.model.core.state.size)};
  }
  parts_read |= 1U << part;
  const Parts& parts = system_.parts;
  const Local& local = parts.local(node, ids_[local_field(node)]);
  const auto only = [&](Blob blob) { return index == 0 ? item_of(parts[blob]) : lockstep_item{}; };
  const auto nth = [&](List list) {
    const auto blobs = parts.items<Blob>(list);
    return index < blobs.size() ? item_of(parts[blobs[index]]) : lockstep_item{};
  };
  switch (part) {
    case LOCKSTEP_PART_STATE: return only(local.state);
    case LOCKSTEP_PART_DISK: return only(local.disk);
    case LOCKSTEP_PART_HISTORY: return only(parts.history(ids_[history_field])[property]);
    case LOCKSTEP_PART_PENDING: return nth(local.pending);
    case LOCKSTEP_PART_REPLIES: return nth(local.replies);
    case LOCKSTEP_PART_TIMERS: {
      const auto timers = parts.items<uint32_t>(local.timers);
      return index < timers.size() ? item_of(parts[Blob::empty], timers[index]) : lockstep_item{};
    }
    case LOCKSTEP_PART_INBOX:
      for (const Letter& letter : parts.inbox(node, ids_[inbox_field(node)])) {
        if (letter.body != reset_mark && index-- == 0) {
          return item_of(parts[letter.body], letter.from);
        }
      }
      return {};
    case LOCKSTEP_PART_ASKED:
      for (const uint32_t asked : parts.items<uint32_t>(parts.budget(ids_[budget_field]).asked)) {
        const ClientRequest& request = system_.requests[asked];
        if (request.node == node && index-- == 0) return item_of(parts[request.body], asked);
      }
      return {};
    default:
      if (system_.hosting) return {};
      return map_item(local.map, part == LOCKSTEP_PART_KEYS, index);
  }
}

lockstep_item WorldView::map_item(Blob map, bool key, uint32_t index) const {
  if (map != unpacked_map_) {
    const HostSection section;
    entries_ = KeyValues::entries_of(system_.parts[map]);
    unpacked_map_ = map;
  }
  if (index >= entries_.size()) return {};
  return item_of(key ? entries_[index].key : entries_[index].value);
}

std::optional<Failure> Judge::check(std::span<const Check> checks, const PartId* world,
                                    const PartId* next) {
  before.show(world);
  after.show(next);
  bool passed = true;
  const auto fault = checks.empty() ? std::nullopt : guarded([&] { passed = all_pass(checks); });
  if (passed && !fault) return std::nullopt;
  return failure(next == nullptr ? Rank::Stage::world : Rank::Stage::edge, fault);
}

std::optional<Failure> Judge::evaluate(std::span<const Check> checks, const PartId* world,
                                       uint64_t& answers) {
  before.show(world);
  after.show(nullptr);
  const auto fault = guarded([&] { answers = answers_to(checks); });
  return fault ? std::optional(failure(Rank::Stage::world, fault)) : std::nullopt;
}

Failure Judge::failure(Rank::Stage stage, const std::optional<Fault>& fault) const {
  const Property& property = *system_.properties[before.property];
  const Rank rank = {stage, before.property};
  if (fault) return Failure::of_property(system_.model, rank, property.name, *fault);
  std::string reason = before.reason();
  if (reason.empty() && stage == Rank::Stage::edge) reason = after.reason();
  if (reason.empty() && property.subjects != nullptr) {
    reason = fmt::format("for subject {}", before.subject);
  }
  return {rank, property.name, reason};
}

}  // namespace lockstep
