#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "lifecycle/monitor.h"

namespace lockstep {
namespace {

using DemandKind = Demand::Kind;

// The states of one lifecycle that each name stands for. A name may follow its cell's and a dot.
class Names {
 public:
  Names(const ir::Program& program, ir::LifecycleId id)
      : id(id),
        lifecycle(program.lifecycles[id]),
        prefix_(program.cells[lifecycle.cell].name + ".") {
    for (uint32_t state = 0; state < lifecycle.states.size(); ++state) {
      states_[lifecycle.states[state]] = {state};
    }
    for (const auto& parent : lifecycle.parents) states_[parent.name] = parent.states;
  }

  bool has(const std::string& name) const { return states_.contains(bare(name)); }

  StateSet set_of(const std::vector<std::string>& names) const {
    StateSet set(lifecycle.states.size());
    for (const std::string& name : names) {
      if (!has(name)) continue;
      for (const uint32_t state : states_.at(bare(name))) set[state] = true;
    }
    return set;
  }

  ir::LifecycleId id;
  const ir::Lifecycle& lifecycle;

 private:
  std::string bare(const std::string& name) const {
    return name.substr(name.starts_with(prefix_) ? prefix_.size() : 0);
  }

  std::string prefix_;
  std::unordered_map<std::string, std::vector<uint32_t>> states_;
};

Expectation expectation_of(const Demand& demand, const Names& names) {
  std::vector<std::string> own;
  std::ranges::copy_if(demand.states, std::back_inserter(own),
                       [&](const std::string& name) { return names.has(name); });
  const std::string list = fmt::format("`{}`", joined(own, "` or `"));
  const std::string& anchor = demand.anchor;
  const StateSet none = names.set_of({});
  const StateSet anchors = names.set_of({anchor});
  StateSet states = names.set_of(own);
  constexpr auto alert = Monitor::Sight::alert;
  constexpr auto calm = Monitor::Sight::calm;
  const auto make = [&](const char* name, const char* claim, const char* breach, Monitor monitor) {
    const auto fill = [&](const char* text) {
      return fmt::format(fmt::runtime(text), anchor, list);
    };
    return Expectation{fill(name), fill(claim), fill(breach), names.id, std::move(monitor)};
  };
  switch (demand.kind) {
    case DemandKind::eventually:
      return make("eventually", "every instance reaches {1}", "an instance need not reach {1}",
                  {alert, none, states, none, true});
    case DemandKind::never:
      return make("never", "no instance reaches {1}", "an instance can reach {1}",
                  {alert, none, none, states});
    case DemandKind::always:
      states.flip();
      return make("always", "every instance stays in {1}", "an instance can be outside {1}",
                  {alert, none, none, states});
    case DemandKind::before:
      return make("before.{0}", "`{0}` comes only after {1}",
                  "`{0}` is reachable without passing through {1}", {alert, none, states, anchors});
    case DemandKind::after_eventually:
      return make("after.{0}.eventually", "after `{0}`, every instance reaches {1}",
                  "after `{0}`, an instance need not reach {1}",
                  {calm, anchors, states, none, true});
    default:
      return make("after.{0}.never", "after `{0}`, no instance reaches {1}",
                  "{1} is reachable after `{0}`", {calm, anchors, none, states});
  }
}

std::vector<Names> lifecycles_in_scope(const Brief& brief, const ir::Program& program) {
  std::vector<std::string> cells;
  for (const ir::Cell& cell : program.cells) cells.push_back(cell.name);
  for (const std::string& name : brief.cells) {
    if (std::ranges::count(cells, name) != 0) continue;
    throw Error(fmt::format("{}: {}", brief.place, unknown_name("cell", name, cells)));
  }
  std::vector<Names> scope;
  for (const ir::LifecycleId id : program.lifecycles.ids()) {
    const ir::Cell& cell = program.cells[program.lifecycles[id].cell];
    if (brief.cells.empty() ? !cell.outside : std::ranges::count(brief.cells, cell.name) != 0) {
      scope.emplace_back(program, id);
    }
  }
  return scope;
}

void check_state(const std::string& name, const Demand& demand, const std::vector<Names>& scope) {
  if (std::ranges::any_of(scope, [&](const Names& names) { return names.has(name); })) return;
  std::vector<std::string> known;
  for (const Names& names : scope) {
    known.insert(known.end(), names.lifecycle.states.begin(), names.lifecycle.states.end());
  }
  throw Error(fmt::format("{}: {}", demand.place, unknown_name("state", name, known)));
}

}  // namespace

std::vector<Expectation> resolve(const Brief& brief, const ir::Program& program) {
  const std::vector<Names> scope = lifecycles_in_scope(brief, program);
  std::vector<Expectation> all;
  for (const Demand& demand : brief.demands) {
    if (!demand.anchor.empty()) check_state(demand.anchor, demand, scope);
    for (const std::string& name : demand.states) check_state(name, demand, scope);
    for (const Names& names : scope) {
      const bool has_states = std::ranges::any_of(
          demand.states, [&](const std::string& name) { return names.has(name); });
      if (!demand.anchor.empty() && !names.has(demand.anchor)) continue;
      if (has_states) {
        all.push_back(expectation_of(demand, names));
      } else if (!demand.anchor.empty()) {
        throw Error(fmt::format(
            "{}: lifecycle `{}` has `{}` but not `{}`. To relate two lifecycles, write a "
            "`property` in the source; to leave one out, list the others' `cells`",
            demand.place, names.lifecycle.name, demand.anchor, demand.states.front()));
      }
    }
  }
  return all;
}

}  // namespace lockstep
