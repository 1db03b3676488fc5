#include "explore/explore.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "explore/cell_game.h"
#include "explore/checks.h"
#include "explore/heritage.h"
#include "search/verdict.h"

namespace lockstep {
namespace {

using namespace exploration;

void check_selection(const Target& target, const std::vector<Expectation>& expectations,
                     const std::vector<std::string>& selection) {
  std::vector<std::string> known = {"reachable",   "liveness",  "think_isolated",  "deadlock_free",
                                    "termination", "contracts", "events_answered", "can_finish"};
  if (target.earlier != nullptr) known.emplace_back("upgrade");
  for (const Expectation& expectation : expectations) known.push_back(expectation.name);
  for (const ir::Property& property : target.program.properties) known.push_back(property.name);
  for (const std::string& name : selection) {
    if (std::ranges::count(known, name) == 0) throw Error(unknown_name("property", name, known));
  }
}

void list_assumptions(Inquiry& inquiry) {
  const ir::Program& program = inquiry.program;
  std::vector<std::string>& all = inquiry.ledger.outcome.assumptions;
  const auto add = [&](std::string words) {
    if (std::ranges::count(all, words) == 0) all.push_back(std::move(words));
  };
  for (const ir::Program::Guess& guess : program.guesses) add(guess.words);
  for (const ir::Outside& outside : program.outsides) {
    for (const std::string& fact : outside.assumed) {
      add(fmt::format("`{}` ensures {}", outside.name, fact));
    }
  }
  for (const ir::Property& property : program.properties) {
    if (!inquiry.ledger.wants(property.name)) continue;
    if (property.kind >= ir::Property::Kind::eventually &&
        property.kind <= ir::Property::Kind::leads_to && is_controller(program)) {
      add("a fair run performs each command, delivers each outcome that is not lost, and fires "
          "each "
          "deadline that stays armed; faults stop once their budgets are spent");
    }
    for (const uint32_t index : property.assumptions) {
      add(std::string(inquiry.target.sources.text_of(program.assumptions[index].span)));
    }
  }
  if (!program.cells.empty() &&
      std::ranges::any_of(inquiry.ledger.outcome.properties, [](const PropertyResult& property) {
        return property.name == "eventually" || property.name.starts_with("after.");
      })) {
    add("for `eventually`, an instance that can be moved is moved at last");
  }
}

Outcome examine(const Target& target, const Request& request, std::optional<Walks> walks) {
  const std::vector<Expectation> expectations = resolve(target.brief, target.program);
  check_selection(target, expectations, request.options.properties);
  Inquiry inquiry(target, request, walks);
  std::optional<Heritage> heritage;
  if (target.earlier != nullptr) inquiry.heritage = &heritage.emplace(inquiry, *target.earlier);
  if (!heritage || heritage->is_whole) check_cells(inquiry, expectations);
  check_machines(inquiry);
  report_obligations(inquiry);
  list_assumptions(inquiry);
  Outcome outcome = inquiry.ledger.close(request.strict);
  outcome.search_seconds = inquiry.watch.seconds();
  return outcome;
}

}  // namespace

bool has_code_to_explore(const ir::Program& program) {
  return !program.properties.empty() ||
         std::ranges::any_of(program.functions, [](const ir::Function& function) {
           return function.kind <= ir::Function::Kind::handler;
         });
}

Outcome verify_program(const Target& target, const Request& request) {
  return examine(target, request, std::nullopt);
}

Outcome simulate_program(const Target& target, const Request& request, const Walks& walks) {
  return examine(target, request, walks);
}

Outcome replay_program(const Target& target, const SavedTrace& saved) {
  if (saved.model != target.program.name) {
    throw Error(fmt::format("the trace is of model `{}`, but this is `{}`", saved.model,
                            target.program.name));
  }
  Request request = {.options = saved.options};
  request.options.properties = {saved.violated};
  check_selection(target, resolve(target.brief, target.program), request.options.properties);
  Inquiry inquiry(target, request, std::nullopt);
  const std::vector<std::string> first =
      saved.steps.size() < 2 ? std::vector<std::string>() : texts_in(saved.steps[1].action, "kind");
  Replayed replayed = first == std::vector<std::string>{"enter"} ? replay_machine(inquiry, saved)
                      : first.empty() || first[0] == "edge"      ? Replayed()
                                                                 : replay_cells(inquiry, saved);
  // What is wrong with a graph, or with all the runs that go on from a trace, takes a search to
  // see.
  const auto property =
      std::ranges::find(target.program.properties, saved.violated, &ir::Property::name);
  const bool shows_itself =
      property != target.program.properties.end()
          ? !first.empty() && (property->kind <= ir::Property::Kind::when_idle ||
                               property->kind == ir::Property::Kind::monotonic)
          : saved.violated == "contracts" || saved.violated == "termination" ||
                saved.violated == "events_answered";
  if (replayed.violated.empty() && replayed.divergence.empty() && !shows_itself) {
    Outcome whole = verify_program(target, request);
    whole.mode = Mode::replay;
    return whole;
  }
  Outcome outcome = {.depth = replayed.trace.steps.size(),
                     .trace = std::move(replayed.trace),
                     .model = target.program.name,
                     .options = request.options,
                     .mode = Mode::replay,
                     .diverged = !replayed.divergence.empty(),
                     .program = ProgramReport()};
  Evidence evidence = {.exhaustive = !outcome.diverged, .cut = replayed.divergence};
  if (!replayed.violated.empty()) {
    evidence.failure = {{Rank::Stage::world}, replayed.violated, replayed.reason};
  }
  decide(evidence, outcome);
  return outcome;
}

}  // namespace lockstep
