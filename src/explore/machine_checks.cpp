#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "explore/checks.h"
#include "explore/machine_game.h"
#include "explore/machine_story.h"
#include "ir/walk.h"

namespace lockstep::exploration {
namespace {

// A second search lets cycles turn this often, which takes a byte through all its values...
constexpr uint32_t wide_growth = 300;
// ...unless that makes more states than this.
constexpr uint64_t most_stops_for_widening = 30'000;
constexpr size_t most_steps_to_confirm = 10'000;

class MachineCheck {
 public:
  MachineCheck(Inquiry& inquiry, ir::FunctionId id)
      : inquiry_(inquiry),
        ledger_(inquiry.ledger),
        id_(id),
        function_(inquiry.program.functions[id]),
        section_(function_.states.empty() ? "Functions"
                                          : fmt::format("Machine `{}`: {}", function_.name,
                                                        counted(function_.states.size(), "state"))),
        growth_(inquiry.bounds.growth) {
    for (const Obligation& obligation : inquiry.target.proofs.obligations) {
      if (obligation.function == id) obligations_.push_back(&obligation);
    }
  }

  void run() {
    const bool is_explored =
        function_.kind == ir::Function::Kind::machine || has_contract(function_);
    std::optional<MachineStory> confirmed = confirm_candidates();
    if (!is_explored && !confirmed) return;
    menu_.emplace(inquiry_, Sampling{.ids = inquiry_.bounds.ids, .extremes = true});
    const bool finishes = !function_.states.empty() && ledger_.wants("can_finish");
    const Found found =
        search(finishes ? std::optional(LOCKSTEP_KIND_CAN_REACH) : std::nullopt, {});
    ledger_.count(found.outcome);
    menu_->describe(id_, *ledger_.outcome.program);
    menu_->describe_outside(*ledger_.outcome.program);
    const bool is_whole = found.outcome.verdict == Verdict::pass || found.goal != 0;
    if (found.outcome.verdict == Verdict::violation && found.goal == 0) confirmed = story_of(found);
    check_contracts(confirmed, is_whole, found.outcome.reason);
    if (confirmed || !game_->was_started) return;
    if (is_whole) describe_coverage();
    if (finishes) {
      settle(claim("can_finish", "can_reach", "it can complete from wherever it gets"), found,
             "can get where it never completes");
    }
    for (const ir::Property& property : inquiry_.program.properties) {
      if (property.kind == ir::Property::Kind::finishes && property.function == id_ &&
          ledger_.wants(property.name)) {
        check_finishes(property);
      }
    }
  }

 private:
  Claim claim(std::string name, std::string kind, const std::string& words) const {
    return {section_, std::move(name), std::move(kind), words};
  }

  Found search(std::optional<lockstep_property_kind> kind, const std::set<std::string>& fair) {
    const auto attempt = [&](uint32_t growth, std::optional<uint64_t> cap) {
      auto game = std::make_unique<MachineGame>(inquiry_, *menu_, id_, growth, fair);
      std::vector<Goal> goals = {soundness_goal()};
      if (kind) {
        goals.push_back({.kind = *kind,
                         .holds = [&](Words world, uint32_t) { return game->is_at_rest(world); }});
      }
      std::optional<Found> found = inquiry_.search(*game, goals, cap, true);
      if (found) game_ = std::move(game);
      if (found) growth_ = growth;
      return found;
    };
    Found found = *attempt(inquiry_.bounds.growth, std::nullopt);
    if (found.outcome.verdict != Verdict::pass || !game_->was_cut || inquiry_.is_set("growth") ||
        inquiry_.walks) {
      return found;
    }
    return attempt(wide_growth, most_stops_for_widening).value_or(std::move(found));
  }

  MachineStory story_of(const Found& found) const {
    size_t next = 0;
    const auto answers = [&](ir::OutsideId) -> std::optional<std::string> {
      while (next < found.plays.size()) {
        const std::vector<Question>& asked = found.plays[next++].ending->questions;
        if (!asked.empty()) return asked[0].answer;
      }
      return std::nullopt;
    };
    MachineStory story(inquiry_, id_, found.plays[0].ending->arguments, answers,
                       found.plays.size());
    CHECK(story.last.status == found.plays.back().ending->returned.status);
    story.trace.loop_start = found.outcome.trace.loop_start;
    story.trace.shortest = found.outcome.trace.shortest;
    return story;
  }

  // Runs the values that the solver doubts, and returns the first run that is a bug.
  std::optional<MachineStory> confirm_candidates() {
    std::optional<MachineStory> first;
    for (const Obligation* obligation : obligations_) {
      if (!obligation->candidate || obligation->candidate->function != id_) continue;
      const Candidate& candidate = *obligation->candidate;
      std::map<ir::OutsideId, size_t> used;
      const auto answers = [&](ir::OutsideId outside) {
        return next_answer(candidate, outside, used);
      };
      const MachineStory story(inquiry_, id_, candidate.arguments, answers, most_steps_to_confirm);
      if (story.last.status != LOCKSTEP_FAILED) continue;
      inquiry_.refuted[story.last.check].try_emplace(id_, story.call);
      if (!first && inquiry_.is_bug(id_, story.last.check)) first = story;
    }
    return first;
  }

  bool is_all_proved() const {
    return inquiry_.target.proofs.trouble.empty() &&
           std::ranges::all_of(obligations_, [](const Obligation* obligation) {
             return obligation->result == Obligation::Result::proved;
           });
  }

