#include "explore/ledger.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "search/verdict.h"

namespace lockstep::exploration {
namespace {

using Mark = Remark::Mark;

int gravity(Standing standing) {
  constexpr std::array order = {Standing::holds, Standing::skipped, Standing::undecided,
                                Standing::vacuous, Standing::violated};
  return std::ranges::find(order, standing) - order.begin();
}

}  // namespace

bool Ledger::wants(const std::string& name) const {
  return selection_.empty() || std::ranges::count(selection_, name) != 0;
}

void Ledger::say(const std::string& section, Remark remark) {
  std::vector<Chapter>& chapters = outcome.program->chapters;
  const auto [entry, is_new] = sections_.try_emplace(section, chapters.size());
  if (is_new) chapters.push_back({section});
  chapters[entry->second].remarks.push_back(std::move(remark));
}

void Ledger::record(const Claim& claim, Standing standing, Remark remark) {
  remark.words = fmt::format("{}: {}", claim.name, remark.words);
  say(claim.section, std::move(remark));
  const auto known = std::ranges::find(outcome.properties, claim.name, &PropertyResult::name);
  if (known == outcome.properties.end()) {
    outcome.properties.push_back({claim.name, claim.kind, standing});
  } else if (gravity(standing) > gravity(known->standing)) {
    known->standing = standing;
  }
}

void Ledger::holds(const Claim& claim) {
  if (outcome.mode == Mode::simulation) {
    record(claim, Standing::undecided, {Mark::undecided, "no violation found"});
  } else {
    record(claim, Standing::holds, {Mark::holds, claim.words});
  }
}

void Ledger::fails(const Claim& claim, Objection objection) {
  record(claim, objection.vacuous ? Standing::vacuous : Standing::violated,
         {Mark::fails, objection.reason, objection.details});
  // One that the code can be made to show is the more useful.
  if (!first_failure_ ||
      (first_failure_->second.trace.steps.empty() && !objection.trace.steps.empty())) {
    first_failure_ = {claim.name, std::move(objection)};
  }
}

void Ledger::leaves_open(const Claim& claim, const std::string& why) {
  record(claim, Standing::undecided, {Mark::undecided, "undecided: " + why});
  if (first_cut_.empty()) first_cut_ = fmt::format("`{}` is undecided: {}", claim.name, why);
}

void Ledger::skips(const Claim& claim) {
  record(claim, Standing::skipped, {Mark::undecided, "only `verify` can judge it"});
}

void Ledger::warn(const std::string& section, std::string words, std::vector<std::string> details) {
  outcome.warnings.push_back(words);
  say(section, {Mark::warning, std::move(words), std::move(details)});
}

void Ledger::count(const Outcome& search) {
  outcome.states += search.states;
  outcome.transitions += search.transitions;
  outcome.walks += search.walks;
  outcome.seed = search.seed;
  outcome.depth = std::max(outcome.depth, search.depth);
  outcome.workers = std::max(outcome.workers, search.workers);
}

Outcome Ledger::close(bool strict) {
  Evidence evidence = {.exhaustive = first_cut_.empty(), .cut = first_cut_, .strict = strict};
  if (first_failure_) {
    auto& [name, objection] = *first_failure_;
    evidence.failure = {{Rank::Stage::world}, name, objection.reason};
    outcome.trace = std::move(objection.trace);
  }
  for (const PropertyResult& property : outcome.properties) {
    outcome.options.properties.push_back(property.name);
  }
  decide(evidence, outcome);
  return std::move(outcome);
}

std::string quoted_list(const std::vector<std::string>& names) {
  constexpr size_t most = 12;
  if (names.size() <= most) return fmt::format("`{}`", joined(names, "`, `"));
  return fmt::format("`{}` and {} more", joined(std::span(names).first(most), "`, `"),
                     grouped(names.size() - most));
}

}  // namespace lockstep::exploration
