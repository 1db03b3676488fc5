#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "explore/checks.h"
#include "explore/lifecycle_check.h"
#include "explore/spending.h"

namespace lockstep::exploration {
namespace {

// With default bounds, a search of more states than this is done with one id instead...
constexpr uint64_t most_states_for_two_ids = 3'000'000;
// ...and one that only widens the bounds is given up past this many.
constexpr uint64_t most_states_for_widening = 400'000;
constexpr ir::Integer far_reach = 100'000;

const char* const handlers_section = "Handlers";

bool has_liveness(const std::vector<Trial>& trials) {
  return std::ranges::any_of(trials, [](const Trial& trial) {
    return trial.needs_whole_space && trial.claim.kind != "can_reach";
  });
}

class CellChecks {
 public:
  CellChecks(Inquiry& inquiry, const std::vector<Expectation>& expectations)
      : inquiry_(inquiry),
        program_(inquiry.program),
        ledger_(inquiry.ledger),
        expectations_(expectations),
        groups_(property_trials(inquiry)),
        trials_(groups_.extract(std::vector<uint32_t>()).mapped()),
        property_count_(trials_.size()) {}

  void run() {
    std::deque<LifecycleCheck> lifecycles;
    std::vector<std::optional<size_t>> deadlocks;
    for (const ir::LifecycleId id : program_.lifecycles.ids()) {
      if (program_.cells[program_.lifecycles[id].cell].outside) continue;
      lifecycles.emplace_back(inquiry_, id).check_graph();
      const std::optional<Trial> trial = lifecycles.back().deadlock_trial();
      deadlocks.push_back(trial ? std::optional(trials_.size()) : std::nullopt);
      if (trial) trials_.push_back(*trial);
    }
    if (std::ranges::any_of(program_.functions, is_callable) || !trials_.empty() ||
        !groups_.empty()) {
      search_within_bounds();
      for (LifecycleCheck& lifecycle : lifecycles) lifecycle.observe(*search_);
      note_refusals(*search_);
      describe_bounds();
      try_the_solvers_values();
    }
    for (size_t index = 0; index < lifecycles.size(); ++index) {
      lifecycles[index].check_code(search_.get(), main_, deadlocks[index], expectations_);
    }
    if (!search_) return;
    ledger_.count(main_.largest);
    check_handlers();
    for (size_t index = 0; index < property_count_; ++index) {
      record(inquiry_, *search_, trials_[index], main_, index);
    }
    for (const auto& [assumptions, trials] : groups_) check_under(assumptions, trials);
  }

 private:
  // Makes the search the main one, unless it passes `cap`.
  bool attempt(const Bounds& bounds, std::optional<uint64_t> cap) {
    auto search = std::make_unique<CellSearch>(inquiry_, bounds, Sampling());
    std::optional<Judgement> judgement =
        judge(*search, {.has_liveness = has_liveness(trials_)}, trials_, cap);
    if (!judgement || (search_ && !judgement->is_whole && !judgement->has_violation())) {
      return false;
    }
    search_ = std::move(search);
    main_ = std::move(*judgement);
    return true;
  }

  void search_within_bounds() {
    Bounds bounds = inquiry_.bounds;
    const bool may_narrow = bounds.ids > 1 && !inquiry_.is_set("ids");
    if (!attempt(bounds, may_narrow ? std::optional(most_states_for_two_ids) : std::nullopt)) {
      bounds.ids = 1;
      attempt(bounds, std::nullopt);
      ledger_.warn(handlers_section,
                   "two ids make too large a search, so calls that bring two "
                   "instances together were not explored; --set ids=2 insists");
    }
    const auto may_widen = [&] {
      return search_->was_cut && main_.is_whole && !main_.has_violation() && !inquiry_.walks;
    };
    if (may_widen() && reach_matters(inquiry_, bounds.reach, far_reach)) {
      Bounds wider = bounds;
      wider.reach = far_reach;
      if (attempt(wider, most_states_for_widening)) bounds = wider;
    }
    const bool needs_whole_space =
        std::ranges::any_of(expectations_,
                            [](const auto& each) { return each.monitor.must_calm; }) ||
        std::ranges::any_of(program_.properties, [](const ir::Property& property) {
          return property.kind >= ir::Property::Kind::sometimes &&
                 property.kind < ir::Property::Kind::monotonic;
        });
    if (may_widen() && needs_whole_space && !inquiry_.is_set("growth")) {
      bounds.growth *= 4;
      attempt(bounds, most_states_for_widening);
    }
  }

