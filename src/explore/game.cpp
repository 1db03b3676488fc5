#include "explore/game.h"

#include <bit>
#include <cstring>
#include <mutex>

#include "base/error.h"
#include "core/guard.h"
#include "search/verify.h"
#include "world/judge.h"

namespace lockstep::exploration {
namespace {

// A play as the arguments of an action.
struct Packed {
  uint32_t duty = 0;
  uint32_t kind_and_place = 0;
  const Ending* ending = nullptr;
  bool operator==(const Packed&) const = default;
};

Packed pack(const Play& play) {
  return {play.duty, static_cast<uint32_t>(play.kind) | (play.place << 8), play.ending};
}

struct Table {
  Game& game;
  const std::vector<Goal>& goals;
  size_t words = game.words();
  std::once_flag troubled;
  std::exception_ptr trouble;
};

// The ABI's functions carry no data of their own, and the engine runs one search at a time.
Table* table = nullptr;

Words words_of(const void* state) { return {static_cast<const uint32_t*>(state), table->words}; }

// Ends the search as a limit would, and keeps the exception for afterwards.
template <class Body>
bool contained(const Body& body) {
  try {
    return body();
  } catch (const std::exception&) {
    std::call_once(table->troubled, [] { table->trouble = std::current_exception(); });
  }
  abandon(Fault::Kind::limit, "stopped");
}

template <lockstep_fairness Fairness>
void next(lockstep_context* context, const void* state) {
  const Game::Visit take = [context, state](const Play& play, Words world) {
    if (play.cut) return true;
    const auto arguments = std::bit_cast<lockstep_arguments>(pack(play));
    std::memcpy(lockstep_take(context, state, world.size_bytes(), arguments), world.data(),
                world.size_bytes());
    return true;
  };
  contained([&] { return table->game.plays(words_of(state), Fairness, take); });
}

constexpr const char* parameters = "a, b, c, d";
constexpr std::array<lockstep_action, 4> actions = {
    {{"free", next<LOCKSTEP_NEVER_OWED>, parameters, LOCKSTEP_NEVER_OWED, 3},
     {"weak", next<LOCKSTEP_WEAKLY_FAIR>, parameters, LOCKSTEP_WEAKLY_FAIR, 3},
     {"strong", next<LOCKSTEP_STRONGLY_FAIR>, parameters, LOCKSTEP_STRONGLY_FAIR, 3},
     {"fault", next<LOCKSTEP_FAULT>, parameters, LOCKSTEP_FAULT, 3}}};

const Goal& goal_of(const lockstep_world* world) {
  return table->goals[static_cast<const WorldView*>(world)->property];
}

bool holds(const lockstep_world* world) {
  return contained([&] { return goal_of(world).holds(words_of(world->shared), world->subject); });
}

bool premise(const lockstep_world* world) {
  return contained([&] { return goal_of(world).premise(words_of(world->shared), world->subject); });
}

bool allows(const lockstep_world* before, const lockstep_world* after) {
  return contained([&] {
    return goal_of(before).allows(words_of(before->shared), words_of(after->shared),
                                  before->subject);
  });
}

Packed packed_in(const Value& action) {
  const auto arguments = std::ranges::find(action.items, "arguments", &Value::name);
  lockstep_arguments numbers = {};
  for (size_t index = 0; index < 4; ++index) {
    numbers.values[index] = std::stoi(arguments->items.at(index).text);
  }
  return std::bit_cast<Packed>(numbers);
}

void retrace(Game& game, Found& found) {
  const std::vector<TraceStep>& steps = found.outcome.trace.steps;
  if (!steps.empty()) found.worlds.emplace_back(game.words());
  for (size_t index = 1; index < steps.size(); ++index) {
    const Packed wanted = packed_in(steps[index].action);
    const std::vector<uint32_t> world = found.worlds.back();
    const Game::Visit follow = [&](const Play& play, Words after) {
      if (play.cut || pack(play) != wanted) return true;
      found.plays.push_back(play);
      found.worlds.emplace_back(after.begin(), after.end());
      return false;
    };
    CHECK(!std::ranges::all_of(actions, [&](const lockstep_action& action) {
      return game.plays(world, static_cast<lockstep_fairness>(action.fairness), follow);
    }));
  }
}

}  // namespace

bool Game::any_play(Words world, const std::function<bool(const Play&)>& test) {
  const Visit visit = [&](const Play& play, Words) { return !test(play); };
  return !plays(world, LOCKSTEP_WEAKLY_FAIR, visit) || !plays(world, LOCKSTEP_NEVER_OWED, visit);
}

Goal soundness_goal() {
  return {.holds = [](Words world, uint32_t) { return world[broken_word] == 0; }};
}

Found search(Game& game, const std::vector<Goal>& goals, Request request,
             const std::optional<Walks>& walks) {
  Table current = {game, goals};
  table = &current;
  std::vector<std::string> names;
  names.reserve(goals.size());
  std::vector<lockstep_property> properties;
  properties.reserve(goals.size());
  for (const Goal& goal : goals) {
    properties.push_back({.name = names.emplace_back(std::to_string(names.size())).c_str(),
                          .kind = goal.kind,
                          .holds = goal.holds ? holds : nullptr,
                          .premise = goal.premise ? premise : nullptr,
                          .allows = goal.allows ? allows : nullptr,
                          .subjects = [](const auto* world) { return goal_of(world).subjects; }});
  }
  const lockstep_core core = {.abi = LOCKSTEP_CORE_ABI,
                              .name = "program",
                              .actions = {actions.data(), actions.size(), sizeof actions[0]},
                              .state = {current.words * sizeof(uint32_t)}};
  const lockstep_model model = {
      LOCKSTEP_MODEL_ABI,
      &core,
      {properties.data(), static_cast<uint32_t>(properties.size()), sizeof properties[0]}};

  request.options = {.fairness = request.options.fairness};
  request.strict = request.line_coverage = request.gate_all = false;
  Found found = {walks ? simulate_model(model, request, *walks, {}) : check_model(model, request)};
  table = nullptr;
  if (current.trouble) std::rethrow_exception(current.trouble);
  if (found.outcome.verdict == Verdict::violation) {
    const auto name = std::ranges::find(names, found.outcome.violated);
    if (name == names.end()) throw Error("the search broke down: " + found.outcome.reason);
    found.goal = name - names.begin();
    retrace(game, found);
  }
  return found;
}

}  // namespace lockstep::exploration
