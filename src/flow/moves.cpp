#include <algorithm>
#include <map>

#include "flow/passes.h"

namespace lockstep::flow {

namespace {

struct Ends {
  Origin from;
  Origin to;
  auto operator<=>(const Ends&) const = default;
};

// The ways in which a function reaches one statement. Those that still hang on its parameters are
// merged, so that calls within calls do not multiply them.
struct Ways {
  const ir::Statement* statement = nullptr;
  std::optional<Ends> open;
  std::set<Ends> settled;

  void add(Ends ends) {
    if (ends.from.parameters.empty() && ends.to.parameters.empty()) {
      settled.insert(std::move(ends));
    } else if (open) {
      open->from.add(ends.from);
      open->to.add(ends.to);
    } else {
      open = std::move(ends);
    }
  }
};

// In the order of the source.
using Summary = std::map<std::pair<Span, Node>, Ways>;

class MoveFinder {
 public:
  MoveFinder(const Web& web, Origins& origins) : web_(web), origins_(origins) {
    summaries_.resize(web.routines.size());
    for (const ir::Lifecycle& lifecycle : web.program.lifecycles) {
      auto& numbers = states_.emplace_back();
      for (const std::string& state : lifecycle.states) numbers.emplace(state, numbers.size());
      for (const auto& parent : lifecycle.parents) numbers.emplace(parent.name, parent.entry);
    }
    for (const auto& group : web.order.groups) summarise(group);
  }

  std::vector<MoveSite> sites(ir::FunctionId function) const {
    std::vector<MoveSite> all;
    for (const auto& [place, ways] : closed(summaries_[function])) {
      for (const Ends& ends : ways.settled) {
        const uint32_t lifecycle = ways.statement->index;
        all.push_back({.lifecycle = ir::LifecycleId{lifecycle},
                       .span = ways.statement->span,
                       .from = states(lifecycle, ends.from),
                       .to = states(lifecycle, ends.to),
                       .thinks = ends.to.is_thought || (ends.to.is_unknown && ends.to.is_picked)});
      }
    }
    return all;
  }

 private:
  void summarise(const std::vector<ir::FunctionId>& group) {
    Summary summary;
    bool recurs = false;
    for (const ir::FunctionId id : group) {
      for (const Move& move : web_.routines[id].own_moves) {
        Ways& ways = summary[{move.statement->span, move.outcome}];
        ways.statement = move.statement;
        ways.add({origins_.of(move.from), origins_.of(move.to)});
      }
      for (const uint32_t index : web_.routines[id].calls) {
        const Call& call = web_.calls[index];
        if (call.kind != Call::Kind::direct) continue;
        recurs |= web_.order.group_of[call.callee] == web_.order.group_of[id];
        include(call, summary);
      }
    }
    if (recurs) summary = closed(std::move(summary));
    for (const ir::FunctionId id : group) summaries_[id] = summary;
  }

  void include(const Call& call, Summary& summary) {
    for (const auto& [place, inner] : summaries_[call.callee]) {
      Ways& ways = summary[place];
      ways.statement = inner.statement;
      ways.settled.insert(inner.settled.begin(), inner.settled.end());
      if (!inner.open) continue;
      ways.add({origins_.through(call, inner.open->from), origins_.through(call, inner.open->to)});
    }
  }

  Summary closed(Summary summary) const {
    for (auto& [place, ways] : summary) {
      if (ways.open) ways.add({origins_.closed(ways.open->from), origins_.closed(ways.open->to)});
      ways.open.reset();
    }
    return summary;
  }

  std::optional<std::set<uint32_t>> states(uint32_t lifecycle, const Origin& origin) const {
    if (origin.is_unknown) return std::nullopt;
    std::set<uint32_t> numbers;
    for (const std::string_view name : origin.literals) {
      const auto found = states_[lifecycle].find(name);
      if (found != states_[lifecycle].end()) numbers.insert(found->second);
    }
    return numbers;
  }

  const Web& web_;
  Origins& origins_;
  std::vector<std::map<std::string_view, uint32_t>> states_;  // By lifecycle.
  ir::Table<ir::FunctionId, Summary> summaries_;
};

// Whether `source`, and each variable that it is copied to, matters only as the move's target.
bool only_names_target(const Web& web, const Origins& origins, const Marks& matters, Node source,
                       const Move& move) {
  std::set<Node> seen = {source};
  for (std::vector<Node> open = {source}; !open.empty();) {
    const Node node = open.back();
    open.pop_back();
    for (const Edge& edge : web.graph.out_of(node)) {
      if (!matters[edge.to] || edge.to == move.outcome) continue;
      if (edge.link != Link::copied || origins.is_unknown(edge.to)) return false;
      if (seen.insert(edge.to).second) open.push_back(edge.to);
    }
  }
  return true;
}

}  // namespace

ir::Table<ir::FunctionId, std::vector<MoveSite>> find_moves(const Web& web, Origins& origins) {
  const MoveFinder finder(web, origins);
  ir::Table<ir::FunctionId, std::vector<MoveSite>> all;
  for (const ir::FunctionId id : web.routines.ids()) all.add(finder.sites(id));
  return all;
}

std::optional<std::pair<uint32_t, uint32_t>> find_plain_move(const Web& web, Origins& origins,
                                                             const Marks& matters,
                                                             ir::FunctionId function) {
  const Routine& routine = web.routines[function];
  if (routine.own_moves.size() != 1 || !routine.own_moves[0].is_certain) return std::nullopt;
  const bool moves_elsewhere = std::ranges::any_of(routine.calls, [&](uint32_t index) {
    const Call& call = web.calls[index];
    return call.kind == Call::Kind::direct && web.routines[call.callee].can_move;
  });
  if (moves_elsewhere) return std::nullopt;
  const Move& move = routine.own_moves[0];
  const std::optional<uint32_t> id = origins.parameter_of(function, move.id);
  const std::optional<uint32_t> target = origins.parameter_of(function, move.to);
  if (!id || !target || routine.parameters[*target].type != ir::TypeId::text ||
      !only_names_target(web, origins, matters, routine.parameters[*target].first, move)) {
    return std::nullopt;
  }
  return std::pair(*id, *target);
}

}  // namespace lockstep::flow