  // A value that the solver doubts a rule for may be one that no sample comes near.
  void try_the_solvers_values() {
    if (!main_.is_whole || main_.has_violation() || inquiry_.walks) return;
    CellSearch search(inquiry_, search_->bounds, search_->menu.sampling);
    size_t left = 4;
    for (const Obligation& obligation : inquiry_.target.proofs.obligations) {
      if (!obligation.candidate || left == 0) continue;
      const ir::FunctionId handler = obligation.candidate->function;
      const ir::Function& function = program_.functions[handler];
      if (function.kind != ir::Function::Kind::handler ||
          (obligation.check && !inquiry_.is_bug(handler, *obligation.check))) {
        continue;
      }
      left -= search.menu.add_numbers(handler, obligation.candidate->arguments) ? 1 : 0;
    }
    if (left == 4) return;
    search.refresh();
    if (search.repertoire->size == search_->repertoire->size) return;
    std::vector<Trial> safety;
    std::vector<size_t> places;
    for (size_t index = 0; index < property_count_; ++index) {
      if (trials_[index].claim.kind != "invariant" && trials_[index].claim.kind != "action") {
        continue;
      }
      safety.push_back(trials_[index]);
      places.push_back(index);
    }
    std::optional<Judgement> judgement = judge(search, {}, safety, most_states_for_widening);
    if (!judgement) return;
    main_.bugs = std::move(judgement->bugs);
    note_refusals(search);
    for (size_t at = 0; at < safety.size(); ++at) {
      if (judgement->results[at].standing != Standing::violated) continue;
      main_.results[places[at]] = std::move(judgement->results[at]);
    }
  }

  void note_refusals(const CellSearch& search) {
    for (const auto& [failure, arguments] : search.cache.refusals) {
      inquiry_.refuted[failure.first].try_emplace(failure.second,
                                                  inquiry_.call_text(failure.second, arguments));
    }
  }

  void settle(const Claim& claim) {
    if (const auto bug = main_.bugs.find(claim.name); bug != main_.bugs.end()) {
      ledger_.fails(claim, bug->second);
    } else if (main_.is_whole) {
      ledger_.holds(claim);
    } else {
      ledger_.leaves_open(claim, main_.why_open);
    }
  }

  void check_handlers() {
    size_t count = 0;
    std::set<Span> unbounded;
    for (const ir::FunctionId id : program_.functions.ids()) {
      const ir::Function& function = program_.functions[id];
      if (function.caller == ir::Function::Caller::nobody || !function.ships) continue;
      ++count;
      if (const auto span = inquiry_.flow.functions[id].unbounded) unbounded.insert(*span);
    }
    settle({handlers_section, "termination", "built_in",
            unbounded.empty()
                ? fmt::format("{} on every input", counted(count, "handler ends", "handlers end"))
                : "every explored call ends"});
    for (const Span span : unbounded) {
      ledger_.warn(handlers_section,
                   fmt::format("termination is not proved for the loop or recursion at {}; state "
                               "what `decreases`",
                               inquiry_.target.sources.place_of(span)));
    }
    const bool has_contracts = std::ranges::any_of(program_.checks, [](const ir::Check& check) {
      return check.kind >= ir::Check::Kind::precondition && check.kind <= ir::Check::Kind::ranking;
    });
    if (has_contracts) {
      settle({handlers_section, "contracts", "built_in", "no explored call breaks a contract"});
    }
    if (is_controller(program_)) check_events();
    for (const ir::Property& property : program_.properties) {
      if (property.kind != ir::Property::Kind::monotonic) continue;
      settle({"Properties", property.name, "monotonic", "never goes back without a compensation"});
    }
  }

