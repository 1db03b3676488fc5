#include "flow/calls.h"

#include <algorithm>

#include "flow/graph.h"
#include "ir/walk.h"

namespace lockstep::flow {

namespace {

using StatementKind = ir::Statement::Kind;
using Places = ir::Table<ir::FunctionId, std::optional<Span>>;

Graph call_graph(const ir::Program& program) {
  std::vector<Edge> edges;
  for (const ir::FunctionId caller : program.functions.ids()) {
    ir::for_each_statement(program.functions[caller], [&](const ir::Statement& statement) {
      if (statement.kind == StatementKind::call) {
        edges.push_back({static_cast<Node>(caller), statement.index});
      }
    });
  }
  return {program.functions.size(), edges};
}

bool has_repeat(const ir::Block& block) {
  return std::ranges::any_of(block, [](const ir::Statement& statement) {
    if (statement.kind == StatementKind::loop || statement.kind == StatementKind::count) {
      return false;
    }
    return statement.kind == StatementKind::repeat || has_repeat(statement.body) ||
           has_repeat(statement.otherwise);
  });
}

// A jump that closes a cycle of states that have no ranking.
std::optional<Span> unranked_cycle(const ir::Function& machine) {
  std::vector<Edge> jumps;
  std::vector<Span> spans;
  for (Node state = 0; state < machine.states.size(); ++state) {
    ir::for_each_statement(machine.states[state].body, [&](const ir::Statement& statement) {
      if (statement.kind != StatementKind::jump ||
          !machine.states[statement.index].ranking.empty()) {
        return;
      }
      jumps.push_back({state, statement.index});
      spans.push_back(statement.span);
    });
  }
  const auto cycles = Graph(machine.states.size(), jumps).components(is_dependence);
  for (size_t index = 0; index < jumps.size(); ++index) {
    if (cycles[jumps[index].from] == cycles[jumps[index].to]) return spans[index];
  }
  return std::nullopt;
}

Places first_unbounded(const ir::Program& program, const Calls& calls,
                       const std::vector<uint32_t>& cycles, bool with_jumps) {
  Places places;
  places.resize(program.functions.size());
  for (const auto& group : calls.groups) {
    std::optional<Span> shared;
    for (const ir::FunctionId id : group) {
      std::optional<Span>& place = places[id];
      ir::for_each_statement(program.functions[id], [&](const ir::Statement& statement) {
        if (place) return;
        if (statement.kind == StatementKind::loop && statement.ranking.empty() &&
            can_repeat(statement)) {
          place = statement.span;
        } else if (statement.kind == StatementKind::call) {
          const ir::FunctionId callee{statement.index};
          const bool recurs = program.functions[callee].ranking.empty() &&
                              cycles[statement.index] == cycles[static_cast<size_t>(id)];
          place = recurs ? statement.span : places[callee];
        }
      });
      if (!place && with_jumps) place = unranked_cycle(program.functions[id]);
      if (!shared) shared = place;
    }
    for (const ir::FunctionId id : group) {
      if (!places[id]) places[id] = shared;
    }
  }
  return places;
}

}  // namespace

Calls group_calls(const ir::Program& program) {
  const std::vector<uint32_t> numbers = call_graph(program).components(is_dependence);
  Calls calls;
  calls.group_of.assign(numbers.begin(), numbers.end());
  calls.groups.resize(numbers.size());
  for (const ir::FunctionId id : program.functions.ids()) {
    if (program.functions[id].kind == ir::Function::Kind::test) continue;
    calls.groups[calls.group_of[id]].push_back(id);
  }
  return calls;
}

bool can_repeat(const ir::Statement& loop) {
  return loop.body.empty() || loop.body.back().kind != StatementKind::leave ||
         has_repeat(loop.body);
}

Places find_unbounded(const ir::Program& program, const Calls& calls) {
  // One ranking bounds every cycle that passes through its function.
  const auto cycles = call_graph(program).components(
      [&](const Edge& edge) { return program.functions[ir::FunctionId{edge.to}].ranking.empty(); });
  Places places = first_unbounded(program, calls, cycles, false);
  const Places with_jumps = first_unbounded(program, calls, cycles, true);
  for (const ir::FunctionId id : program.functions.ids()) {
    if (program.functions[id].kind == ir::Function::Kind::handler) places[id] = with_jumps[id];
  }
  return places;
}

}  // namespace lockstep::flow
