#include "explore/cell_game.h"

#include <algorithm>

namespace lockstep::exploration {
namespace {

using PlayKind = Play::Kind;
using Sight = Monitor::Sight;

// The watch word holds the sight, XORed with the first one, and these.
constexpr uint32_t sight_bits = 3;
constexpr uint32_t parity_bit = 4;  // Makes a move that changes nothing a change.
constexpr uint32_t escaped_bit = 8;

constexpr uint32_t watched_duty = 1;

}  // namespace

// The plays of one world.
class CellGame::Turn {
 public:
  Turn(CellGame& game, Words world, const Visit& visit)
      : game_(game), world_(world), visit_(visit), next_(room_.data(), world.size()) {
    if (game.has_pending_) game.cache.places.list_pending(world, pending_);
  }

  bool calls(bool fair) {
    return game_.repertoire_.for_each(world_, [&](const Repertoire::Entry& entry) {
      return game_.is_fair_[static_cast<size_t>(*entry.call->function)] != fair ||
             run(*entry.call, {PlayKind::call, fair ? entry.duty : 0});
    });
  }

  bool strays() {
    return std::ranges::all_of(pending_, [&](const Place* place) {
      const bool has_stray =
          place->kind == Place::Kind::command && Tally::of(world_[place->index], Tally::stray) != 0;
      return !has_stray || run(*place->call, {PlayKind::stray, 0, place->index});
    });
  }

  bool host_work() {
    return std::ranges::all_of(pending_, [&](const Place* place) {
      const PlayKind kind = place->kind == Place::Kind::command   ? PlayKind::perform
                            : place->kind == Place::Kind::outcome ? PlayKind::deliver
                                                                  : PlayKind::fire;
      return (kind == PlayKind::perform && Tally::of(world_[place->index], Tally::waiting) == 0) ||
             run(*place->call, {kind, place->index, place->index});
    });
  }

  bool faults() {
    const Bounds& bounds = game_.bounds_;
    for (const Place* place : pending_) {
      if (place->kind != Place::Kind::outcome) continue;
      if (world_[drops_word] < bounds.drops && !offer({PlayKind::lose, 0, place->index})) {
        return false;
      }
      if (world_[dups_word] < bounds.dups &&
          !run(*place->call, {PlayKind::duplicate, 0, place->index})) {
        return false;
      }
    }
    return world_[crashes_word] == bounds.crashes ||
           std::ranges::none_of(pending_,
                                [&](const Place* place) { return is_repeated(*place); }) ||
           offer({PlayKind::crash});
  }

  bool escape() {
    std::ranges::fill(next_, 0);
    next_[watch_word] = escaped_bit;
    return visit_({PlayKind::escape, watched_duty}, next_);
  }

  // Whether each play is shown only under the further duties that it meets.
  bool shows_further_duties = false;

 private:
  // Whether a crash makes the host dispatch it again. Only a model can tell.
  bool is_repeated(const Place& place) const {
    return place.kind == Place::Kind::command && place.call->function &&
           world_[place.index] % Tally::stray != 0;
  }

  bool run(Call& call, Play play) {
    for (const Ending* ending : game_.cache.endings(call, world_)) {
      play.ending = ending;
      if (!offer(play)) return false;
    }
    return true;
  }

  uint32_t& word(uint32_t index) {
    if (index >= next_.size()) throw Outgrown();
    return next_[index];
  }

  bool offer(Play play) {
    std::ranges::copy(world_, next_.begin());
    move_host(play);
    if (play.ending != nullptr && !carry_out(play)) return true;
    if (play.cut) {
      if (is_stunted(play) && !game_.was_cut) game_.was_cut = true;
      if (play.steers && !game_.was_steering_cut) game_.was_steering_cut = true;
    } else if (next_[broken_word] == 0 && !game_.meets_assumptions(next_)) {
      return true;
    } else if (play.ending != nullptr && !play.ending->taken.load(std::memory_order_relaxed)) {
      play.ending->taken.store(true, std::memory_order_relaxed);
    }
    if (!shows_further_duties) return visit_(play, next_);
    return play.cut || play.ending == nullptr || show_further_duties(play);
  }

