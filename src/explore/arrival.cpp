#include "explore/heritage.h"

namespace lockstep::exploration {
namespace {

// A game that begins by choosing one of several worlds of another. Its last word is the phase: at
// the root, arrived, or else at a group of starts, so that no world has too many successors.
class ArrivalGame : public Game {
 public:
  static constexpr uint32_t arrived = 1;
  static constexpr uint32_t first_group = 2;
  static constexpr uint32_t group_size = 256;

  struct Start {
    std::vector<uint32_t> world;
    const Estate* estate = nullptr;
  };

  explicit ArrivalGame(CellGame& game) : game_(game) {}

  size_t words() const override { return game_.words() + 1; }

  bool plays(Words world, lockstep_fairness fairness, const Visit& visit) override {
    std::array<uint32_t, Places::most + 1> room;
    const auto offer = [&](const Play& play, Words inner, uint32_t phase) {
      *std::ranges::copy(inner, room.begin()).out = phase;
      return visit(play, {room.data(), world.size()});
    };
    if (has_arrived(world)) {
      return game_.plays(within(world), fairness,
                         [&](const Play& play, Words next) { return offer(play, next, arrived); });
    }
    if (fairness != LOCKSTEP_WEAKLY_FAIR) return true;
    const bool is_root = world.back() == 0;
    const uint32_t first = is_root ? 0 : (world.back() - first_group) * group_size;
    const size_t end =
        is_root ? starts.size() : std::min<size_t>(starts.size(), first + group_size);
    for (uint32_t at = first; at < end; at += is_root ? group_size : 1) {
      const Play play = {.duty = UINT16_MAX, .place = at};
      if (!(is_root ? offer(play, within(world), first_group + (at / group_size))
                    : offer(play, starts[at].world, arrived))) {
        return false;
      }
    }
    return true;
  }

  static bool has_arrived(Words world) { return world.back() == arrived; }
  static Words within(Words world) { return world.first(world.size() - 1); }

  std::vector<Start> starts;

 private:
  CellGame& game_;
};

// Before the arrival nothing is demanded, and nothing is achieved.
void postpone(Goal& goal) {
  const auto after_arrival = [](auto& test, bool until_then) {
    if (!test) return;
    test = [inner = test, until_then](Words world, uint32_t subject) {
      return ArrivalGame::has_arrived(world) ? inner(ArrivalGame::within(world), subject)
                                             : until_then;
    };
  };
  after_arrival(goal.holds,
                goal.kind != LOCKSTEP_KIND_WITNESS && goal.kind != LOCKSTEP_KIND_EVENTUALLY);
  after_arrival(goal.premise, false);
  if (!goal.allows) return;
  goal.allows = [inner = goal.allows](Words before, Words after, uint32_t subject) {
    return !ArrivalGame::has_arrived(before) ||
           inner(ArrivalGame::within(before), ArrivalGame::within(after), subject);
  };
}

std::vector<ArrivalGame::Start> starts_of(const Heritage& heritage, CellGame& game) {
  const Scenario& scenario = game.scenario;
  const Place* watched = nullptr;
  StateSet alert;
  if (scenario.monitor != nullptr) {
    watched = game.cache.places.stored(scenario.watched, [](ir::SlotId) { return true; });
    alert = heritage.alert_on_arrival(*watched->lifecycle, *scenario.monitor);
  }
  std::vector<ArrivalGame::Start> starts;
  for (const Estate& estate : heritage.estates) {
    std::vector<uint32_t> world = game.cache.world_of(estate, game.words());
    if (!game.meets_assumptions(world)) continue;
    if (const uint32_t word = watched != nullptr ? Places::read(world, watched->index) : 0) {
      const auto sight = alert[word - 1] ? Monitor::Sight::alert : Monitor::Sight::calm;
      world[watch_word] = static_cast<uint32_t>(sight) ^ static_cast<uint32_t>(game.sight(world));
    }
    starts.push_back({std::move(world), &estate});
  }
  return starts;
}

}  // namespace

std::optional<Found> search_from_estates(const Inquiry& inquiry, CellGame& game,
                                         std::vector<Goal> goals, std::optional<uint64_t> cap) {
  constexpr size_t opening = 2;  // Plays, up to the arrival.
  ArrivalGame arrivals(game);
  arrivals.starts = starts_of(*inquiry.heritage, game);
  std::ranges::for_each(goals, postpone);
  std::optional<Found> found = inquiry.search(arrivals, goals, cap);
  if (!found || found->worlds.empty()) return found;
  CHECK(found->plays.size() >= opening);
  found->estate = arrivals.starts[found->plays[opening - 1].place].estate;
  found->plays.erase(found->plays.begin(), found->plays.begin() + opening);
  found->worlds.erase(found->worlds.begin(), found->worlds.begin() + opening);
  for (std::vector<uint32_t>& world : found->worlds) world.pop_back();
  if (found->outcome.trace.loop_start) *found->outcome.trace.loop_start -= opening;
  return found;
}

}  // namespace lockstep::exploration
