// What a LifecycleCheck learns from the source alone.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "explore/lifecycle_check.h"

namespace lockstep::exploration {
namespace {

std::vector<std::string> names_of(const ir::Lifecycle& lifecycle, const StateSet& states) {
  std::vector<std::string> names;
  for (uint32_t state = 0; state < states.size(); ++state) {
    if (states[state]) names.push_back(lifecycle.states[state]);
  }
  return names;
}

}  // namespace

LifecycleCheck::LifecycleCheck(Inquiry& inquiry, ir::LifecycleId id)
    : inquiry_(inquiry),
      ledger_(inquiry.ledger),
      id_(id),
      lifecycle_(inquiry.program.lifecycles[id]),
      graph_(lifecycle_),
      section_(fmt::format(
          "Lifecycle `{}` of `{}`: {}, {}, initial `{}`", lifecycle_.name,
          inquiry.program.cells[lifecycle_.cell].name, counted(lifecycle_.states.size(), "state"),
          counted(lifecycle_.edges.size(), "transition"), lifecycle_.states[lifecycle_.initial])),
      has_named_exit_(graph_.size()),
      has_sure_exit_(graph_.size()) {
  const auto& all = inquiry.program.lifecycles;
  const auto first = std::ranges::find(all, lifecycle_.cell, &ir::Lifecycle::cell);
  if (&*first != &lifecycle_) first_region_ = static_cast<ir::LifecycleId>(first - all.begin());
  name_edges();
}

Claim LifecycleCheck::claim(std::string name, std::string kind, std::string words) const {
  return {section_, std::move(name), std::move(kind), std::move(words)};
}

void LifecycleCheck::name_edges() {
  const std::set<uint32_t> any = {UINT32_MAX};
  std::set<StatePair> patterns;
  for (const ir::FunctionId handler : inquiry_.program.functions.ids()) {
    if (inquiry_.program.functions[handler].caller == ir::Function::Caller::nobody) continue;
    for (const MoveSite& site : inquiry_.flow.functions[handler].moves) {
      if (site.lifecycle != id_) continue;
      if (movers_.empty() || movers_.back() != handler) movers_.push_back(handler);
      for (const uint32_t from : site.from ? *site.from : any) {
        for (const uint32_t to : site.to ? *site.to : any) patterns.emplace(from, to);
      }
    }
  }
  for (const ir::Edge& edge : lifecycle_.edges) {
    const auto names_from = [&](uint32_t from) {
      return patterns.contains({from, edge.to}) || patterns.contains({from, UINT32_MAX});
    };
    if (!names_from(edge.from) && !names_from(UINT32_MAX)) continue;
    named_.emplace(edge.from, edge.to);
    if (edge.from != edge.to) has_named_exit_[edge.from] = true;
  }
}

std::string LifecycleCheck::edge_list(const std::set<StatePair>& edges) const {
  constexpr size_t most = 12;
  std::vector<std::string> parts;
  for (const auto& [from, to] : edges) {
    if (parts.size() == most) {
      return fmt::format("{} and {} more", joined(parts), grouped(edges.size() - most));
    }
    parts.push_back(path_text(lifecycle_, {{from, to}}));
  }
  return joined(parts);
}

Objection LifecycleCheck::graph_objection(std::string reason, const StatePath& path) const {
  Objection objection = {std::move(reason), {"counterexample: " + path_text(lifecycle_, path)}};
  for (size_t index = 0; index < path.states.size(); ++index) {
    const Value state = {Value::Kind::string, lifecycle_.states[path.states[index]]};
    objection.trace.steps.push_back(
        {Value().add("kind", Value::symbol(index == 0 ? "start" : "edge")).add("to", state),
         index == 0 ? "an instance starts"
                    : "the declared graph has " +
                          edge_list({{path.states[index - 1], path.states[index]}}),
         {},
         Value().add("state", Value().add(lifecycle_.name, state))});
  }
  if (path.loops) {
    const auto loop = std::find(path.states.rbegin() + 1, path.states.rend(), path.states.back());
    objection.trace.loop_start = path.states.rend() - loop - 1;
  }
  return objection;
}

void LifecycleCheck::check_graph() {
  const std::string& initial = lifecycle_.states[lifecycle_.initial];
  StateSet terminal(graph_.size());
  for (uint32_t state = 0; state < graph_.size(); ++state) {
    terminal[state] = graph_.is_terminal(state);
  }
  const std::vector<std::string> terminals = names_of(lifecycle_, terminal);
  const std::string& cell = inquiry_.program.cells[lifecycle_.cell].name;
  ledger_.outcome.program->lifecycles.push_back(
      {first_region_ ? cell + "." + lifecycle_.name : cell, graph_.size(), lifecycle_.edges.size(),
       terminals});
  ledger_.say(section_, {Remark::Mark::plain, terminals.empty()
                                                  ? "no terminal states"
                                                  : "terminal states: " + quoted_list(terminals)});

  const Claim reachable =
      claim("reachable", "graph", fmt::format("every state is reachable from `{}`", initial));
  StateSet unreached = graph_.reachable();
  unreached.flip();
  const std::vector<std::string> lost = names_of(lifecycle_, unreached);
  if (ledger_.wants(reachable.name) && lost.empty()) {
    ledger_.holds(reachable);
  } else if (ledger_.wants(reachable.name)) {
    ledger_.fails(reachable, {fmt::format("{} {} unreachable from `{}`", quoted_list(lost),
                                          lost.size() == 1 ? "is" : "are", initial)});
  }

  const std::string end =
      terminals.empty() ? fmt::format("`{}` again", initial) : "a terminal state";
  const Claim liveness = claim("liveness", "graph", "every state can reach " + end);
  if (terminals.empty()) terminal[lifecycle_.initial] = true;
  StateSet trapped = graph_.reaching(terminal);
  trapped.flip();
  const std::optional<StatePath> path = path_to(graph_, trapped);
  if (ledger_.wants(liveness.name) && !path) {
    ledger_.holds(liveness);
  } else if (ledger_.wants(liveness.name)) {
    ledger_.fails(liveness,
                  graph_objection(fmt::format("{} can never reach {}",
                                              quoted_list(names_of(lifecycle_, trapped)), end),
                                  *path));
  }
  check_isolation();
}

void LifecycleCheck::check_isolation() {
  std::map<Span, const MoveSite*> sites;
  for (const ir::FunctionId handler : movers_) {
    for (const MoveSite& site : inquiry_.flow.functions[handler].moves) {
      if (site.lifecycle != id_) continue;
      const MoveSite*& known = sites[site.span];
      if (known == nullptr || site.thinks || (!site.to && !known->thinks)) known = &site;
    }
  }
  size_t computed = 0;
  bool is_isolated = true;
  for (const auto& [span, site] : sites) {
    computed += site->to ? 0 : 1;
    if (!site->thinks) continue;
    is_isolated = false;
    ledger_.warn(
        section_,
        "not think-isolated: a model's answer computes the target of the transition at " +
            inquiry_.target.sources.place_of(span),
        {"the graph still limits it; to choose among fixed targets, `match` on the answer"});
  }
  if (!is_isolated || !is_moved() || !ledger_.wants("think_isolated")) return;
  ledger_.holds(
      claim("think_isolated", "graph",
            fmt::format("no model's answer computes a target ({}, {}, {} computed)",
                        counted(movers_.size(), "handler"),
                        counted(sites.size() - computed, "literal transition"), computed)));
}

void LifecycleCheck::describe_handlers(bool is_whole) {
  constexpr size_t most_handlers = 100;
  for (size_t index = 0; is_whole && index < std::min(movers_.size(), most_handlers); ++index) {
    const std::set<StatePair>& edges = taken_by_[movers_[index]];
    ledger_.say(section_, {Remark::Mark::plain,
                           fmt::format("handler `{}` takes {}", inquiry_.name_of(movers_[index]),
                                       edges.empty() ? "no edge" : edge_list(edges))});
  }
  std::set<StatePair> unnamed;
  std::set<StatePair> untaken;
  const StateSet visited = StateGraph(lifecycle_, taken_).reachable();
  for (const ir::Edge& edge : lifecycle_.edges) {
    const StatePair pair = {edge.from, edge.to};
    if (!named_.contains(pair)) {
      unnamed.insert(pair);
    } else if (is_whole && visited[edge.from] && !edge.wildcard && !taken_.contains(pair)) {
      untaken.insert(pair);
    }
  }
  if (!unnamed.empty()) ledger_.warn(section_, "no handler names " + edge_list(unnamed));
  if (!untaken.empty()) {
    ledger_.warn(section_,
                 fmt::format("no explored call succeeds in taking {}", edge_list(untaken)));
  }
}

}  // namespace lockstep::exploration