  void check_events() {
    settle({handlers_section, "events_answered", "built_in",
            "every outcome and deadline is handled, refused, or ignored with a record"});
    for (const auto& [failure, arguments] : search_->cache.refusals) {
      const ir::Check& check = program_.checks[failure.first];
      if (program_.functions[failure.second].caller != ir::Function::Caller::host ||
          !is_catchable(check.kind)) {
        continue;
      }
      ledger_.warn(handlers_section,
                   fmt::format("the event {} can be refused as {}, at {}, and nobody hears of it; "
                               "handle it, or say `ignore \"why\"`",
                               inquiry_.call_text(failure.second, arguments), check.name,
                               inquiry_.target.sources.place_of(check.span)));
    }
  }

  void check_under(const std::vector<uint32_t>& assumptions, const std::vector<Trial>& trials) {
    const Scenario scenario = {
        .assumptions = assumptions, .excuses_all = true, .has_liveness = has_liveness(trials)};
    CellGame& game = search_->set_up(scenario);
    const std::vector<uint32_t> start(game.words());
    const bool is_possible =
        game.meets_assumptions(start) && game.any_play(start, [](const Play&) { return true; });
    Judgement judgement = is_possible ? *judge(*search_, scenario, trials) : Judgement();
    for (size_t index = 0; index < trials.size(); ++index) {
      if (is_possible) {
        record(inquiry_, *search_, trials[index], judgement, index);
      } else {
        ledger_.fails(
            trials[index].claim,
            {.reason = "no run that does anything satisfies its assumptions, so it is vacuous",
             .vacuous = true});
      }
    }
  }

  void describe_bounds() {
    ProgramReport& report = *ledger_.outcome.program;
    const Bounds& bounds = search_->bounds;
    report.bounds.push_back(
        inquiry_.flow.ids_are_isolated && bounds.ids == 1
            ? "1 id, which stands for any number, since no call reaches a second"
            : counted(bounds.ids, "id"));
    std::vector<std::string> growing;
    std::vector<std::string> left_out;
    bool mints = false;
    for (const ir::SlotId id : program_.slots.ids()) {
      const SlotFlow& flow = inquiry_.flow.slots[id];
      if (!flow.matters) {
        left_out.push_back(program_.slots[id].name);
      } else if (mints_ids(inquiry_, id)) {
        mints = true;
      } else if (flow.grows) {
        growing.push_back(program_.slots[id].name);
      }
    }
    if (mints) {
      report.bounds.back() += fmt::format(", and up to {} that the program makes", bounds.ids);
    }
    if (search_->was_cut) {
      report.bounds.push_back(
          fmt::format("a growth budget of {}, which was spent: {} could grow further",
                      counted(bounds.growth, "call"),
                      growing.empty() ? "pending commands" : quoted_list(growing)));
    }
    if (is_controller(program_)) {
      report.bounds.push_back(
          fmt::format("outcomes and deadlines in any order, with up to {}, {} and {}",
                      counted(bounds.drops, "lost outcome"), counted(bounds.dups, "duplicate"),
                      counted(bounds.crashes, "crash", "crashes")));
    }
    for (const ir::FunctionId id : program_.functions.ids()) {
      if (is_callable(program_.functions[id])) search_->menu.describe(id, report);
    }
    search_->menu.describe_outside(report);
    if (!left_out.empty()) {
      report.bounds.push_back("left out, since nothing depends on it: " + quoted_list(left_out));
    }
  }

  Inquiry& inquiry_;
  const ir::Program& program_;
  Ledger& ledger_;
  const std::vector<Expectation>& expectations_;
  std::map<std::vector<uint32_t>, std::vector<Trial>> groups_;  // Those that name assumptions.
  std::vector<Trial> trials_;  // Of the main search: the properties, and then the deadlocks.
  size_t property_count_;
  std::unique_ptr<CellSearch> search_;
  Judgement main_;
};

}  // namespace

void check_cells(Inquiry& inquiry, const std::vector<Expectation>& expectations) {
  CellChecks(inquiry, expectations).run();
}

}  // namespace lockstep::exploration
