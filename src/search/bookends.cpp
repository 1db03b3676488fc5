#include "search/bookends.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "world/describe.h"
#include "world/hosting.h"

namespace lockstep {
namespace {

// `*` stands for any text.
bool fits(std::string_view pattern, std::string_view text) {
  size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == text;
  if (!text.starts_with(pattern.substr(0, star))) return false;
  for (size_t used = star;;) {
    text.remove_prefix(used);
    pattern.remove_prefix(star + 1);
    star = pattern.find('*');
    if (star == std::string_view::npos) return text.ends_with(pattern);
    used = text.find(pattern.substr(0, star));
    if (used == std::string_view::npos) return false;
    used += star;
  }
}

Player play_prefix(Machine& machine, const std::vector<std::string>& lines) {
  Player player(machine);
  const auto any = [](const auto&) { return true; };
  player.play(any, any);
  for (size_t line = 0; line < lines.size() && !player.failure; ++line) {
    const World from = player.execution.world();
    const std::vector<Move> moves = machine.moves(from);
    std::vector<std::string> possible;
    possible.reserve(moves.size());
    for (const Move& move : moves) possible.push_back(move_words(machine.system, from, move));
    const auto found = std::ranges::find_if(
        possible, [&](const std::string& words) { return fits(lines[line], words); });
    if (found == possible.end()) {
      throw Error(fmt::format("move {} of the prefix, `{}`, is not possible; these are:\n  {}",
                              line + 1, printable(lines[line]), joined(possible, "\n  ")));
    }
    const Move& wanted = moves[found - possible.begin()];
    player.play(
        [&](ActionId id) {
          const Parts& parts = machine.system.parts;
          return machine.system.model.has_nodes()
                     ? id == wanted.action
                     : parts.actions[id].number == parts.actions[wanted.action].number;
        },
        [&](const Move& move) { return move.action == wanted.action && move.picks_as(wanted); });
  }
  return player;
}

// Whether no property could tell the two apart.
bool look_alike(const System& system, const Move& real, const Move& merged) {
  if (real.effects != merged.effects || rank_of(real.failure) != rank_of(merged.failure)) {
    return false;
  }
  for (uint32_t node = 0; node < system.model.nodes; ++node) {
    const auto state = [&](const Move& move) {
      return system.parts.local(node, move.to[local_field(node)]).state;
    };
    if (state(real) != state(merged)) return false;
  }
  return true;
}

// Returns how many of the moves go the same way.
size_t play_unmerged(System& system, const std::vector<Move>& moves) {
  Machine machine(system, false);
  World world;
  for (size_t index = 0; index < moves.size(); ++index) {
    const Move& merged = moves[index];
    std::vector<Move> options = index == 0 ? machine.starts() : std::vector<Move>();
    for (const Opening& opening : index == 0 ? std::vector<Opening>() : machine.openings(world)) {
      if (opening.offer.action == merged.action) options = machine.take(world, opening);
    }
    const auto real =
        std::ranges::find_if(options, [&](const Move& move) { return move.picks_as(merged); });
    if (real == options.end()) return index;
    // Two worlds that merge are no move, and so no matter for an action property.
    if (merged.failure && index != 0) machine.check_move(world, *real);
    if (!look_alike(system, *real, merged)) return index;
    world = real->to;
  }
  return moves.size();
}

}  // namespace

Bookends::Bookends(System& system, const Options& options, Evidence& evidence, Outcome& outcome)
    : system_(system) {
  Machine machine(system);
  starts = machine.starts();
  evidence.failure = starts.back().failure;
  if (evidence.failure) evidence.execution.moves = {starts.back()};
  if (evidence.failure || options.prefix.empty()) return;
  Player player = play_prefix(machine, options.prefix);
  if (player.failure) {
    evidence.failure = std::move(player.failure);
    evidence.execution = std::move(player.execution);
    return;
  }
  prefix_ = std::move(player.execution.moves);
  system.origin = prefix_.back().to;
  starts = machine.starts();
  outcome.notes.push_back(fmt::format("only what follows the prefix of {} was searched",
                                      counted(options.prefix.size(), "move")));
}

void Bookends::close(Limits& limits, Evidence& evidence) {
  system_.origin.reset();
  Execution& execution = evidence.execution;
  if (!prefix_.empty() && !execution.moves.empty()) {
    execution.moves.front() = prefix_.back();
    execution.moves.insert(execution.moves.begin(), prefix_.begin(), prefix_.end() - 1);
    if (execution.loop_start) *execution.loop_start += prefix_.size() - 1;
  }
  confirm_on_real_heaps(system_, evidence);
  if (!system_.hosting || !evidence.exhaustive || !execution.moves.empty()) return;
  std::optional<Failure> unsound;
  try {
    unsound = system_.hosting->test_merges([&] { limits.check(); });
  } catch (const Exhausted& limit) {
    evidence.cut = fmt::format("{}, while testing merges", limit.what());
  }
  if (unsound) evidence.failure = unsound;
  if (unsound || !evidence.cut.empty()) {
    std::ranges::replace(evidence.standings, Standing::holds, Standing::undecided);
    std::ranges::replace(evidence.standings, Standing::vacuous, Standing::undecided);
  }
}

void confirm_on_real_heaps(System& system, Evidence& evidence) {
  std::vector<Move>& moves = evidence.execution.moves;
  if (!system.hosting || !evidence.failure) return;
  const size_t alike = play_unmerged(system, moves);
  if (alike == moves.size()) return;
  moves.resize(alike + 1);
  evidence.execution.loop_start.reset();
  evidence.failure = Hosting::unsound(
      system.model, "the last step of the trace goes another way when no memories are merged");
  std::ranges::fill(evidence.standings, Standing::undecided);
}

}  // namespace lockstep