  // Arming a deadline again settles the debt of firing it.
  bool show_further_duties(Play play) {
    for (const auto& [kind, place] : play.ending->orders) {
      play.duty = place;
      if (kind == LOCKSTEP_SCHEDULE && world_[place] != 0 && !visit_(play, next_)) return false;
    }
    play.duty = watched_duty;
    const bool moves_watched =
        std::ranges::count(play.ending->passages, game_.watched_, &Ending::Passage::place) != 0;
    return !game_.scenario.seeks_cycle || !moves_watched || visit_(play, next_);
  }

  void move_host(const Play& play) {
    switch (play.kind) {
      case PlayKind::perform:
        next_[play.place] -= Tally::waiting;
        if (play.ending->outcome_place == 0) break;
        next_[play.place] += Tally::performed;
        ++word(play.ending->outcome_place);
        break;
      case PlayKind::stray: next_[play.place] -= Tally::stray; break;
      case PlayKind::lose: ++next_[drops_word]; [[fallthrough]];
      case PlayKind::deliver:
        --next_[play.place];
        next_[game_.cache.places[play.place].command_place] -= Tally::performed;
        break;
      case PlayKind::duplicate: ++next_[dups_word]; break;
      case PlayKind::fire: next_[play.place] = 0; break;
      case PlayKind::crash: crash(); break;
      default: break;
    }
  }

  // Outcomes that were not committed are gone, and every command is dispatched afresh. A worker may
  // still hold one that had been handed out.
  void crash() {
    ++next_[crashes_word];
    for (const Place* place : pending_) {
      const uint32_t tally = world_[place->index];
      if (place->kind == Place::Kind::outcome) {
        if (is_repeated(game_.cache.places[place->command_place])) next_[place->index] = 0;
      } else if (is_repeated(*place)) {
        const uint32_t waiting = Tally::of(tally, Tally::waiting);
        next_[place->index] = ((Tally::of(tally, Tally::stray) + waiting) * Tally::stray) +
                              waiting + Tally::of(tally, Tally::performed);
      }
    }
  }

  // Returns false if the play comes to nothing.
  bool carry_out(Play& play) {
    const Ending& ending = *play.ending;
    if (ending.is_bug || ending.is_silent) {
      if (!game_.scenario.excuses_all &&
          !game_.scenario.excused.contains(*property_broken_by(game_.inquiry_, ending))) {
        std::ranges::copy(world_, next_.begin());
        next_[broken_word] = 1;
        return true;
      }
      return play.kind >= PlayKind::deliver;
    }
    for (const auto& [index, value] : ending.writes) word(index) = value;
    if (ending.writes.empty() && ending.writes_unseen && game_.inquiry_.watches_steps) {
      next_[watch_word] ^= parity_bit;
    }
    Growth growth = ending.growth;
    play.steers = ending.steers;
    for (const auto& [kind, place] : ending.orders) {
      if (kind == LOCKSTEP_UNSCHEDULE) {
        word(place) = 0;
      } else if (kind == LOCKSTEP_SCHEDULE) {
        word(place) = game_.scenario.has_liveness && word(place) == 1 ? 2 : 1;
      } else if (word(place)++ % Tally::stray != 0) {
        // The same command is outstanding twice, and nothing says that it stops there.
        growth = Growth::grows;
        play.steers = true;
        if (std::max(Tally::of(next_[place], Tally::waiting),
                     Tally::of(next_[place], Tally::performed)) > 100) {
          throw Exhausted("one command is pending more than 100 times, which is the limit");
        }
      }
    }
    if (growth == Growth::grows) play.cut = next_[grown_word]++ == game_.bounds_.growth;
    if (growth == Growth::mints) play.cut = next_[minted_word]++ == game_.bounds_.ids;
    if (game_.scenario.monitor != nullptr) watch(ending);
    return true;
  }

  void watch(const Ending& ending) {
    Sight sight = game_.sight(world_);
    bool moved = false;
    for (const Ending::Passage& passage : ending.passages) {
      if (passage.place != game_.watched_) continue;
      sight = game_.scenario.monitor->enter(sight, passage.to);
      moved = true;
    }
    next_[watch_word] = (next_[watch_word] & ~sight_bits) |
                        (static_cast<uint32_t>(sight) ^ static_cast<uint32_t>(game_.first_sight_));
    if (moved && game_.scenario.seeks_cycle && std::ranges::equal(next_, world_)) {
      next_[watch_word] ^= parity_bit;
    }
  }

