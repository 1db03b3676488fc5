#include "world/machine.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace lockstep {
namespace {

template <class T>
void append(std::vector<T>& to, std::vector<T> more) {
  to.insert(to.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

}  // namespace

bool differ(const World& a, const World& b) {
  static_assert(history_field == 0);
  return !std::equal(a.begin() + 1, a.end(), b.begin() + 1);
}

std::vector<Move> Machine::starts() {
  const ActionId start = system.parts.actions.add({ActionKind::start});
  if (system.origin) return {{.action = start, .to = *system.origin}};
  if (!system.model.has_nodes()) {
    return call_shared(system.unstarted_world(), system.parts.actions[start]);
  }
  std::vector<Move> started = {{.action = start, .to = system.unstarted_world()}};
  for (uint32_t node = 0; node < system.model.nodes; ++node) {
    const ActionId action = system.parts.actions.add({ActionKind::start, node});
    std::vector<Move> next;
    for (const Move& earlier : started) {
      for (Move& move : take(earlier.to, {{action, earlier.to[inbox_field(node)]}})) {
        move.choices.insert(move.choices.begin(), earlier.choices.begin(), earlier.choices.end());
        if (next.size() == max_outputs) {
          move.failure = Failure::of_limit(
              fmt::format("the nodes can start in more than {} ways, which is the limit",
                          grouped(max_outputs)));
        }
        next.push_back(
            {.action = start, .choices = move.choices, .to = move.to, .failure = move.failure});
        if (move.failure) return {next.back()};
      }
    }
    started = std::move(next);
  }
  return started;
}

std::vector<Opening> Machine::openings(const World& world) {
  std::vector<Opening> all;
  all.reserve(system.model.actions.size());
  for (uint32_t action = 0; action < system.model.actions.size(); ++action) {
    all.push_back({{system.parts.actions.add({ActionKind::act, 0, 0, action})}});
  }
  if (!system.model.has_nodes()) return all;

  const auto add_own = [&](uint32_t node, ActionId action, PartId budget) {
    const PartId inbox = world[inbox_field(node)];
    all.push_back({{action, inbox, blocked_peers(system, node, inbox)}, budget});
  };
  const auto add_spending = [&](Spend spend) {
    const auto budget = budget_after(system, world[budget_field], spend);
    for (uint32_t node = 0; budget && node < system.model.nodes; ++node) {
      if (spend == Spend::nothing) {
        for (const ActionId own : rules_.own_actions(node, world[local_field(node)])) {
          add_own(node, own, *budget);
        }
      }
      for (const Offer& offer : inbox_offers(system, node, world[inbox_field(node)], spend)) {
        all.push_back({offer, *budget});
      }
    }
  };
  add_spending(Spend::nothing);
  for (const bool retries : {false, true}) {
    for (const auto& [action, node, budget] :
         request_offers(system, world[budget_field], retries)) {
      add_own(node, action, budget);
    }
  }
  for (const Spend spend : fault_spends) add_spending(spend);
  for (uint32_t node = 0; system.writes_at_once && node < system.model.nodes; ++node) {
    append(all, rules_.interruptions(node, world[local_field(node)], world[inbox_field(node)],
                                     world[budget_field]));
  }
  return all;
}

std::vector<Move> Machine::take(const World& world, const Opening& opening) {
  if (system.model.has_nodes()) return take_node_action(world, opening);
  return call_shared(world, system.parts.actions[opening.offer.action]);
}

std::vector<Move> Machine::moves(const World& world) {
  std::vector<Move> all;
  for (const Opening& opening : openings(world)) append(all, take(world, opening));
  return all;
}

std::vector<Move> Machine::take_node_action(const World& world, const Opening& opening) {
  const Offer& offer = opening.offer;
  const uint32_t node = system.parts.actions[offer.action].node;
  std::vector<Move> taken;
  for (Reaction& reaction : rules_.react(offer.action, world[local_field(node)])) {
    Move& move = taken.emplace_back(Move{.action = offer.action,
                                         .kept = std::move(reaction.kept),
                                         .blocked = offer.blocked,
                                         .duty = reaction.duty,
                                         .to = world,
                                         .failure = std::move(reaction.failure),
                                         .cut = reaction.cut});
    if (reaction.step) {
      move.choices = reaction.step->choices;
      move.effects = reaction.step->effects;
    }
    if (move.failure) continue;
    move.to[budget_field] = opening.budget;
    move.to[local_field(node)] = reaction.local;
    move.to[inbox_field(node)] = offer.inbox;
    for (const MailId mail : reaction.mail) {
      const uint32_t to = system.parts.mail[mail].to;
      if ((offer.blocked >> to & 1) != 0) continue;
      if (const auto inbox = receive(system, mail, move.to[inbox_field(to)])) {
        move.to[inbox_field(to)] = *inbox;
      } else {
        move.failure = Failure::of_limit(
            fmt::format("the inbox of node {} holds more than {} messages, which is the limit; it "
                        "seems to grow without bound, most recently from node {}",
                        to, grouped(max_queue_length), node));
      }
    }
    if (!move.failure) observe(move, reaction.observation);
  }
  return taken;
}

std::vector<Move> Machine::call_shared(const World& world, const Action& action) {
  Parts& parts = system.parts;
  const Local& before = parts.local(0, world[local_field(0)]);
  const bool starts = action.kind == ActionKind::start;
  std::vector<Move> taken;
  for (const Run& run : runner.run({.entry = starts ? Call::Entry::init : Call::Entry::action,
                                    .action = action.number,
                                    .state = parts[before.state],
                                    .map = parts[before.map]})) {
    if (run.fault) {
      const std::string who =
          starts ? "`init`" : fmt::format("action `{}`", system.model.actions[action.number].name);
      taken.push_back({.action = parts.actions.add(action),
                       .choices = run.choices,
                       .to = world,
                       .failure = Failure::of_core(system.model, who, *run.fault)});
      break;
    }
    for (const Successor& successor : run.successors) {
      const Local after = {parts.blob(successor.state), parts.blob(successor.map)};
      Move& move = taken.emplace_back(Move{.choices = run.choices, .to = world});
      move.to[local_field(0)] = parts.add_local(0, after);
      if (starts) {
        move.action = parts.actions.add(action);
        continue;
      }
      system.actions_taken[action.number] = true;
      std::tie(move.action, move.duty) = name_successor(action.number, successor.arguments);
      observe(move,
              record_observation(system, parts.actions[move.action], before.state, after.state));
    }
  }
  return taken;
}

std::pair<ActionId, DutyId> Machine::name_successor(uint32_t action,
                                                    const std::array<int32_t, 4>& arguments) {
  Parts& parts = system.parts;
  const auto name = [&](uint32_t details) {
    std::array<int32_t, 4> kept = arguments;
    std::fill(kept.end() - details, kept.end(), 0);
    const Blob body = parts.blob({reinterpret_cast<const char*>(kept.data()), sizeof kept});
    return parts.actions.add({ActionKind::act, 0, 0, action, body});
  };
  const lockstep_action& declared = system.model.actions[action];
  const bool owed =
      declared.fairness == LOCKSTEP_WEAKLY_FAIR || declared.fairness == LOCKSTEP_STRONGLY_FAIR;
  return {name(0),
          parts.duties.add({declared.fairness == LOCKSTEP_FAULT ? Pace::fault : Pace::progress,
                            owed ? name(declared.details) : ActionId::none})};
}

void Machine::observe(Move& move, ObservationId observation) {
  Observed observed = observers.observe(move.to[history_field], observation);
  move.to[history_field] = observed.history;
  move.failure = std::move(observed.failure);
}

void Machine::check_move(const World& from, Move& move) {
  if (move.arrives() && differ(from, move.to)) {
    keep_first(move.failure, judge.check(system.edge_checks, from.data(), move.to.data()));
  }
}

std::optional<Failure> Machine::check_world(const World& world) {
  auto failure = judge.check(system.world_checks, world.data());
  if (!system.quiescence_checks.empty() && inspect(world, false).quiescent) {
    keep_first(failure, judge.check(system.quiescence_checks, world.data()));
  }
  return failure;
}

Inspection Machine::inspect(const World& world, bool check) {
  Inspection found;
  if (check) found.failure = judge.check(system.world_checks, world.data());
  if (found.failure && (found.failure->rank.urgent || system.quiescence_checks.empty())) {
    return found;
  }
  for (const Opening& opening : openings(world)) {
    const Action& action = system.parts.actions[opening.offer.action];
    const bool progress = action.kind == ActionKind::act
                              ? system.model.actions[action.number].fairness != LOCKSTEP_FAULT
                              : action.kind <= ActionKind::deliver;
    for (Move& move : take(world, opening)) {
      if (progress && (!move.arrives() || differ(world, move.to))) found.quiescent = false;
      if (check) check_move(world, move);
      const bool urgent = move.failure && move.failure->rank.urgent;
      if (keep_first(found.failure, move.failure)) found.failed_move = move;
      if (urgent) return found;
      if (!move.failure) found.moves.push_back(std::move(move));
    }
  }
  if (check && found.quiescent &&
      keep_first(found.failure, judge.check(system.quiescence_checks, world.data()))) {
    found.failed_move.reset();
  }
  return found;
}

}  // namespace lockstep
