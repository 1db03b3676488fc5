#include <memory>

#include "search/components.h"
#include "search/lasso.h"
#include "search/refutation.h"

namespace lockstep {
namespace {

using Mark = Components::Mark;
using Worlds = std::span<const uint32_t>;

// Finds the components in which a run can stay for ever and be fair. A tour of a whole component
// is the fairest run in it, so weak fairness is one look at each. A strong obligation that the
// component never meets rules out only the worlds that enable it, and the rest is searched again,
// as in Emerson and Lei's algorithm for Streett automata.
class FairComponents {
 public:
  FairComponents(const Graph& graph, Components& components)
      : graph_(graph),
        components_(components),
        accounts_(graph.obligation_count()),
        numbers_(graph.size()) {}

  void search_from(uint32_t root) {
    components_.search_from(root, [&](Worlds members) { judge(members); });
  }

  // Returns whether any component is fair.
  bool finish() {
    while (!remainders_.empty()) {
      const std::vector<uint32_t> worlds = std::move(remainders_.back());
      remainders_.pop_back();
      for (const uint32_t world : worlds) components_.marks[world] = Mark::open;
      for (const uint32_t world : worlds) search_from(world);
    }
    return count_ != 0;
  }

  // The fair component of each world, from 1; zero elsewhere.
  PagedVector<uint32_t> take_numbers() { return std::move(numbers_); }

 private:
  struct Account {
    uint32_t enabled_in = 0;  // How many worlds.
    uint32_t last_world = 0;
    bool met = false;
    bool touched = false;
  };

  Account& account(uint32_t obligation) {
    Account& found = accounts_[obligation];
    if (!std::exchange(found.touched, true)) touched_.push_back(obligation);
    return found;
  }

  // The usual case by far: one world that owes something, and has no way to stay.
  bool is_passing_through(uint32_t world) const {
    bool owes = false;
    for (const Graph::Edge edge : graph_.edges(world)) {
      if (edge.to == world) return false;
      owes |= graph_.meaning(edge).owed != Graph::nothing_owed;
    }
    return owes;
  }

  void tally(uint32_t world) {
    for (const Graph::Edge edge : graph_.edges(world)) {
      const Graph::Meaning& meaning = graph_.meaning(edge);
      const bool inside = components_.marks[edge.to] == Mark::member;
      if (meaning.owed != Graph::nothing_owed) {
        Account& owed = account(meaning.owed);
        owed.enabled_in += owed.enabled_in == 0 || owed.last_world != world ? 1 : 0;
        owed.last_world = world;
        owed.met |= inside;
      }
      if (!inside) continue;
      for (const uint32_t timer : meaning.postponed) account(timer).met = true;
    }
  }

  void judge(Worlds members) {
    if (members.size() == 1 && is_passing_through(members.front())) return;
    for (const uint32_t world : members) tally(world);
    const auto shirked = [&](uint32_t obligation) {
      return obligation != Graph::nothing_owed && graph_.is_strong(obligation) &&
             !accounts_[obligation].met;
    };
    const bool hopeless = std::ranges::any_of(touched_, [&](uint32_t obligation) {
      return !accounts_[obligation].met && accounts_[obligation].enabled_in == members.size();
    });
    if (!hopeless && std::ranges::any_of(touched_, shirked)) {
      auto& remainder = remainders_.emplace_back();
      std::ranges::copy_if(members, std::back_inserter(remainder), [&](uint32_t world) {
        return std::ranges::none_of(graph_.edges(world), [&](Graph::Edge edge) {
          return shirked(graph_.meaning(edge).owed);
        });
      });
    } else if (!hopeless) {
      ++count_;
      for (const uint32_t world : members) numbers_[world] = count_;
    }
    for (const uint32_t obligation : touched_) accounts_[obligation] = {};
    touched_.clear();
  }

  const Graph& graph_;
  Components& components_;
  std::vector<Account> accounts_;
  std::vector<uint32_t> touched_;
  std::vector<std::vector<uint32_t>> remainders_;
  PagedVector<uint32_t> numbers_;
  uint32_t count_ = 0;
};

// The worlds that miss the goal, and from which some path that misses it too reaches a seed.
template <class IsSeed>
std::vector<bool> reaching(const Graph& graph, Components& components, size_t goal,
                           const IsSeed& is_seed) {
  std::vector<bool> reaches(graph.size());
  components.open_where_false(goal);
  const auto leads = [&](uint32_t world) {
    return is_seed(world) || std::ranges::any_of(graph.edges(world), [&](Graph::Edge edge) {
             return reaches[edge.to] && components.follows(edge);
           });
  };
  for (size_t root = graph.size(); root-- > 0;) {
    components.search_from(root, [&](Worlds members) {
      if (std::ranges::none_of(members, leads)) return;
      for (const uint32_t world : members) reaches[world] = true;
    });
  }
  return reaches;
}

}  // namespace

std::optional<Refutation> find_fair_cycle(const Graph& graph, const Archive& archive,
                                          const Goal& goal, Limits& limits) {
  const uint32_t kind = goal.property->kind;
  const auto is_root = [&graph, goal, kind, initial = archive.level_ends.front()](uint32_t world) {
    return goal.premise ? graph.holds(*goal.premise, world)
                        : kind != LOCKSTEP_KIND_EVENTUALLY || world < initial;
  };
  Components components(graph, limits, true);
  components.open_where_false(goal.goal);
  FairComponents fair(graph, components);
  for (size_t root = graph.size(); root-- > 0;) {
    if (is_root(root)) fair.search_from(root);
  }
  if (!fair.finish()) return std::nullopt;

  const auto numbers = std::make_shared<PagedVector<uint32_t>>(fair.take_numbers());
  const auto in_cycle = [numbers](uint32_t world) { return (*numbers)[world] != 0; };
  const auto tail_from = [&graph, goal, numbers](uint32_t world) {
    return make_lasso(graph, goal.goal, *numbers, world);
  };
  if (kind == LOCKSTEP_KIND_ALWAYS_EVENTUALLY) return Refutation{in_cycle, tail_from};
  return Refutation{[is_root, doomed = reaching(graph, components, goal.goal, in_cycle)](
                        uint32_t world) { return doomed[world] && is_root(world); },
                    tail_from};
}

std::optional<Refutation> find_dead_end(const Graph& graph, const Goal& goal, Limits& limits) {
  Components components(graph, limits, false);
  std::vector<bool> reaches = reaching(graph, components, goal.goal, [&](uint32_t world) {
    return std::ranges::any_of(graph.edges(world), [&](Graph::Edge edge) {
      return graph.holds(goal.goal, edge.to) && components.follows(edge);
    });
  });
  const auto is_dead = [&graph, goal, reaches = std::move(reaches)](uint32_t world) {
    return !reaches[world] && !graph.holds(goal.goal, world);
  };
  for (uint32_t world = 0; world < graph.size(); ++world) {
    if (is_dead(world)) return Refutation{is_dead, [](uint32_t) { return Tail(); }};
  }
  return std::nullopt;
}

}  // namespace lockstep
