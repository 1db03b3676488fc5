#include "prove/verifier.h"

#include <algorithm>
#include <memory>

#include "ir/rules.h"
#include "prove/candidate.h"
#include "prove/inference.h"
#include "prove/wording.h"

namespace lockstep::proving {
namespace {

using Result = Obligation::Result;

constexpr uint64_t property_budget = 200'000;
constexpr size_t most_asked_singly = 100;

bool overlap(const std::set<ir::SlotId>& left, const std::set<ir::SlotId>& right) {
  return std::ranges::any_of(left, [&](ir::SlotId slot) { return right.contains(slot); });
}

bool is_always(const ir::Property& property) { return property.kind == ir::Property::Kind::always; }

}  // namespace

Verifier::Verifier(const Survey& survey, const Sources& sources,
                   const std::map<uint32_t, SlotUse>& uses, ir::FunctionId function, Solver solver)
    : survey_(survey),
      program_(survey.program),
      sources_(sources),
      id_(function),
      function_(program_.functions[function]),
      solver_(std::move(solver)) {
  const bool is_outside = function_.cell && program_.cells[*function_.cell].outside;
  owes_checks_ = !is_outside && function_.kind != ir::Function::Kind::predicate;
  SlotUse use = survey.slots_of(function);
  for (const auto& [index, read] : uses) {
    const ir::Property& property = program_.properties[index];
    if (function_.kind != ir::Function::Kind::handler) {
      if (property.function == function) goals_.insert(index);
    } else if (overlap(read.used, use.written) || !is_always(property)) {
      goals_.insert(index);
      use.used.insert(read.used.begin(), read.used.end());
    } else if (!is_outside) {
      untouched_.insert(index);
    }
  }
  for (const auto& [index, read] : uses) {
    if (function_.kind == ir::Function::Kind::handler && is_always(program_.properties[index]) &&
        overlap(read.used, use.used)) {
      relevant_.insert(index);
    }
  }
}

std::unique_ptr<Verifier::Encoding> Verifier::encode(std::optional<int> turns) {
  auto made = std::make_unique<Encoding>(survey_, turns);
  Executor& executor = made->executor;
  if (function_.kind == ir::Function::Kind::predicate) {
    executor.begin_empty();
  } else {
    executor.enter(id_);
  }
  made->is_exact = executor.approximations == 0;
  for (const uint32_t index : goals_) {
    executor.set_budget(property_budget);
    within_budget([&] {
      made->breaches.emplace(index, &executor.breach_of(program_.properties[index].function));
    });
  }
  executor.set_budget(property_budget);
  for (const uint32_t index : relevant_) {
    made->hypotheses[index] = &executor.hypothesis_of(program_.properties[index].function);
  }
  return made;
}

Verifier::Encoding* Verifier::encoding(std::optional<int> turns) {
  const auto [found, added] = encodings_.try_emplace(turns);
  std::unique_ptr<Encoding>& made = found->second;
  if (added) within_budget([&] { made = encode(turns); });
  return made.get();
}

bool Verifier::covers(const Encoding* encoding, const Obligation& obligation) {
  return encoding != nullptr &&
         (obligation.check || encoding->breaches.contains(*obligation.property));
}

Term Verifier::with_invariants(Encoding& encoding, const Term* facts, Term known) {
  Executor& executor = encoding.executor;
  const auto [found, added] = encoding.invariants.try_emplace(facts, Term::yes);
  Term& invariants = found->second;
  if (added) {
    within_budget([&] { invariants = inferred_invariants(executor, solver_, facts, known); });
  }
  executor.set_budget(property_budget + relevant_.size());
  return executor.both(known, invariants);
}

Term Verifier::goal_of(Encoding& encoding, const Obligation& obligation, Properties given,
                       bool infers) {
  Executor& executor = encoding.executor;
  const Breach* const breach =
      obligation.check ? nullptr : encoding.breaches.at(*obligation.property);
  const Term fails = breach != nullptr ? breach->term : executor.visits[*obligation.check].failing;
  if (fails == Term::no) return fails;
  executor.saturate();
  executor.set_budget(property_budget + relevant_.size());
  Term known = infers ? with_invariants(encoding, &executor.facts, executor.facts) : executor.facts;
  if (breach != nullptr) {
    given.insert(*obligation.property);
    known = executor.both(known, breach->facts);
    if (infers) known = with_invariants(encoding, &breach->facts, known);
  }
  for (const auto& [index, hypothesis] : encoding.hypotheses) {
    if (given.contains(index)) known = executor.both(known, *hypothesis);
  }
  return executor.both(fails, known);
}

Answer Verifier::decide(Obligation& obligation, const Properties& given) {
  Encoding& whole = *encoding();
  const Term little = goal_of(whole, obligation, {}, obligation.check.has_value());
  Answer answer = solver_.decide(whole.executor, little);
  // A rule runs on another program's store, of which this one's properties say nothing.
  if (answer.is_impossible() || (obligation.check && is_rule(function_))) return answer;
  const Term all = goal_of(whole, obligation, given);
  if (all == little) return answer;
  answer = solver_.decide(whole.executor, all);
  obligation.rests_on_properties = obligation.check && answer.is_impossible();
  return answer;
}

Obligation Verifier::obligation_for(uint32_t property) const {
  const bool is_base = function_.kind == ir::Function::Kind::predicate;
  return {.function = id_,
          .property = property,
          .span = is_base ? program_.properties[property].span : function_.span,
          .words = claim_of(program_.properties[property], is_base)};
}

Obligation Verifier::obligation_for(ir::CheckId check) const {
  return {.function = id_,
          .check = check,
          .span = program_.checks[check].span,
          .words = claim_of(program_.checks[check])};
}

Properties Verifier::doubts(const Properties& kept) {
  Properties doubted;
  for (const uint32_t index : goals_) {
    if (!kept.contains(index)) continue;
    Obligation obligation = obligation_for(index);
    if (!covers(encoding(), obligation) || !decide(obligation, kept).is_impossible()) {
      doubted.insert(index);
    }
  }
  return doubted;
}

// Most checks follow from their path alone. In a long function they are tried many at a time, since
// each question repeats the path.
void Verifier::settle_easily(std::span<Obligation> obligations, Proofs& proofs) {
  if (solver_.is_spent()) return;
  Executor& executor = encoding()->executor;
  executor.set_budget(property_budget + obligations.size());
  Term one_fails = Term::no;
  for (const Obligation& each : obligations) {
    one_fails = executor.either(one_fails, executor.visits[*each.check].failing);
  }
  const size_t misses = solver_.misses;
  if (solver_.ask(executor, one_fails, {}, Theory::integers).is_impossible()) {
    for (Obligation& each : obligations) each.result = Result::proved;
    if (misses == solver_.misses) proofs.reused += obligations.size();
  } else if (obligations.size() > 1) {
    settle_easily(obligations.first(obligations.size() / 2), proofs);
    settle_easily(obligations.subspan(obligations.size() / 2), proofs);
  }
}

bool Verifier::add_candidate(Encoding* encoding, Obligation& obligation, const Properties& proved) {
  if (!covers(encoding, obligation)) return false;
  Sought sought{id_, goal_of(*encoding, obligation, proved)};
  if (obligation.property) {
    const ir::FunctionId predicate = program_.properties[*obligation.property].function;
    sought.property_parameters = program_.functions[predicate].parameters;
    sought.property_arguments = encoding->breaches[*obligation.property]->arguments;
  }
  within_budget(
      [&] { obligation.candidate = find_candidate(survey_, encoding->executor, solver_, sought); });
  return obligation.candidate.has_value();
}

void Verifier::settle(Obligation& obligation, const Properties& proved) {
  Encoding* const whole = encoding();
  if (!covers(whole, obligation) || solver_.is_spent()) {
    obligation.advice = advice_for_size(function_);
    return;
  }
  const Answer answer = decide(obligation, proved);
  if (answer.is_impossible()) {
    obligation.result = Result::proved;
    return;
  }
  // A run that is found with nothing approximated is the likeliest to be real.
  Encoding* source = nullptr;
  for (const int turns : {3, 20}) {
    if (source != nullptr || whole->is_exact) break;
    if (add_candidate(encoding(turns), obligation, proved)) source = encoding(turns);
  }
  if (source == nullptr && answer.is_possible()) add_candidate(source = whole, obligation, proved);
  if (obligation.candidate) obligation.result = Result::doubted;
  if (source == nullptr) {
    const Term goal = goal_of(*whole, obligation, {});
    obligation.advice = advice_for_limit(traits_of(whole->executor, whole->executor.cone({goal})));
    return;
  }
  const Visits seen = obligation.check ? source->executor.visits[*obligation.check] : Visits();
  obligation.advice = advice_for({program_, sources_, source->executor, obligation, seen});
}

void Verifier::check_admitted(Executor& executor, Proofs& proofs) {
  if (executor.admitted.empty()) return;
  executor.saturate();
  const auto is_unmet = [&](const std::pair<ir::CheckId, Term>& each) {
    return solver_.ask(executor, executor.both(each.second, executor.facts), {}, Theory::integers)
        .is_impossible();
  };
  if (!is_unmet(executor.admitted.back())) return;
  const auto first = std::find_if(executor.admitted.begin(), executor.admitted.end() - 1, is_unmet);
  proofs.contradictions.push_back(first->first);
}

void Verifier::find_contradictions(const std::set<ir::CheckId>& own, Proofs& proofs) {
  for (uint32_t index = 0; index < function_.states.size(); ++index) {
    if (function_.states[index].preconditions.empty()) continue;
    Executor executor(survey_, std::nullopt);
    executor.enter_state(id_, index);
    check_admitted(executor, proofs);
  }
  if (!function_.preconditions.empty() && encoding() != nullptr) {
    check_admitted(encoding()->executor, proofs);
  }
  for (const ir::CheckId check : own) {
    if (program_.checks[check].kind != ir::Check::Kind::assumption || encoding() == nullptr) {
      continue;
    }
    Executor& executor = encoding()->executor;
    if (!solver_.ask(executor, executor.visits[check].passing, {}, Theory::integers)
             .is_impossible()) {
      continue;
    }
    const Term arrives = goal_of(*encoding(), obligation_for(check), {});
    if (solver_.decide(executor, arrives).is_possible()) proofs.contradictions.push_back(check);
  }
}

// Its own come first.
std::vector<Obligation> Verifier::checks_to_settle(const std::set<ir::CheckId>& own) {
  std::vector<Obligation> all;
  for (const ir::CheckId check : own) {
    if (survey_.is_owed(check, id_)) all.push_back(obligation_for(check));
  }
  const bool may_borrow =
      function_.kind == ir::Function::Kind::machine ||
      (function_.kind == ir::Function::Kind::function && has_contract(function_));
  if (!may_borrow || survey_[id_].callees.empty() || encoding() == nullptr) return all;
  for (const auto& [check, seen] : encoding()->executor.visits) {
    if (!own.contains(check) && survey_.is_owed(check, id_)) all.push_back(obligation_for(check));
  }
  return all;
}

Proofs Verifier::finish(const Properties& proved) {
  Proofs proofs;
  std::vector<Obligation>& all = proofs.obligations;
  std::set<ir::CheckId> own;
  if (owes_checks_) all = checks_to_settle(own = survey_.checks_of(id_));
  if (owes_checks_) within_budget([&] { find_contradictions(own, proofs); });
  if (!all.empty() && encoding() != nullptr) {
    const auto is_trivial = [&](const Obligation& each) {
      return encoding()->executor.visits[*each.check].failing == Term::no;
    };
    std::span<Obligation> open = std::ranges::stable_partition(all, is_trivial);
    for (Obligation& each : std::span(all).first(all.size() - open.size())) {
      each.result = Result::proved;
    }
    const size_t batch = open.size() > most_asked_singly ? open.size() : 1;
    for (; !open.empty(); open = open.subspan(batch)) settle_easily(open.first(batch), proofs);
  }
  for (const uint32_t index : goals_) all.push_back(obligation_for(index));
  for (Obligation& obligation : all) {
    if (obligation.result == Result::proved) continue;
    const auto [hits, misses] = std::pair(solver_.hits, solver_.misses);
    settle(obligation, proved);
    if (solver_.hits != hits && solver_.misses == misses) ++proofs.reused;
  }
  for (const uint32_t index : untouched_) {
    all.emplace_back(obligation_for(index)).result = Result::proved;
  }
  const auto is_own = [&](const Obligation& each) {
    return !each.check || own.contains(*each.check);
  };
  const auto others = std::ranges::stable_partition(all, is_own);
  borrowed.assign(others.begin(), others.end());
  all.erase(others.begin(), others.end());
  solver_.save();
  encodings_.clear();
  return proofs;
}

}  // namespace lockstep::proving
