#include "reference/checker.h"

#include <algorithm>
#include <stdexcept>

#include "reference/graph.h"

namespace reference {
namespace {

// The failures of one level. The least is the one to report.
struct Failure {
  Finding finding;
  std::optional<size_t> property;  // Absent when the core threw.

  auto operator<=>(const Failure&) const = default;
};

bool any(const Region& region) { return std::ranges::count(region, true) > 0; }

Region negated(Region region) {
  region.flip();
  return region;
}

Region both(Region left, const Region& right) {
  for (size_t world = 0; world < left.size(); ++world) left[world] = left[world] && right[world];
  return left;
}

class Search {
 public:
  Search(const lockstep_model& model, const lockstep::Options& options) : system_(model, options) {}

  std::optional<Answer> run(uint64_t max_states) {
    for (Move& move : system_.has_actions() ? init_actions(system_) : boot_nodes(system_)) {
      note_failures(move, Finding::bad_start);
      add(std::move(move.world));
    }
    if (!failures_.empty()) return report(1);
    for (size_t world = 0; world < worlds_.size();) {
      if (worlds_.size() > max_states) return std::nullopt;
      ++answer_.depth;
      answer_.states = worlds_.size();
      for (; world < answer_.states; ++world) expand(world);
      if (!failures_.empty()) {
        return report(answer_.depth + (failures_.begin()->finding == Finding::bad_move ? 1 : 0));
      }
    }
    judge_graph();
    return answer_;
  }

 private:
  size_t add(World world) {
    const auto [entry, is_new] = ids_.try_emplace(std::move(world), worlds_.size());
    if (is_new) {
      worlds_.push_back(&entry->first);
      levels_.push_back(answer_.depth + 1);
    }
    return entry->second;
  }

  Answer report(size_t trace_length) {
    const Failure& first = *failures_.begin();
    answer_.finding = first.finding;
    answer_.violated = first.property ? system_.properties[*first.property].name : "no_crash";
    answer_.trace_length = trace_length;
    return answer_;
  }

  void note_failures(const Move& move, Finding finding) {
    if (move.threw) failures_.insert({finding, std::nullopt});
    for (const size_t property : move.rejected_by) failures_.insert({finding, property});
  }

  // Notes a failure for each property of this kind that `accepts` refuses for some subject.
  void require(uint32_t kind, Finding finding,
               const std::function<bool(size_t property, uint32_t subject)>& accepts) {
    exercised_kinds_.insert(kind);
    for (size_t property = 0; property < system_.properties.size(); ++property) {
      if (system_.properties[property].kind != kind) continue;
      for (uint32_t subject = 0; subject < system_.subjects(property); ++subject) {
        if (!accepts(property, subject)) failures_.insert({finding, property});
      }
    }
  }

  void expand(size_t id) {
    const World& world = *worlds_[id];
    bool quiescent = true;
    for (Move& move :
         system_.has_actions() ? action_moves(system_, world) : node_moves(system_, world)) {
      note_failures(move, Finding::bad_move);
      const bool changes = move.threw || move.world.visible != world.visible;
      if (changes && move.cause == Cause::progress) quiescent = false;
      if (move.threw) continue;
      if (changes) {
        require(LOCKSTEP_KIND_ACTION, Finding::bad_move, [&](size_t property, uint32_t subject) {
          return system_.allows(property, subject, world, move.world);
        });
      }
      edges_.push_back({.from = id,
                        .to = add(std::move(move.world)),
                        .fault = move.cause == Cause::fault,
                        .served = changes ? move.obligation : std::nullopt,
                        .postponed = move.postponed});
    }
    const auto holds = [&](size_t property, uint32_t subject) {
      return system_.ask(system_.properties[property].holds, property, subject, world);
    };
    require(LOCKSTEP_KIND_INVARIANT, Finding::bad_world, holds);
    if (quiescent) require(LOCKSTEP_KIND_QUIESCENCE, Finding::bad_world, holds);
  }

  void judge_graph() {
    const Graph graph(worlds_.size(), std::move(edges_));
    answer_.has_cycle = graph.has_cycle();
    for (size_t property = 0; property < system_.properties.size(); ++property) {
      answer_.finding = is_vacuous(property) ? Finding::vacuous : Finding::pass;
      for (uint32_t subject = 0;
           subject < system_.subjects(property) && answer_.finding == Finding::pass; ++subject) {
        answer_.finding = judge(graph, property, subject);
      }
      if (answer_.finding == Finding::pass) continue;
      answer_.violated = system_.properties[property].name;
      if (answer_.finding == Finding::vacuous) answer_.trace_length = 0;
      return;
    }
    answer_.trace_length = 0;
  }

  Region where(bool (*predicate)(const lockstep_world*), size_t property, uint32_t subject) const {
    Region region;
    for (const World* world : worlds_) {
      region.push_back(system_.ask(predicate, property, subject, *world));
    }
    return region;
  }

  bool is_vacuous(size_t index) const {
    const lockstep_property& property = system_.properties[index];
    if (property.kind == LOCKSTEP_KIND_LEADS_TO) {
      for (uint32_t subject = 0; subject < system_.subjects(index); ++subject) {
        if (any(where(property.premise, index, subject))) return false;
      }
      return true;
    }
    const bool needs_occasion =
        property.kind == LOCKSTEP_KIND_ACTION || property.kind == LOCKSTEP_KIND_QUIESCENCE;
    return system_.subjects(index) == 0 ||
           (needs_occasion && !exercised_kinds_.contains(property.kind));
  }

  Finding judge(const Graph& graph, size_t index, uint32_t subject) const {
    const lockstep_property& property = system_.properties[index];
    const auto goal = [&] { return where(property.holds, index, subject); };
    const auto follows = [&](const Region& start) {
      return any(both(start, graph.can_stay_in(negated(goal())))) ? Finding::fair_cycle
                                                                  : Finding::pass;
    };
    switch (property.kind) {
      case LOCKSTEP_KIND_WITNESS: return any(goal()) ? Finding::pass : Finding::vacuous;
      case LOCKSTEP_KIND_EVENTUALLY: return follows(initial_worlds());
      case LOCKSTEP_KIND_ALWAYS_EVENTUALLY: return follows(Region(worlds_.size(), true));
      case LOCKSTEP_KIND_LEADS_TO: return follows(where(property.premise, index, subject));
      case LOCKSTEP_KIND_CAN_REACH:
        return any(negated(graph.can_reach(goal()))) ? Finding::dead_end : Finding::pass;
      case LOCKSTEP_KIND_REACHES_WITHIN:
        return graph.reaches_within(goal(), property.steps) ? Finding::pass : Finding::too_slow;
      case LOCKSTEP_KIND_LINEARIZABLE: throw std::invalid_argument(property.name);
      default: return Finding::pass;  // The search has checked it.
    }
  }

  Region initial_worlds() const {
    Region region;
    for (const uint64_t level : levels_) region.push_back(level == 1);
    return region;
  }

  System system_;
  std::map<World, size_t> ids_;
  std::vector<const World*> worlds_;  // In the order found, so level by level.
  std::vector<uint64_t> levels_;
  std::vector<Edge> edges_;
  std::set<uint32_t> exercised_kinds_;
  std::set<Failure> failures_;
  Answer answer_;
};

}  // namespace

std::optional<Answer> check(const lockstep_model& model, const lockstep::Options& options,
                            uint64_t max_states) {
  return Search(model, options).run(max_states);
}

}  // namespace reference