  void check_contracts(const std::optional<MachineStory>& broken, bool is_whole,
                       const std::string& why_open) {
    Claim contracts = claim("contracts", "built_in",
                            fmt::format("no {}run of `{}` breaks a contract, a range or a bound",
                                        is_all_proved() ? "" : "explored ", function_.name));
    if (broken) {
      inquiry_.refuted[broken->last.check][id_] = broken->call;
      contracts.name = inquiry_.property_of(broken->last.check);
      ledger_.fails(contracts, broken->objection(inquiry_));
      return;
    }
    if (!is_whole) {
      ledger_.leaves_open(contracts, why_open);
      return;
    }
    const std::string advice = "; add some under [verify.values]";
    if (!game_->was_started && (!is_all_proved() || !function_.states.empty())) {
      ledger_.fails(contracts,
                    {.reason = fmt::format("no explored values meet what `{}` requires, so the "
                                           "check is vacuous{}",
                                           function_.name, advice),
                     .vacuous = true});
      return;
    }
    for (const ir::OutsideId outside : game_->unanswered) {
      const std::string words = fmt::format("no explored answer meets what `{}` ensures",
                                            inquiry_.program.outsides[outside].name);
      if (!game_->answered.contains(outside)) {
        ledger_.leaves_open(contracts, words);
        return;
      }
      ledger_.warn(section_, "in some runs " + words + ", so they were not followed further");
    }
    ledger_.holds(contracts);
  }

  void describe_coverage() {
    std::vector<std::string> missed;
    for (uint32_t state = 0; state < function_.states.size(); ++state) {
      if (!game_->visited.contains({id_, state + 1})) {
        missed.push_back(function_.states[state].name);
      }
    }
    if (!missed.empty()) ledger_.warn(section_, "no explored run reaches " + quoted_list(missed));
    if (!game_->was_cut) return;
    ledger_.outcome.program->bounds.push_back(
        fmt::format("a growth budget of {} in the cycles of `{}`, which was spent",
                    counted(growth_, "step"), function_.name));
  }

  void settle(const Claim& claimed, const Found& found, const char* fault) {
    if (inquiry_.walks) {
      ledger_.skips(claimed);
      return;
    }
    if (found.outcome.verdict == Verdict::pass) {
      ledger_.holds(claimed);
      return;
    }
    if (found.outcome.verdict == Verdict::incomplete) {
      ledger_.leaves_open(claimed, found.outcome.reason);
      return;
    }
    const MachineStory story = story_of(found);
    ledger_.fails(claimed, {fmt::format("{} {}", story.call, fault),
                            {"counterexample: " + story.path_text()},
                            story.trace});
  }

  // Whether each cycle, of this machine and of those that it calls, has a ranking that is proved.
  bool is_ranked(ir::FunctionId id) const {
    const ir::Function& function = inquiry_.program.functions[id];
    std::set<uint32_t> ranked;
    for (const ir::State& state : function.states) {
      if (!state.ranking.empty()) ranked.insert(state.cycle);
    }
    bool holds = !inquiry_.flow.functions[id].unbounded;
    const auto visit = [&](const ir::State* state, const ir::Block& body) {
      ir::for_each_statement(body, [&](const ir::Statement& each) {
        const ir::FunctionId callee{each.index};
        if (each.kind == ir::Statement::Kind::jump && state != nullptr) {
          holds &=
              function.states[each.index].cycle != state->cycle || ranked.contains(state->cycle);
        } else if (each.kind == ir::Statement::Kind::call &&
                   !inquiry_.program.functions[callee].states.empty()) {
          holds = holds && is_ranked(callee);
        }
      });
    };
    visit(nullptr, function.body);
    for (const ir::State& state : function.states) visit(&state, state.body);
    return holds && inquiry_.target.proofs.trouble.empty() &&
           std::ranges::none_of(inquiry_.target.proofs.obligations, [&](const Obligation& each) {
             return each.function == id && each.result != Obligation::Result::proved;
           });
  }

  void check_finishes(const ir::Property& property) {
    if (is_ranked(id_)) {
      ledger_.holds(claim(property.name, "eventually", "every run completes, as is proved"));
      return;
    }
    std::set<std::string> fair;
    for (const uint32_t index : property.assumptions) {
      const auto& names = inquiry_.program.assumptions[index].fair_outsides;
      fair.insert(names.begin(), names.end());
    }
    const Claim claimed =
        claim(property.name, "eventually", "every fair run completes" + inquiry_.under(property));
    const Found found = search(LOCKSTEP_KIND_ALWAYS_EVENTUALLY, fair);
    if (found.outcome.verdict == Verdict::pass && !inquiry_.walks &&
        (game_->was_cut || !game_->unanswered.empty())) {
      ledger_.leaves_open(claimed,
                          "some runs were not followed to their end; say what "
                          "`decreases` in each cycle");
      return;
    }
    settle(claimed, found, "can go round for ever");
  }

  Inquiry& inquiry_;
  Ledger& ledger_;
  ir::FunctionId id_;
  const ir::Function& function_;
  std::string section_;
  uint32_t growth_;
  std::vector<const Obligation*> obligations_;
  std::optional<Menu> menu_;
  std::unique_ptr<MachineGame> game_;
};

}  // namespace

void check_machines(Inquiry& inquiry) {
  for (const ir::FunctionId id : inquiry.program.functions.ids()) {
    const ir::Function& function = inquiry.program.functions[id];
    if (function.kind <= ir::Function::Kind::machine) MachineCheck(inquiry, id).run();
  }
}

}  // namespace lockstep::exploration
