// A machine's states, each run once on the merged jumps to it.
#include <algorithm>

#include "base/error.h"
#include "ir/walk.h"
#include "prove/executor.h"

namespace lockstep::proving {
namespace {

using StatementKind = ir::Statement::Kind;
using Graph = std::vector<std::vector<uint32_t>>;

std::vector<uint32_t> targets_of(const ir::Block& block) {
  std::vector<uint32_t> targets;
  for_each_statement(block, [&](const ir::Statement& statement) {
    if (statement.kind == StatementKind::jump) targets.push_back(statement.index);
  });
  return targets;
}

// The states that `roots` reach, in reverse postorder. It follows no jump to one of `heads`, and
// adds to those the target of each jump that goes back.
std::vector<uint32_t> order_of(const Graph& graph, const std::vector<uint32_t>& roots,
                               std::set<uint32_t>& heads) {
  enum class Mark : uint8_t { unseen, open, closed };
  std::vector<Mark> marks(graph.size());
  std::vector<uint32_t> order;
  std::vector<std::pair<uint32_t, size_t>> path;
  const auto visit = [&](uint32_t state) {
    if (marks[state] == Mark::open) heads.insert(state);
    if (marks[state] != Mark::unseen) return;
    marks[state] = Mark::open;
    path.emplace_back(state, 0);
  };
  for (const uint32_t root : roots) {
    for (visit(root); !path.empty();) {
      auto& [state, done] = path.back();
      if (done == graph[state].size()) {
        marks[state] = Mark::closed;
        order.push_back(state);
        path.pop_back();
      } else if (const uint32_t target = graph[state][done++]; !heads.contains(target)) {
        visit(target);
      }
    }
  }
  std::ranges::reverse(order);
  return order;
}

}  // namespace

// States with a ranking are heads by choice, since each knows the rank that it was entered with.
std::vector<Executor::Cycle> Executor::cycles_of(const ir::Function& machine) {
  Graph graph;
  for (const ir::State& state : machine.states) graph.push_back(targets_of(state.body));
  std::set<uint32_t> returned_to;
  const std::vector<uint32_t> order = order_of(graph, targets_of(machine.body), returned_to);
  std::set<uint32_t> circular;
  for (const uint32_t state : returned_to) circular.insert(machine.states[state].cycle);
  std::map<uint32_t, size_t> places;
  std::set<uint32_t> heads;
  for (const uint32_t index : order) {
    const ir::State& state = machine.states[index];
    places.try_emplace(state.cycle, places.size());
    if (!state.ranking.empty() && circular.contains(state.cycle)) heads.insert(index);
  }
  std::vector<Cycle> cycles(places.size());
  for (const uint32_t index : order_of(graph, order, heads)) {
    Cycle& cycle = cycles[places.at(machine.states[index].cycle)];
    cycle.states.push_back(index);
    if (heads.contains(index)) cycle.heads.insert(index);
  }
  return cycles;
}

void Executor::keep_lasting(State& state) const {
  const ir::Function& function = frame_->function;
  if (function.states.empty()) return;
  std::erase_if(state.locals, [&](const auto& each) {
    return each.first < result_local() && !function.locals[each.first].lasting &&
           !function.locals[each.first].by_reference;
  });
}

void Executor::jump(const ir::Statement& statement) {
  const ir::State& target = frame_->function.states[statement.index];
  std::vector<Value> given;
  given.reserve(statement.operands.size());
  for (const ir::Expression& operand : statement.operands) given.push_back(evaluate(operand));
  keep_lasting(state_);
  for (size_t at = 0; at < given.size(); ++at) state_.locals[target.parameters[at]] = given[at];
  // Whether this cycle has had a rank yet, and the last one.
  if (frame_->cycle != target.cycle) state_.locals[rank_local()] = {Term::no, Term::zero};
  const Setting no_attempt(catcher_, frame_->catcher);
  require(target.preconditions);
  for (const ir::Formula& ranking : target.ranking) {
    const Term rank = value_of(ranking);
    if (state_.reach == Term::no) break;
    const Value last = std::exchange(state_.locals.at(rank_local()), {Term::yes, rank});
    const Term falls = implies(last[0], below(rank, last[1]));
    require(ranking.check, both(at_most(Term::zero, rank), falls));
  }
  go_to(frame_->waiting[statement.index]);
}

void Executor::run_state(uint32_t index) {
  const ir::State& state = frame_->function.states[index];
  frame_->cycle = state.cycle;
  run(state.body);
}

void Executor::run_states() {
  for (const Cycle& cycle : cycles_of(frame_->function)) {
    if (!cycle.heads.empty() && !turns_) {
      run_cycle(cycle);
      continue;
    }
    for (int round = cycle.heads.empty() ? 0 : *turns_; round >= 0; --round) {
      for (const uint32_t index : cycle.states) {
        state_ = std::exchange(frame_->waiting[index], {});
        run_state(index);
      }
    }
    if (cycle.heads.empty()) continue;
    for (const uint32_t index : cycle.states) frame_->waiting.erase(index);
  }
  CHECK(std::ranges::all_of(frame_->waiting,
                            [](const auto& each) { return each.second.reach == Term::no; }));
}

Cut Executor::open_state(uint32_t index, Writes writes) {
  const ir::State& state = frame_->function.states[index];
  std::set<ir::LocalId> unentered;
  for (const ir::LocalId id : state.parameters) {
    const ir::TypeId type = frame_->function.locals[id].type;
    if (state_.locals.try_emplace(id, layout_.blank(type)).second) unentered.insert(id);
    for (size_t leaf = 0; leaf < layout_.width(type); ++leaf) writes.leaves[id].insert(leaf);
  }
  Cut cut = open_cut(writes, {Origin::Kind::state, state.name, state.span});
  for (Cut::Changed& each : cut.changed) {
    if (unentered.contains(*each.local)) each.entry.reset();
  }
  Value last = {variable(0), variable(128)};
  silently([&] {
    require(state.preconditions);
    for (const ir::Formula& ranking : state.ranking) {
      last = {Term::yes, value_of(ranking)};
      assume(at_most(Term::zero, last[1]));
    }
  });
  state_.locals[rank_local()] = last;
  cut.reach = state_.reach;
  return cut;
}

// A run's last stretch in the cycle begins at a head, or else where the run came in.
void Executor::run_cycle(const Cycle& cycle) {
  const ir::Function& machine = frame_->function;
  const auto courses = [&](const ir::Statement& each) {
    if (each.kind != StatementKind::jump) {
      return each.kind == StatementKind::finish ? Course::out : Course::onward;
    }
    const bool stays = machine.states[each.index].cycle == machine.states[cycle.states[0]].cycle;
    return stays ? Course::again : Course::out;
  };
  const Term start = variable(33);
  State entry;
  Writes writes;
  std::map<uint32_t, State> entering;
  for (const uint32_t index : cycle.states) {
    survey_.add_carried(machine.states[index].body, courses, writes);
    State& waiting = frame_->waiting[index];
    State lasting = waiting;
    keep_lasting(lasting);
    merge(entry, std::move(lasting));
    if (cycle.heads.contains(index)) entering[index] = std::exchange(waiting, {});
    waiting.reach = both(waiting.reach, equal(start, number(-1)));
  }
  if (entry.reach == Term::no) return;
  may_not_end(entry.reach);
  std::erase_if(writes.leaves, [&](const auto& each) {
    return !machine.locals[each.first].lasting && !machine.locals[each.first].by_reference;
  });
  std::map<uint32_t, Cut> opened;
  for (const uint32_t index : cycle.states) {
    if (cycle.heads.contains(index)) {
      state_ = entry;
      state_.reach = both(entry.reach, equal(start, number(opened.size())));
      for (const ir::LocalId id : machine.states[index].parameters) {
        if (entering[index].reach != Term::no) state_.locals[id] = entering[index].locals.at(id);
      }
      opened[index] = open_state(index, writes);
      // The variables of the other heads change from turn to turn too.
      opened[index].first = start;
    } else {
      state_ = std::exchange(frame_->waiting[index], {});
    }
    run_state(index);
  }
  for (auto& [index, cut] : opened) {
    arrive(cut, entering[index]);
    arrive(cut, std::exchange(frame_->waiting[index], {}));
    close_cut(std::move(cut));
  }
}

}  // namespace lockstep::proving
