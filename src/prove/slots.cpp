// A slot is a map, whose entries have passed its invariants.
#include "prove/executor.h"

namespace lockstep::proving {
namespace {

using StatementKind = ir::Statement::Kind;

// A larger lifecycle is taken to allow anything.
constexpr size_t most_states = 500;
constexpr size_t most_edges = 5000;

}  // namespace

Value Executor::load(ir::SlotId id, Term handle, const Value& key) {
  const ir::Slot& slot = program_.slots[id];
  const Value found = read(shape_of(slot), handle, key);
  const Value value = part_of(found, 1);
  if (slot.kind == ir::Slot::Kind::list) {
    assume(equal(found[0], is_index(key[0], length(handle))));
  }
  for (const ir::Lifecycle& lifecycle : program_.lifecycles) {
    if (lifecycle.slot != id || lifecycle.states.size() > most_states) continue;
    Term is_state = negation(found[0]);
    for (const std::string& name : lifecycle.states) {
      is_state = either(is_state, equal(value[0], literal(name)));
    }
    assume(is_state);
  }
  for (const ir::FunctionId invariant : slot.invariants) {
    const Term before = state_.reach;
    Term met = Term::yes;
    silently([&] {
      const Setting state(state_, {both(before, found[0])});
      const Term is_true = holds(invariant, key + value);
      met = both(state_.reach, is_true);
    });
    assume(implies(found[0], met));
  }
  return found;
}

void Executor::use_slot(const ir::Statement& statement) {
  const ir::SlotId id{statement.index};
  const ir::Slot& slot = program_.slots[id];
  const Shape shape = shape_of(slot);
  const Term handle = state_.slots[statement.index];
  if (statement.kind == StatementKind::size) {
    assign(statement.target, {length_of(handle)});
    return;
  }
  if (statement.kind == StatementKind::scan) {
    assume(within(length(handle), 0, longest));
    for_all(slot.key, {handle},
            [=, this, type = static_cast<uint32_t>(statement.target->type)](const Value& key) {
              const Term is_there = load(id, handle, key)[0];
              if (program_.slots[id].kind != ir::Slot::Kind::list) return;
              assume(implies(is_there,
                             equal(this->handle(Op::position, {handle, key[0]}, type), key[0])));
            });
    assign(statement.target, {handle});
    return;
  }
  const Value key = evaluate(statement.operands[0]);
  const Value found = load(id, handle, key);
  if (statement.kind == StatementKind::load) {
    {
      assign(statement.target, as_optional(shape, found));
    }
    return;
  }
  std::optional<Value> value;
  if (statement.kind == StatementKind::store) value = evaluate(statement.operands[1]);
  state_.slots[statement.index] = put(shape, handle, key, value);
}

void Executor::move(const ir::Statement& statement) {
  const ir::Lifecycle& lifecycle = program_.lifecycles[ir::LifecycleId{statement.index}];
  const auto slot = static_cast<size_t>(lifecycle.slot);
  const Value id = evaluate(statement.operands[0]);
  const Term to = scalar(statement.operands[1]);
  const Value found = load(lifecycle.slot, state_.slots[slot], id);
  const Term from = choice(found[0], found[1], literal(lifecycle.states[lifecycle.initial]));
  Term allowed = lifecycle.edges.size() > most_edges ? variable(0) : Term::no;
  if (allowed == Term::no) {
    spend(lifecycle.edges.size() / 8);
    for (const ir::Edge& edge : lifecycle.edges) {
      const Term arrives = equal(to, literal(lifecycle.states[edge.to]));
      if (arrives == Term::no) continue;
      allowed = either(allowed, both(arrives, equal(from, literal(lifecycle.states[edge.from]))));
    }
  }
  if (statement.operands.size() > 2) {
    allowed = both(allowed, equal(from, scalar(statement.operands[2])));
  }
  require(statement.check, allowed);
  if (state_.reach == Term::no) return;
  state_.slots[slot] =
      put(shape_of(program_.slots[lifecycle.slot]), state_.slots[slot], id, Value{to});
}

}  // namespace lockstep::proving