  CellGame& game_;
  Words world_;
  const Visit& visit_;
  std::array<uint32_t, Places::most> room_;
  std::span<uint32_t> next_;
  std::vector<const Place*> pending_;
};

CellGame::CellGame(const Inquiry& inquiry, Menu& menu, CallCache& cache,
                   const Repertoire& repertoire, const Bounds& bounds, Scenario given, size_t words)
    : cache(cache),
      scenario(std::move(given)),
      inquiry_(inquiry),
      menu_(menu),
      repertoire_(repertoire),
      bounds_(bounds),
      words_(words),
      has_pending_(is_controller(inquiry.program)),
      is_fair_(inquiry.program.functions.size()) {
  for (const uint32_t index : scenario.assumptions) {
    const ir::Assumption& assumption = inquiry.program.assumptions[index];
    for (const ir::FunctionId handler : assumption.fair_handlers) {
      any_fair_ = is_fair_[static_cast<size_t>(handler)] = true;
    }
    if (!assumption.always) continue;
    std::ranges::copy(predicates(*assumption.always, *assumption.always),
                      std::back_inserter(assumed_));
  }
  if (scenario.monitor == nullptr) return;
  const Place& place = *cache.places.stored(scenario.watched, [](ir::SlotId) { return true; });
  watched_ = place.index;
  first_sight_ = scenario.monitor->enter(scenario.monitor->start,
                                         inquiry.program.lifecycles[*place.lifecycle].initial);
}

bool CellGame::plays(Words world, lockstep_fairness fairness, const Visit& visit) {
  if (world[broken_word] != 0 || world[watch_word] == escaped_bit) return true;
  if (fairness == LOCKSTEP_NEVER_OWED) {
    Turn turn(*this, world, visit);
    return turn.calls(false) && turn.strays();
  }
  const bool has_further_duties = scenario.seeks_cycle || (scenario.has_liveness && has_pending_);
  if (fairness == LOCKSTEP_STRONGLY_FAIR || !(has_pending_ || any_fair_ || has_further_duties)) {
    return true;
  }
  Turn turn(*this, world, visit);
  if (fairness == LOCKSTEP_FAULT) return turn.faults();
  const auto owed = [&] { return (!any_fair_ || turn.calls(true)) && turn.host_work(); };
  if (!owed()) return false;
  turn.shows_further_duties = true;
  return !has_further_duties ||
         (owed() && turn.calls(false) && (!scenario.seeks_cycle || turn.escape()));
}

std::vector<Call*> CellGame::predicates(ir::FunctionId function, ir::FunctionId parameters_of) {
  std::vector<Call*> calls;
  for (const std::string& arguments : menu_.arguments(parameters_of)) {
    calls.push_back(&cache.call(function, arguments));
  }
  return calls;
}

bool CellGame::ask(Call& predicate, Words world, Words before) {
  const Returned& returned = cache.endings(predicate, world, before).front()->returned;
  return returned.status == LOCKSTEP_DONE && returned.value[0] != 0;
}

bool CellGame::meets_assumptions(Words world) {
  return std::ranges::all_of(assumed_, [&](Call* predicate) { return ask(*predicate, world); });
}

bool CellGame::is_busy(Words world) const {
  std::vector<const Place*> pending;
  cache.places.list_pending(world, pending);
  return std::ranges::any_of(
      pending, [&](const Place* place) { return world[place->index] % Tally::stray != 0; });
}

Sight CellGame::sight(Words world) const {
  if (world[watch_word] == escaped_bit) return Sight::calm;
  return static_cast<Sight>((world[watch_word] & sight_bits) ^ static_cast<uint32_t>(first_sight_));
}

std::optional<std::string> property_broken_by(const Inquiry& inquiry, const Ending& ending) {
  if (ending.is_silent) return "events_answered";
  return ending.is_bug ? std::optional(inquiry.property_of(ending.returned.check)) : std::nullopt;
}

bool is_controller(const ir::Program& program) {
  return !program.commands.empty() ||
         std::ranges::count(program.functions, ir::Function::Caller::host, &ir::Function::caller) !=
             0;
}

}  // namespace lockstep::exploration
