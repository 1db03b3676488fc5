#include <algorithm>

#include "ir/walk.h"
#include "prove/executor.h"

namespace lockstep::proving {
namespace {

using ir::Statement;
using StatementKind = ir::Statement::Kind;

// A count of no more turns and statements than these is written out.
constexpr Integer most_written_turns = 16;
constexpr Integer most_written_statements = 400;
constexpr size_t largest_search = 16;  // In statements.
// In a search for a real run, a loop that is sure to go on may take this many.
constexpr int most_sure_turns = 300;

bool has_loop(const ir::Block& block, Integer& size) {
  bool found = false;
  for_each_statement(block, [&](const Statement& statement) {
    ++size;
    found |= statement.kind == StatementKind::loop || statement.kind == StatementKind::count;
  });
  return found;
}

// What `next` adds to `sum`, if that is all that it does to it.
std::optional<Term> increment(Terms& terms, Term next, Term sum, int depth = 0) {
  if (next == sum) return Term::zero;
  const Node& node = terms.node(next);
  if (depth == 8 || (node.op != Op::add && node.op != Op::subtract && node.op != Op::choice)) {
    return std::nullopt;
  }
  const auto of = [&](size_t at) { return increment(terms, node.operands[at], sum, depth + 1); };
  if (node.op == Op::choice) {
    const auto then = of(1);
    const auto otherwise = then ? of(2) : std::nullopt;
    return otherwise ? std::optional(terms.choice(node.operands[0], *then, *otherwise))
                     : std::nullopt;
  }
  if (const auto left = of(0)) return terms.arithmetic(node.op, *left, node.operands[1]);
  const auto right = node.op == Op::add ? of(1) : std::nullopt;
  return right ? std::optional(terms.add(*right, node.operands[0])) : std::nullopt;
}

}  // namespace

Writes Executor::carried_by(const Statement& statement) const {
  Writes writes;
  const auto courses = [](const Statement& each) {
    if (each.kind == StatementKind::repeat) return Course::again;
    const bool leaves = each.kind == StatementKind::leave || each.kind == StatementKind::finish ||
                        each.kind == StatementKind::jump;
    return leaves ? Course::out : Course::onward;
  };
  survey_.add_carried(statement.body, courses, writes);
  return writes;
}

Cut Executor::open_cut(const Writes& writes, const Origin& origin) {
  ++approximations;
  Cut cut{.first = next(), .first_test = tests.size(), .facts = facts_};
  havoc(writes, origin, &cut);
  if (is_silent_ || frame_->function.kind == ir::Function::Kind::predicate) return cut;
  for (const auto* list : {&frame_->function.preconditions, &frame_->function.postconditions}) {
    for (const ir::Formula& formula : *list) {
      spend(state_.locals.size() / 4);
      // These values need not be real ones, so nothing that is assumed of them may last.
      const Setting state(state_, {Term::yes, state_.locals, state_.slots});
      Term discarded = Term::yes;
      const Setting no_facts(facts_, &discarded);
      const size_t universals = universals_.size();
      silently([&] { cut.hints.push_back(value_of(formula)); });
      universals_.resize(universals);
    }
  }
  return cut;
}

void Executor::arrive(Cut& cut, const State& state) {
  if (state.reach == Term::no) return;
  Cut::Arrival& arrival = cut.arrivals.emplace_back(Cut::Arrival{state.reach});
  for (const Cut::Changed& each : cut.changed) {
    if (!each.local) {
      arrival.values[each.variable] = state.slots[each.index];
    } else if (const auto found = state.locals.find(*each.local); found != state.locals.end()) {
      arrival.values[each.variable] = found->second[each.index];
    }
  }
}

void Executor::close_cut(Cut cut) {
  cut.end_test = tests.size();
  if (!is_silent_) cuts.push_back(std::move(cut));
}

void Executor::turn(const Statement& statement) {
  run(statement.body);
  merge(state_, std::exchange(frame_->loop->again, {}));
}

std::optional<Term> Executor::begin_turn(const Statement& statement,
                                         std::optional<Term> last_rank) {
  require(statement.invariants);
  if (statement.ranking.empty() || state_.reach == Term::no) return std::nullopt;
  const Term rank = value_of(statement.ranking[0]);
  if (last_rank) {
    const Term was_positive = at_most(Term::zero, *last_rank);
    require(statement.ranking[0].check, both(was_positive, below(rank, *last_rank)));
  }
  return rank;
}

void Executor::loop(const Statement& statement) {
  Loop loop;
  const Setting innermost(frame_->loop, &loop);
  if (statement.ranking.empty()) may_not_end(state_.reach);
  std::optional<Term> rank = begin_turn(statement, {});
  if (turns_) {
    // A turn that no run can leave is free.
    for (int turns = 0, all = 0; turns <= *turns_ && all <= most_sure_turns; ++all) {
      const Term left = loop.left.reach;
      const Term finished = frame_->finished.reach;
      turn(statement);
      rank = begin_turn(statement, rank);
      if (left != loop.left.reach || finished != frame_->finished.reach) ++turns;
    }
  } else if (state_.reach != Term::no) {
    const State entry = state_;
    Cut cut = open_cut(carried_by(statement), {Origin::Kind::loop, "while", statement.span});
    silently([&] { rank = begin_turn(statement, {}); });
    cut.reach = state_.reach;
    turn(statement);
    begin_turn(statement, rank);
    arrive(cut, entry);
    arrive(cut, state_);
    close_cut(std::move(cut));
  }
  state_ = std::move(loop.left);
}

void Executor::count(const Statement& statement) {
  const Term first = scalar(statement.operands[0]);
  const Term end = scalar(statement.operands[1]);
  Loop loop;
  const Setting innermost(frame_->loop, &loop);
  const auto known = constant_of(subtract(end, first));
  Integer size = 0;
  const bool is_short = known && *known <= most_written_turns && !has_loop(statement.body, size) &&
                        *known * size <= most_written_statements;
  if (turns_ || is_short) {
    for (Integer done = 0; state_.reach != Term::no; ++done) {
      const Term index = add(first, number(done));
      merge(loop.left, split(below(index, end)));
      if (!is_short && done == (known && *known <= most_sure_turns ? *known : *turns_)) break;
      assign(statement.target, {index});
      turn(statement);
    }
  } else {
    count_any_turn(statement, first, end);
  }
  state_ = std::move(loop.left);
}

void Executor::count_any_turn(const Statement& statement, Term first, Term end) {
  const State entry = state_;
  const Writes writes = carried_by(statement);
  const Origin origin{Origin::Kind::loop, "for", statement.span};
  Cut cut = open_cut(writes, origin);
  const Term index = variable(std::max(node(first).bits, node(end).bits));
  assume(both(at_most(first, index), either(equal(index, first), at_most(index, end))));
  cut.reach = state_.reach;
  const State head = state_;
  merge(frame_->loop->left, split(below(index, end)));
  assign(statement.target, {index});
  const size_t earlier_walks = walks_.size();
  turn(statement);
  arrive(cut, entry);
  arrive(cut, state_);
  cut.changed.push_back({.variable = index, .entry = first});
  cut.arrivals[0].values[index] = first;
  if (cut.arrivals.size() == 2) {
    cut.arrivals[1].values[index] = add(index, number(1));
    for (size_t at = earlier_walks; at < walks_.size() && first == Term::zero; ++at) {
      const Walk walk = walks_[at];
      if (walk.index != index || !is_fixed(walk.handle, cut.first) || length(walk.handle) != end) {
        continue;
      }
      sum_turns(cut, walk, end);
      break;
    }
  }
  std::set<Term> lists;
  for (const Walk& walk : std::span(walks_).subspan(earlier_walks)) {
    if (!is_fixed(walk.index, index)) lists.insert(walk.list);
  }
  const Setting at_head(state_, head);
  if (!lists.empty()) recall_turns(statement, writes, {lists.begin(), lists.end()}, first, index);
  close_cut(std::move(cut));
}

// Each earlier turn went on to the next. That is all there is to know about `all`, `any` or `find`.
void Executor::recall_turns(const Statement& statement, const Writes& writes, Value lists,
                            Term first, Term index) {
  bool searches = false;
  size_t size = 0;
  for_each_statement(statement.body, [&](const Statement& each) {
    ++size;
    searches |= each.kind == StatementKind::leave || each.kind == StatementKind::finish ||
                (each.kind == StatementKind::check && !survey_.is_owed(each.check, frame_->id));
  });
  if (!searches || size > largest_search || !writes.slots.empty()) return;
  spend(state_.locals.size() / 4);
  for_all(ir::TypeId::integer, std::move(lists),
          [=, this, &statement, head = state_, id = frame_->id,
           aborted = aborted_](const Value& earlier) {
            Loop loop;
            Frame frame{.id = id, .function = program_.functions[id], .loop = &loop};
            const Setting current(frame_, &frame);
            const Setting in_property(aborted_, aborted);
            const Setting exact(turns_, std::nullopt);
            const Setting other_answers(constant_answers_, {});
            state_ = {state_.reach, head.locals, head.slots};
            const Term others =
                split(both(at_most(first, earlier[0]), below(earlier[0], index))).reach;
            silently([&] {
              havoc(writes, {});
              assign(statement.target, earlier);
              turn(statement);
            });
            state_.reach = either(state_.reach, others);
          });
}

// A variable to which each turn adds a function of its entry ends as a `total`, whatever the order.
void Executor::sum_turns(const Cut& cut, const Walk& walk, Term end) {
  Bindings placeholders;
  const auto stand_for = [&](Term leaf, uint16_t bits, Integer which) {
    placeholders.try_emplace(leaf, raw({Op::placeholder, bits, which}));
  };
  const Value leaves = part_of(read_raw(walk.shape, walk.handle, walk.key), 1);
  for (size_t at = 0; at < leaves.size(); ++at) {
    stand_for(leaves[at], layout_.leaves(walk.shape.element)[at].bits, at + walk.shape.is_map);
  }
  if (walk.shape.is_map) {
    placeholders[has(walk.handle, walk.key)] = Term::yes;
    for (size_t at = 0; at < walk.key.size(); ++at) {
      stand_for(walk.key[at], layout_.leaves(walk.shape.key)[at].bits, ~Integer{at});
    }
  }
  for (const Cut::Changed& each : cut.changed) {
    const auto next = cut.arrivals[1].values.find(each.variable);
    if (!each.local || each.kind != ir::Type::Kind::integer) continue;
    if (next == cut.arrivals[1].values.end()) continue;
    const auto step = increment(*this, next->second, each.variable);
    const auto summand = step ? substitute(*step, placeholders, cut.first) : std::nullopt;
    if (!summand || *summand == Term::zero || node(*summand).bits > 100) continue;
    const Term whole = total(walk.handle, *summand);
    const Term partial = subtract(each.variable, *each.entry);
    const Term most =
        arithmetic(Op::multiply, walk.index, number(Integer{1} << (node(*summand).bits - 1)));
    const Term is_never_negative = variable(0);
    const Setting state(state_, {cut.reach});
    bound_total(walk, *summand, is_never_negative);
    assume(both(at_most(partial, most), at_most(Term::zero, add(partial, most))));
    assume(implies(is_never_negative, at_most(Term::zero, partial)));
    const Term has_room = implies(is_never_negative, at_most(add(partial, *step), whole));
    assume(choice(below(walk.index, end), has_room, equal(partial, whole)));
    add_fact(implies(cut.reach, state_.reach));
  }
}

// Either some entry adds less than 0, or none adds more than the total.
void Executor::bound_total(const Walk& walk, Term summand, Term is_never_negative) {
  const Term whole = total(walk.handle, summand);
  const Value witness = fresh(walk.shape.key);
  const Term is_there = read(walk.shape, walk.handle, witness)[0];
  const Term is_negative = below(summand_at(summand, walk.handle, witness), Term::zero);
  assume(choice(is_never_negative, at_most(Term::zero, whole), both(is_there, is_negative)));
  for_all(walk.shape.key, {walk.handle}, [=, this](const Value& key) {
    const Term counts = both(is_never_negative, read(walk.shape, walk.handle, key)[0]);
    const Term part = summand_at(summand, walk.handle, key);
    assume(implies(counts, both(at_most(Term::zero, part), at_most(part, whole))));
  });
}

}  // namespace lockstep::proving
