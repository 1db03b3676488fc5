// Lowers every routine until no inferred type changes. Types only widen, and callees go first, so
// most routines are lowered once. One pass never starts another, so the stack stays shallow.
#include "ir/rules.h"
#include "sema/body.h"
#include "sema/compact.h"
#include "sema/components.h"
#include "sema/rules.h"

namespace lockstep::sema {
namespace {

constexpr uint32_t max_passes = 40;

using Role = Routine::Role;
using Caller = ir::Function::Caller;

bool needs_pass(const Routine& routine) { return routine.stale && routine.passes < max_passes; }

// Gives a routine the effects of those that it calls.
void spread(const std::deque<Routine>& routines, bool Routine::* effect) {
  std::unordered_map<const Routine*, std::vector<Routine*>> callers;
  std::vector<const Routine*> work;
  for (const Routine& routine : routines) {
    if (routine.*effect) work.push_back(&routine);
    for (const Routine::Call& call : routine.calls) callers[call.callee].push_back(call.caller);
  }
  while (!work.empty()) {
    const Routine* callee = work.back();
    work.pop_back();
    for (Routine* caller : callers[callee]) {
      if (!std::exchange(caller->*effect, true)) work.push_back(caller);
    }
  }
}

Caller caller_of(const Routine& routine, bool is_model) {
  if (routine.role != Role::handler) return Caller::nobody;
  if (is_model) return Caller::worker;
  if (routine.is_for_host) return Caller::host;
  if (routine.name.starts_with('_') || routine.name.starts_with(ir::rule_prefix)) {
    return Caller::nobody;
  }
  return routine.cell->outside ? Caller::world : Caller::client;
}

}  // namespace

void Analyser::lower_once(Routine& routine) {
  routine.stale = routine.writes = routine.asks = false;
  routine.diagnostics = {};
  routine.calls.clear();
  routine.wanted.clear();
  routine.lost.reset();
  ++routine.passes;
  place = routine.span;
  sink = &routine.diagnostics;
  Body body(*this, routine);
  routine.define(body);
  if (routine.id) program.functions[*routine.id] = body.build();
  sink = &diagnostics;
}

void Analyser::settle(Routine& first, std::vector<Routine*>& order) {
  std::vector<Routine*> path = {&first};
  while (!path.empty()) {
    Routine& routine = *path.back();
    if (routine.progress == Routine::Progress::lowered || !needs_pass(routine)) {
      if (routine.progress != Routine::Progress::lowered) order.push_back(&routine);
      routine.progress = Routine::Progress::lowered;
      path.pop_back();
      continue;
    }
    routine.progress = Routine::Progress::waiting;
    const TypeId result = routine.result.type;
    lower_once(routine);
    if (routine.wanted.empty()) continue;
    // What it learnt without those results may be wider than the truth.
    routine.stale = true;
    routine.variables.clear();
    routine.result.type = result;
    path.insert(path.end(), routine.wanted.rbegin(), routine.wanted.rend());
  }
}

void Analyser::lower_routines() {
  std::vector<Routine*> order;
  size_t begun = 0;
  const auto converge = [&] {
    for (bool changed = true; changed;) {
      while (begun < routines.size()) settle(routines[begun++], order);
      changed = false;
      for (Routine* routine : order) {
        changed |= needs_pass(*routine);
        while (needs_pass(*routine)) lower_once(*routine);
      }
    }
  };
  converge();
  for (const auto& [name, domain] : domains) {
    add_checker(nullptr, domain.node->span,
                [node = domain.node](Body& body) { body.check_domain(*node); });
  }
  for (auto& [name, cell] : cells) {
    add_checker(&cell, cell.node->span, &Body::check_unused_guards);
  }
  converge();
}

void Analyser::check_call(const Routine::Call& call) {
  const Routine& caller = *call.caller;
  const Routine& callee = *call.callee;
  if (call.purity.place != nullptr && (callee.writes || (callee.asks && !call.purity.may_ask))) {
    error("impure_call", call.span,
          fmt::format("{} cannot call `{}`, which {}", call.purity.place, callee.name,
                      callee.writes ? "changes the store" : "makes an outside call"),
          "read the slots directly, or call a `fn`");
  } else if (caller.role != Role::machine && callee.role == Role::machine && callee.asks) {
    error("misplaced_call", call.span,
          fmt::format("`{}` makes an outside call, so only a machine can call it", callee.name),
          "dispatch a command, or call the boundary itself");
  } else if (caller.cell != nullptr && caller.cell->outside && callee.cell != caller.cell &&
             callee.writes) {
    error("foreign_write", call.span,
          fmt::format("an outside cell cannot call `{}`, which changes another cell", callee.name),
          "return an outcome, and let the program's handler act on it");
  }
}

void Analyser::check_calls() {
  spread(routines, &Routine::writes);
  spread(routines, &Routine::asks);
  Graph graph(program.functions.size());
  std::vector<const Routine::Call*> between_machines;
  const auto number = [](const Routine* routine) { return static_cast<uint32_t>(*routine->id); };
  for (const Routine& routine : routines) {
    for (const Routine::Call& call : routine.calls) {
      check_call(call);
      if (routine.id && routine.role == Role::machine && call.callee->role == Role::machine) {
        graph[number(&routine)].push_back(number(call.callee));
        between_machines.push_back(&call);
      }
    }
  }
  const std::vector<uint32_t> component = components_of(graph);
  std::set<uint32_t> reported;
  for (const Routine::Call* call : between_machines) {
    const uint32_t circle = component[number(call->caller)];
    if (circle != component[number(call->callee)] || !reported.insert(circle).second) continue;
    error("circular_machines", call->span,
          fmt::format("this call of `{}` can lead back to `{}`", call->callee->name,
                      call->caller->name),
          "machines cannot call each other in a circle; loop with a `transition`");
  }
}

void Analyser::finish() {
  for (Routine& routine : routines) {
    if (routine.name.starts_with(ir::rule_prefix)) check_rule(*this, routine);
    std::ranges::move(routine.diagnostics.all, std::back_inserter(diagnostics.all));
  }
  // Either may be the echo of another error.
  const bool is_sound = !diagnostics.has_errors();
  for (const Routine& routine : routines) {
    if (!is_sound || (!routine.stale && !routine.lost)) continue;
    error("cannot_infer", routine.stale ? routine.last_learnt : *routine.lost,
          routine.stale ? "the type here keeps growing" : "the type here cannot be worked out",
          "write the type of the variable, the slot or the result");
    break;
  }
  // Inlined code repeats its errors.
  const auto key = [](const Diagnostic& each) { return std::tie(each.span, each.cause); };
  std::ranges::stable_sort(diagnostics.all, {}, key);
  diagnostics.all.erase(std::ranges::unique(diagnostics.all, {}, key).begin(),
                        diagnostics.all.end());
  if (diagnostics.has_errors()) return;

  std::set<ir::FunctionId> models;
  for (const ir::Command& command : program.commands) {
    if (command.model) models.insert(*command.model);
  }
  for (const Routine& routine : routines) {
    if (routine.id) {
      program.functions[*routine.id].caller = caller_of(routine, models.contains(*routine.id));
    }
  }
  for (const Slot& slot : slots) program.slots[slot.id].value = slot.value.type;
  for (auto& [call, guess] : guessed_answers) program.guesses.push_back(std::move(guess));
  std::ranges::stable_sort(program.guesses, {}, &ir::Program::Guess::span);
  compact(program, system, types);
}

}  // namespace lockstep::sema
