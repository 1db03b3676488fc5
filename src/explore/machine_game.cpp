#include "explore/machine_game.h"

#include <algorithm>

#include "core/guard.h"
#include "emit/emit.h"
#include "explore/leaves.h"
#include "ir/walk.h"

namespace lockstep::exploration {

MachineGame::MachineGame(const Inquiry& inquiry, Menu& menu, ir::FunctionId machine,
                         uint32_t growth, std::set<std::string> fair)
    : inquiry_(inquiry),
      menu_(menu),
      machine_(machine),
      growth_(growth),
      fair_(std::move(fair)),
      invoker_(inquiry.target),
      stops_(completed + 1) {
  stops_[completed].endings.emplace();
}

bool MachineGame::plays(Words world, lockstep_fairness fairness, const Visit& visit) {
  const bool is_strong = fairness == LOCKSTEP_STRONGLY_FAIR;
  if (world[broken_word] != 0 || (fairness != LOCKSTEP_WEAKLY_FAIR && !is_strong)) return true;
  for (const Ending* ending : endings(world[stop_word])) {
    Play play = {.duty = 1, .ending = ending};
    if (is_strong) {
      if (ending->questions.empty()) continue;
      const auto& [outside, answer] = ending->questions[0];
      const std::string& name = inquiry_.program.outsides[outside].name;
      if (!fair_.contains(name)) continue;
      play.duty = duties_.try_emplace({name, answer}, duties_.size()).first->second;
    }
    std::array<uint32_t, stop_word + 1> next = {};
    next[broken_word] = ending->is_bug;
    next[stop_word] = ending->writes[0].second;
    if (next[stop_word] != completed) {
      next[grown_word] = world[grown_word] + (ending->growth == Growth::grows ? 1 : 0);
    }
    was_cut |= play.cut = next[grown_word] > growth_;
    if (!visit(play, next)) return false;
  }
  return true;
}

bool MachineGame::is_at_rest(Words world) {
  return world[stop_word] <= completed || endings(world[stop_word]).empty() ||
         any_play(world, [](const Play& play) { return play.cut; });
}

const std::vector<const Ending*>& MachineGame::endings(uint32_t stop) {
  if (stops_[stop].endings) return *stops_[stop].endings;
  const HostSection section;
  const Returned* const at = stops_[stop].at;
  std::vector<const Ending*> found;
  if (at == nullptr) {
    for (const std::string& arguments : menu_.arguments(machine_)) {
      step(at, arguments, {}, found);
    }
    was_started = !found.empty();
  } else if (at->status == LOCKSTEP_JUMPED) {
    step(at, "", {}, found);
  } else {
    for (const std::string& answer : menu_.answers(at->outside, at->value)) {
      step(at, "", {{at->outside, answer}}, found);
    }
    (found.empty() ? unanswered : answered).insert(at->outside);
  }
  return stops_[stop].endings.emplace(std::move(found));
}

void MachineGame::step(const Returned* from, const std::string& arguments,
                       const std::vector<Question>& questions, std::vector<const Ending*>& into) {
  Invocation invocation = {.function = machine_, .arguments = arguments};
  if (from != nullptr) invocation.frame = from->frame;
  if (!questions.empty()) invocation.answer = questions[0].answer;
  Returned returned = invoker_.invoke(invocation);
  const bool failed = returned.status == LOCKSTEP_FAILED;
  if (returned.status == LOCKSTEP_UNMET || (failed && !inquiry_.is_bug(machine_, returned.check))) {
    return;
  }
  Ending& ending = all_endings_.emplace_back();
  ending.is_bug = failed;
  ending.arguments = arguments;
  ending.questions = questions;
  ending.returned = std::move(returned);
  into.push_back(&ending);
  const Returned& at = ending.returned;
  if (failed || at.status == LOCKSTEP_DONE) {
    ending.writes = {{stop_word, completed}};
    return;
  }
  visited.emplace(at.machine, at.state);
  // A frame does not hold what it asks, which may differ between two that are otherwise the same.
  ending.returned.kind = at.frame + at.value;
  const auto [entry, is_new] = stop_numbers_.try_emplace(at.kind, stops_.size());
  if (is_new) stops_.push_back({&at});
  ending.writes = {{stop_word, entry->second}};
  if (from == nullptr || !is_in_cycle(*from) || !is_in_cycle(at)) return;
  if (types_.empty()) {
    types_ = inquiry_.program.types;
    frame_ = frame_type(inquiry_.program, machine_, types_);
    for (const Kinship& kinship : inquiry_.flow.kinships) {
      constants_.insert(kinship.numbers.begin(), kinship.numbers.end());
      for (const ir::Integer limit : kinship.compared) {
        constants_.insert({limit - 1, limit, limit + 1});
      }
    }
  }
  // Only a cycle can make data grow without end. What the outside answers has not grown.
  std::set<ir::Integer> known = magnitudes(*from);
  if (!ending.questions.empty()) {
    const ir::TypeId type = inquiry_.program.outsides[ending.questions[0].outside].answer;
    const bool varies = !inquiry_.program.outsides[ending.questions[0].outside].assumed.empty();
    for_each_leaf(types_, type, decode(types_, type, ending.questions[0].answer), nullptr,
                  [&](const Leaf& leaf) {
                    if (!varies) known.insert(leaf.magnitude());
                  });
  }
  for (const ir::Integer value : magnitudes(at)) {
    const bool is_small = value >= -inquiry_.bounds.reach && value <= inquiry_.bounds.reach;
    if (!is_small && !known.contains(value) && !constants_.contains(value)) {
      ending.growth = Growth::grows;
    }
  }
}

std::set<ir::Integer> MachineGame::magnitudes(const Returned& at) const {
  std::set<ir::Integer> found;
  for_each_leaf(types_, frame_, decode(types_, frame_, at.frame), nullptr, [&](const Leaf& leaf) {
    // A list of any length has many values, so each new length counts.
    const bool is_list = !leaf.is_integer() && !leaf.is_text() && leaf.magnitude() != 0;
    found.insert(leaf.magnitude() + (is_list ? ir::Integer{1} << 100 : 0));
  });
  return found;
}

// A machine that another has called may be inside any of the caller's cycles.
bool MachineGame::is_in_cycle(const Returned& at) {
  if (at.machine != machine_) return true;
  const auto [entry, is_new] = cyclic_.try_emplace({at.machine, at.state}, false);
  if (!is_new) return entry->second;
  const ir::Function& function = inquiry_.program.functions[at.machine];
  const ir::State* const state = at.state == 0 ? nullptr : &function.states[at.state - 1];
  ir::for_each_statement(state != nullptr ? state->body : function.body,
                         [&](const ir::Statement& each) {
                           using Kind = ir::Statement::Kind;
                           entry->second |= each.kind == Kind::loop || each.kind == Kind::count ||
                                            (each.kind == Kind::jump && state != nullptr &&
                                             function.states[each.index].cycle == state->cycle);
                         });
  return entry->second;
}

}  // namespace lockstep::exploration
