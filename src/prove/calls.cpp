// Calls, from outside and within.
#include <algorithm>

#include "ir/walk.h"
#include "prove/executor.h"

namespace lockstep::proving {
namespace {

using ir::FunctionId;
using ir::LocalId;

constexpr uint64_t term_budget = 1'000'000;
constexpr uint64_t unrolled_term_budget = 25'000;

// In statements, and calls in progress.
constexpr size_t largest_followed = 200;
constexpr size_t most_followed = 600;
constexpr size_t most_followed_in_handlers = 20'000;
constexpr int deepest_followed = 8;
constexpr int deepest_handler = 24;
constexpr int deepest_call = 48;

void add_reads(const ir::Expression& expression, std::set<LocalId>& reads) {
  if (expression.kind == ir::Expression::Kind::local) reads.insert(LocalId{expression.index});
  for (const ir::Expression& operand : expression.operands) add_reads(operand, reads);
}

// How many of the body's first statements it takes to make the copies that `ensures` reads.
size_t prologue_of(const ir::Function& function) {
  std::set<LocalId> needed;
  for (const ir::Formula& formula : function.postconditions) {
    add_reads(formula.value, needed);
    for_each_statement(formula.steps, [&](const ir::Statement& statement) {
      for (const ir::Expression& operand : statement.operands) add_reads(operand, needed);
    });
  }
  std::erase_if(needed, [&](LocalId id) {
    return static_cast<uint32_t>(id) < function.parameter_count || id == function.result_local;
  });
  size_t count = 0;
  for (size_t at = 0; at < function.body.size(); ++at) {
    const auto visit = [&](const ir::Statement& statement) {
      if (statement.target && needed.erase(root_of(*statement.target)) != 0) count = at + 1;
    };
    visit(function.body[at]);
    for_each_statement(function.body[at].body, visit);
    for_each_statement(function.body[at].otherwise, visit);
  }
  return count;
}

}  // namespace

Executor::Executor(const Survey& survey, std::optional<int> turns)
    : Evaluator(survey, turns ? unrolled_term_budget : term_budget), turns_(turns) {}

void Executor::bind(const Value& given) {
  state_.locals.clear();
  size_t offset = 0;
  for (uint32_t at = 0; at < frame_->function.parameter_count; ++at) {
    const size_t width = layout_.width(frame_->function.locals[LocalId{at}].type);
    state_.locals[LocalId{at}] = part_of(given, offset, width);
    offset += width;
  }
}

void Executor::admit(const std::vector<ir::Formula>& formulas) {
  for (const ir::Formula& formula : formulas) {
    silently([&] { require(formula.check, value_of(formula)); });
    admitted.emplace_back(formula.check, state_.reach);
  }
}

void Executor::begin_empty() {
  first_slots.assign(program_.slots.size(), Term::zero);
  state_ = {Term::yes, {}, first_slots};
}

void Executor::enter(FunctionId function) {
  if (is_part_of_caller(program_.functions[function])) {
    for (const ir::Slot& slot : program_.slots) {
      origins[first_slots.emplace_back(variable(handle_bits))] = {Origin::Kind::slot, slot.name};
    }
    using Source = ir::Outside::Kind;
    constant_answers_[Source::clock] = layout_.variables(*this, ir::TypeId::integer);
    for (const Source source : {Source::caller_id, Source::caller_role}) {
      constant_answers_[source] = layout_.variables(*this, ir::TypeId::text);
    }
  }
  state_ = {Term::yes, {}, first_slots};
  enter_with_any_arguments(function, true);
  const Setting finished(state_, {});
  const Setting only_first(admitted, {});
  // A handler that was not followed is judged for every store and all arguments.
  for (size_t done = 0; done != unfollowed_.size();) {
    state_ = {variable(0), {}, first_slots};
    const FunctionId handler = unfollowed_[done++];
    havoc({.slots = survey_.slots_of(function).written},
          {Origin::Kind::call, program_.functions[handler].name});
    enter_with_any_arguments(handler, false);
  }
}

void Executor::enter_with_any_arguments(FunctionId id, bool is_first) {
  const ir::Function& function = program_.functions[id];
  Frame frame{id, function, true};
  const Setting current(frame_, &frame);
  Value given;
  for (uint32_t at = 0; at < function.parameter_count; ++at) {
    const ir::Local& parameter = function.locals[LocalId{at}];
    const bool is_zeroed = function.starts_zeroed && at == 0 && parameter.name == "self" &&
                           (turns_ || survey_[id].callers.empty());
    const Value value = is_zeroed ? layout_.zero(*this, parameter.type) : fresh(parameter.type);
    if (!is_zeroed) {
      note_origin(value, {Origin::Kind::parameter,
                          parameter.name,
                          {},
                          domain_of(parameter.type) == ir::TypeId::integer});
    }
    given = std::move(given) + value;
  }
  if (is_first) arguments = given;
  if (function.starts_zeroed && !survey_[id].callers.empty()) ++approximations;
  bind(given);
  admit(function.preconditions);
  check_rank();
  run_body();
}

void Executor::enter_state(FunctionId machine, uint32_t state) {
  const ir::Function& function = program_.functions[machine];
  Frame frame{machine, function};
  const Setting current(frame_, &frame);
  state_ = {Term::yes};
  for (uint32_t at = 0; at < function.parameter_count; ++at) {
    state_.locals[LocalId{at}] = fresh(function.locals[LocalId{at}].type);
  }
  for (const LocalId id : function.states[state].parameters) {
    state_.locals[id] = fresh(function.locals[id].type);
  }
  admit(function.states[state].preconditions);
}

Term Executor::holds(FunctionId predicate, const Value& given) {
  Frame outside{predicate, program_.functions[predicate]};
  const Setting current(frame_, &outside);
  return invoke(predicate, given)[0][0];
}

// Properties share the variables for their parameters, which keeps the instances few.
const Breach& Executor::breach_of(FunctionId predicate) {
  const Setting state(state_, state_);
  const Setting aborted(aborted_, Term::no);
  const Setting exact(turns_, std::nullopt);
  const Setting other_answers(constant_answers_, {});
  const ir::Function& function = program_.functions[predicate];
  Breach& breach = breaches_.emplace_back();
  const Setting own_facts(facts_, &breach.facts);
  std::map<ir::TypeId, size_t> seen;
  for (uint32_t at = 0; at < function.parameter_count; ++at) {
    const ir::TypeId type = function.locals[LocalId{at}].type;
    const auto [witness, added] = witnesses_.try_emplace({type, seen[type]++});
    if (added) witness->second = layout_.variables(*this, type);
    assume(layout_.is_value(*this, type, witness->second));
    mention(type, witness->second);
    breach.arguments = breach.arguments + witness->second;
  }
  const Term is_true = holds(predicate, breach.arguments);
  breach.term = either(*aborted_, both(state_.reach, negation(is_true)));
  return breach;
}

const Term& Executor::hypothesis_of(FunctionId predicate) {
  Term& hypothesis = hypotheses_.emplace_back(Term::yes);
  Universal& universal = universals_.emplace_back();
  for (const ir::Field& field : program_.types[program_.functions[predicate].parameters].fields) {
    universal.types.push_back(field.type);
  }
  universal.facts = &hypothesis;
  universal.assume = [=, this](const Value& given) {
    const Setting aborted(aborted_, Term::no);
    const Setting exact(turns_, std::nullopt);
    const Setting other_answers(constant_answers_, {});
    state_.slots = first_slots;
    silently([&] { assume(holds(predicate, given)); });
  };
  return hypothesis;
}

void Executor::call(const ir::Statement& statement) {
  const FunctionId id{statement.index};
  Value given;
  std::map<size_t, Location> places;
  for (uint32_t at = 0; at < statement.operands.size(); ++at) {
    given = std::move(given) + evaluate(statement.operands[at]);
    if (program_.functions[id].locals[LocalId{at}].by_reference) {
      places[at] = locate(statement.operands[at]);
    }
  }
  State refused;
  std::vector<Value> results;
  {
    const Setting catcher(catcher_, catcher_ != nullptr ? &refused : nullptr);
    results = invoke(id, given);
  }
  if (refused.reach != Term::no) {
    refused.locals = state_.locals;
    const Setting state(state_, std::move(refused));
    Writes writes;
    survey_.add_changes(statement, writes);
    approximations += writes.leaves.size();
    havoc(writes, {Origin::Kind::call, program_.functions[id].name});
    go_to(*catcher_);
  }
  if (state_.reach == Term::no) return;
  for (const auto& [at, place] : places) assign(place, *place.place, results[at + 1]);
  assign(statement.target, results[0]);
}

std::vector<Value> Executor::invoke(FunctionId id, const Value& given) {
  const ir::Function& function = program_.functions[id];
  Frame frame{id, function, frame_->owes, frame_};
  if (frame.depth > deepest_call) throw TooLarge{};
  const Setting current(frame_, &frame);
  const Setting locals(state_.locals, {});
  bind(given);
  require(function.preconditions);
  const bool is_followed = follows(frame);
  // A `fn` with no contract may refuse, which is a bug where its caller may not.
  const ir::Function& caller = frame.caller->function;
  const bool lends = function.kind == ir::Function::Kind::function && !has_contract(function) &&
                     !is_part_of_caller(caller) && is_followed;
  frame.owes &= is_part_of_caller(function) || lends;
  check_rank();
  const size_t earlier_approximations = approximations;
  if (is_followed) {
    followed_size_ += survey_[id].size;
    run_body();
  } else if (turns_) {
    state_.reach = Term::no;
  } else if (state_.reach != Term::no) {
    give_up_on(frame);
    silently([&] { summarise(given); });
  }
  if (state_.reach == Term::no) return {layout_.blank(function.result)};
  std::vector<Value> results = {state_.locals.at(result_local())};
  if (is_followed && approximations != earlier_approximations &&
      function.kind == ir::Function::Kind::function) {
    assume(equal(results[0], result_of(id, given)));
  }
  for (uint32_t at = 0; at < function.parameter_count; ++at) {
    results.push_back(state_.locals[LocalId{at}]);
  }
  return results;
}

bool Executor::follows(const Frame& frame) const {
  int in_progress = 0;
  bool leads_to_ranked = false;
  for (const Frame* outer = frame.caller; outer != nullptr; outer = outer->caller) {
    // The frame under a predicate only stands for its caller.
    if (outer->id == frame.id && frame.function.kind != ir::Function::Kind::predicate) {
      ++in_progress;
    }
    leads_to_ranked |= outer->rank && outer->owes && survey_.can_call(frame.id, outer->id);
  }
  if (turns_) return in_progress <= *turns_ && frame.depth < deepest_call;
  if (in_progress != 0) return false;
  if (frame.function.kind == ir::Function::Kind::predicate) return true;
  if (is_part_of_caller(frame.function) || aborted_ || leads_to_ranked) {
    return frame.depth <= deepest_handler && followed_size_ <= most_followed_in_handlers;
  }
  return frame.function.postconditions.empty() && survey_[frame.id].size <= largest_followed &&
         frame.depth <= deepest_followed && followed_size_ <= most_followed;
}

// Ranks fall from each call to the next, so the nearest call in progress has the least.
void Executor::check_rank() {
  for (const ir::Formula& ranking : frame_->function.ranking) {
    const Term rank = value_of(ranking);
    const Frame* outer = frame_->caller;
    while (outer != nullptr && (outer->id != frame_->id || !outer->rank)) outer = outer->caller;
    Term falls = at_most(Term::zero, rank);
    if (outer != nullptr) falls = both(falls, below(rank, *outer->rank));
    const bool is_owed = frame_->owes || (outer != nullptr && outer->owes);
    const Setting owes(frame_->owes, is_owed);
    require(ranking.check, falls);
    frame_->rank = rank;
  }
}

void Executor::run_body() {
  frame_->catcher = catcher_;
  run(frame_->function.body);
  if (!frame_->function.states.empty()) run_states();
  state_ = std::exchange(frame_->finished, {});
  if (state_.reach == Term::no) return;
  if (const auto result = frame_->function.result_local) {
    state_.locals[*result] = state_.locals[result_local()];
  }
  require(frame_->function.postconditions);
}

// Accounts for what could go wrong inside a call that is not followed.
void Executor::give_up_on(const Frame& frame) {
  ++approximations;
  if (catcher_ != nullptr) merge(*catcher_, split(variable(0)));
  if (is_silent_) return;
  may_not_end(state_.reach);
  if (frame.owes && std::ranges::find(unfollowed_, frame.id) == unfollowed_.end()) {
    unfollowed_.push_back(frame.id);
  }
  for (const Frame* outer = frame.caller; outer != nullptr; outer = outer->caller) {
    if (outer->rank && outer->owes && outer->id != frame.id &&
        survey_.can_call(frame.id, outer->id)) {
      record(outer->function.ranking[0].check, variable(0));
    }
  }
}

// A function's result depends on nothing but its arguments.
Value Executor::result_of(FunctionId id, const Value& given) {
  const ir::Function& function = program_.functions[id];
  if (function.kind != ir::Function::Kind::function) return fresh(function.result);
  Value result;
  for (const Leaf& leaf : layout_.leaves(function.result)) {
    const Integer which = (Integer{static_cast<uint32_t>(id)} << 32) | result.size();
    result.push_back(raw({Op::call, leaf.bits, which, given}));
  }
  assume(layout_.is_value(*this, function.result, result));
  return result;
}

void Executor::summarise(const Value& given) {
  const ir::Function& function = frame_->function;
  int in_progress = 0;
  for (const Frame* outer = frame_; outer != nullptr; outer = outer->caller) {
    in_progress += outer->id == frame_->id ? 1 : 0;
  }
  // An `ensures` may call its own function.
  const bool uses_contract = in_progress <= 2 && frame_->depth < deepest_handler;
  const std::span<const ir::Statement> body = function.body;
  spend(function.body.size() / 4);
  const size_t prologue = uses_contract ? prologue_of(function) : 0;
  const State before = state_;
  run(body.first(prologue));
  const bool is_straight = frame_->waiting.empty() && frame_->finished.reach == Term::no;
  if (!is_straight) state_ = before;
  Writes writes;
  survey_.add_writes(body.subspan(is_straight ? prologue : 0), writes);
  for (const ir::State& state : function.states) survey_.add_writes(state.body, writes);
  // A local with no value reads as any value.
  std::erase_if(writes.leaves,
                [&](const auto& each) { return !state_.locals.contains(each.first); });
  const Origin origin{Origin::Kind::call, function.name, function.span};
  havoc(writes, origin);
  const Value result = result_of(frame_->id, given);
  note_origin(result, origin);
  state_.locals[result_local()] = result;
  if (function.result_local) state_.locals[*function.result_local] = result;
  if (uses_contract) require(function.postconditions);
}

}  // namespace lockstep::proving
