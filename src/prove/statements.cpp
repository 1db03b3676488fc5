#include <algorithm>

#include "prove/executor.h"

namespace lockstep::proving {

using ir::Operator;
using ir::Statement;
using StatementKind = ir::Statement::Kind;

State Executor::split(Term condition) {
  if (condition == Term::yes) return {};
  if (condition == Term::no) return std::exchange(state_, {});
  spend(state_.locals.size() / 4 + state_.slots.size() / 16);
  tests.push_back(condition);
  State others = state_;
  others.reach = both(state_.reach, negation(condition));
  state_.reach = both(state_.reach, condition);
  return others;
}

// A local that only one side has assigned is read only after that side.
void Executor::merge(State& into, State from, std::optional<Term> is_from) {
  if (from.reach == Term::no) return;
  if (into.reach == Term::no) {
    into = std::move(from);
    return;
  }
  spend(from.locals.size() / 4 + from.slots.size() / 16);
  const Term condition = is_from.value_or(from.reach);
  for (const auto& [id, value] : from.locals) {
    const auto [found, added] = into.locals.try_emplace(id, value);
    if (!added && found->second != value) found->second = choice(condition, value, found->second);
  }
  into.slots = choice(condition, from.slots, into.slots);
  into.reach = either(into.reach, from.reach);
}

void Executor::silently(const std::function<void()>& action) {
  const Setting silent(is_silent_, true);
  const Setting catcher(catcher_, nullptr);
  action();
}

void Executor::record(ir::CheckId check, Term holds) {
  Visits& seen = visits[check];
  seen.failing = either(seen.failing, both(state_.reach, negation(holds)));
  seen.passing = either(seen.passing, both(state_.reach, holds));
  seen.conditions.push_back(holds);
}

void Executor::may_not_end(Term runs) {
  if (aborted_ && !is_silent_) aborted_ = either(*aborted_, runs);
}

void Executor::require(ir::CheckId check, Term holds) {
  if (state_.reach == Term::no) return;
  if (!is_silent_ && frame_->owes) record(check, holds);
  if (catcher_ != nullptr && is_catchable(program_.checks[check].kind)) {
    merge(*catcher_, split(holds));
    return;
  }
  tests.push_back(holds);
  if (aborted_) may_not_end(both(state_.reach, negation(holds)));
  state_.reach = both(state_.reach, holds);
}

Term Executor::value_of(const ir::Formula& formula) {
  run(formula.steps);
  return scalar(formula.value);
}

void Executor::require(const std::vector<ir::Formula>& formulas) {
  for (const ir::Formula& formula : formulas) require(formula.check, value_of(formula));
}

Executor::Location Executor::locate(const ir::Place& place) {
  Location location{&place};
  for (const ir::Place* part = &place; !part->operands.empty(); part = part->operands.data()) {
    if (part->operands.size() > 1) location.indexes[part] = scalar(part->operands[1]);
  }
  return location;
}

Value Executor::value_at(const Location& location, const ir::Place& part) {
  if (part.operands.empty()) return evaluate(part);
  const Value whole = value_at(location, part.operands[0]);
  if (part.kind != ir::Expression::Kind::element) {
    return part_of(whole, layout_.offset_of(part), layout_.width(part.type));
  }
  return element(program_.types[part.operands[0].type], whole[0], location.indexes.at(&part));
}

void Executor::assign(const Location& location, const ir::Place& part, const Value& value) {
  if (part.operands.empty()) {
    state_.locals[ir::LocalId{part.index}] = value;
    return;
  }
  Value whole = value_at(location, part.operands[0]);
  if (part.kind == ir::Expression::Kind::element) {
    const Term index = location.indexes.at(&part);
    read(shape_of(program_.types[part.operands[0].type]), whole[0], {index});
    whole = {handle(Op::replace, Value{whole[0], index} + value)};
  } else {
    std::ranges::copy(value, whole.begin() + layout_.offset_of(part));
  }
  assign(location, part.operands[0], whole);
}

void Executor::assign(const std::optional<ir::Place>& place, const Value& value) {
  if (place && state_.reach != Term::no) assign(locate(*place), *place, value);
}

void Executor::note_origin(const Value& value, const Origin& origin) {
  for (const Term leaf : value) origins.try_emplace(leaf, origin);
}

void Executor::havoc(const Writes& writes, const Origin& origin, Cut* cut) {
  if (state_.reach == Term::no) return;
  for (const auto& [id, written] : writes.leaves) {
    const ir::TypeId type = frame_->function.locals[id].type;
    const std::vector<Leaf>& leaves = layout_.leaves(type);
    Value& value = state_.locals[id];
    if (value.empty() || unassigned_.contains(value[0])) {
      value = layout_.variables(*this, type);
      unassigned_.insert(value[0]);
      note_origin(value, origin);
      continue;
    }
    for (const size_t leaf : written) {
      const Term before = std::exchange(value[leaf], variable(leaves[leaf].bits));
      origins[value[leaf]] = origin;
      if (cut == nullptr) continue;
      cut->changed.push_back(
          {id, leaf, value[leaf], before, program_.types[leaves[leaf].type].kind});
    }
    assume(layout_.is_value(*this, type, value));
  }
  for (const ir::SlotId id : writes.slots) {
    const auto index = static_cast<size_t>(id);
    const Term before = std::exchange(state_.slots[index], variable(handle_bits));
    origins[state_.slots[index]] = origin;
    if (cut == nullptr) continue;
    cut->changed.push_back({{}, index, state_.slots[index], before, ir::Type::Kind::map});
  }
}

void Executor::compute(const Statement& statement) {
  const Term left = scalar(statement.operands[0]);
  const Term right = scalar(statement.operands[1]);
  const auto which = static_cast<Operator>(statement.index);
  const auto shifted = [&](Integer count) {
    return which == Operator::shift_right
               ? shift_right(left, count)
               : arithmetic(Op::multiply, left, number(Integer{1} << count));
  };
  Term result = Term::zero;
  if (which < Operator::shift_left) {
    constexpr Op ops[] = {Op::add, Op::subtract, Op::multiply, Op::quotient, Op::remainder};
    result = arithmetic(ops[statement.index], left, right);
  } else if (const auto count = constant_of(right)) {
    result = shifted(*count & 63);
  } else {
    for (int each = 63; each >= 0; --each) {
      const Term here = shifted(each);
      result = choice(equal(right, number(each)), here, result);
    }
  }
  require(statement.check, layout_.is_value(*this, statement.target->type, Value{result}));
  assign(statement.target, {result});
}

void Executor::attempt(const Statement& statement) {
  const Value slots = state_.slots;
  State refused;
  {
    const Setting catcher(catcher_, &refused);
    run(statement.body);
  }
  if (refused.reach == Term::no) return;
  State done = std::exchange(state_, std::move(refused));
  state_.slots = slots;
  if (statement.target) assign(statement.target, fresh(statement.target->type));
  run(statement.otherwise);
  merge(state_, std::move(done));
}

void Executor::ask(const Statement& statement) {
  using Source = ir::Outside::Kind;
  const ir::OutsideId id{statement.index};
  const ir::Outside& outside = program_.outsides[id];
  // A machine's call has many steps, and each may read the clock anew.
  const auto constant = constant_answers_.find(outside.kind);
  const Value answer = constant != constant_answers_.end() && is_part_of_caller(frame_->function)
                           ? constant->second
                           : layout_.variables(*this, outside.answer);
  assume(layout_.is_value(*this, outside.answer, answer));
  if (outside.kind == Source::random) {
    const Term least = scalar(statement.operands[0]);
    const Term end = scalar(statement.operands[1]);
    assume(implies(below(least, end), both(at_most(least, answer[0]), below(answer[0], end))));
  }
  note_origin(answer, {Origin::Kind::answer, outside.name, outside.span});
  if (!is_silent_) asked.push_back({id, state_.reach, answer});
  assign(statement.target, answer);
}

void Executor::run(std::span<const Statement> block) {
  for (const Statement& statement : block) {
    if (state_.reach == Term::no) return;
    spend(1);
    run(statement);
  }
}

void Executor::run(const Statement& statement) {
  switch (statement.kind) {
    case StatementKind::assign: assign(statement.target, evaluate(statement.operands[0])); break;
    case StatementKind::compute: compute(statement); break;
    case StatementKind::check: require(statement.check, scalar(statement.operands[0])); break;
    case StatementKind::branch: {
      const Term condition = scalar(statement.operands[0]);
      State other = split(condition);
      run(statement.body);
      std::swap(state_, other);
      run(statement.otherwise);
      merge(state_, std::move(other), condition);
      break;
    }
    case StatementKind::count: count(statement); break;
    case StatementKind::loop: loop(statement); break;
    case StatementKind::leave: go_to(frame_->loop->left); break;
    case StatementKind::repeat: go_to(frame_->loop->again); break;
    case StatementKind::finish: {
      const Value result = evaluate(statement.operands[0]);
      keep_lasting(state_);
      state_.locals[result_local()] = result;
      go_to(frame_->finished);
      break;
    }
    case StatementKind::call: call(statement); break;
    case StatementKind::jump: jump(statement); break;
    case StatementKind::ask: ask(statement); break;
    case StatementKind::attempt: attempt(statement); break;
    case StatementKind::before: {
      const Value after = std::exchange(state_.slots, first_slots);
      run(statement.body);
      state_.slots = after;
      break;
    }
    case StatementKind::load:
    case StatementKind::store:
    case StatementKind::erase:
    case StatementKind::size:
    case StatementKind::scan: use_slot(statement); break;
    case StatementKind::move: move(statement); break;
    default: break;
  }
}

}  // namespace lockstep::proving
