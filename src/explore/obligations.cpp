#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "explore/checks.h"
#include "program/codec.h"

namespace lockstep::exploration {
namespace {

using Result = ObligationResult::Result;

const char* const section = "Proofs";

// Calls a handler as the solver suggests. A store that the solver made up may be one that no calls
// lead to, which is enough for a warning but not for a violation.
void confirm(Inquiry& inquiry, const Candidate& candidate, ir::CheckId check) {
  if (inquiry.is_bug(candidate.function, check)) return;
  MemoryStore store;
  store.entries = {candidate.store.begin(), candidate.store.end()};
  std::map<ir::OutsideId, size_t> used;
  const auto ask = [&](ir::OutsideId outside, std::string_view) {
    return next_answer(candidate, outside, used);
  };
  const Returned returned = Invoker(inquiry.program, inquiry.target.entries)
                                .invoke({.function = candidate.function,
                                         .arguments = candidate.arguments,
                                         .store = &store,
                                         .ask = ask});
  if (returned.status != LOCKSTEP_FAILED || returned.check != check) return;
  std::vector<std::string> held;
  for (const bool lifecycles : {true, false}) {
    for (const Value& entry : inquiry.store_value(store, lifecycles).items) {
      held.push_back(fmt::format("{} = {}", entry.name, to_text(entry)));
    }
  }
  inquiry.refuted[check].try_emplace(candidate.function,
                                     inquiry.call_text(candidate.function, candidate.arguments) +
                                         (held.empty() ? "" : " where " + joined(held)));
}

// The values that a real run has broken it with.
std::optional<std::string> refutation_of(Inquiry& inquiry, const Obligation& obligation) {
  if (obligation.property) {
    const auto found =
        inquiry.refuted_properties.find(inquiry.program.properties[*obligation.property].name);
    if (found == inquiry.refuted_properties.end()) return std::nullopt;
    const auto& [handler, reason] = found->second;
    return handler.empty() || handler == inquiry.name_of(obligation.function)
               ? std::optional(reason)
               : std::nullopt;
  }
  const bool in_handler =
      inquiry.program.functions[obligation.function].kind == ir::Function::Kind::handler;
  const auto& runs = inquiry.refuted[*obligation.check];
  if (in_handler && obligation.candidate && !runs.contains(obligation.function)) {
    confirm(inquiry, *obligation.candidate, *obligation.check);
  }
  const auto run = in_handler || runs.contains(obligation.function) ? runs.find(obligation.function)
                                                                    : runs.begin();
  return run == runs.end() ? std::nullopt : std::optional(run->second);
}

// The search leaves out what only a proved check reads, so such a check must never fail in it.
void cross_check(const Inquiry& inquiry) {
  for (const ir::CheckId check : inquiry.proved) {
    const auto runs = inquiry.refuted.find(check);
    if (runs == inquiry.refuted.end()) continue;
    for (const auto& [function, call] : runs->second) {
      if (!inquiry.program.functions[function].ships) continue;
      throw Error(fmt::format("{} fails a check that was proved, at {}, which is Lockstep's fault",
                              call,
                              inquiry.target.sources.place_of(inquiry.program.checks[check].span)));
    }
  }
}

void remark_on(Inquiry& inquiry, const Obligation& obligation, const ObligationResult& result) {
  const std::string what =
      fmt::format("{}, in `{}` at {}", result.words, result.function, result.place);
  if (result.result == Result::checked) {
    inquiry.ledger.warn(section, "not proved, only checked within bounds and at run time: " + what,
                        {result.note});
  } else if (inquiry.is_bug(obligation.function, *obligation.check)) {
    inquiry.ledger.say(section, {Remark::Mark::fails, "refuted: " + what, {result.note}});
  } else {
    inquiry.ledger.warn(section, "refuted, so the call can be refused: " + what,
                        {"for example by " + result.note, obligation.advice});
  }
}

void remark_on(Inquiry& inquiry, const ir::Property& property,
               const std::vector<const Obligation*>& open) {
  if (inquiry.refuted_properties.contains(property.name)) return;
  std::vector<std::string> names;
  names.reserve(open.size());
  for (const Obligation* obligation : open) names.push_back(inquiry.name_of(obligation->function));
  inquiry.ledger.warn(
      section,
      fmt::format("not proved, only checked within bounds: property `{}` is kept by {}",
                  property.name, quoted_list(names)),
      {open.front()->advice});
}

}  // namespace

void report_obligations(Inquiry& inquiry) {
  const Proofs& proofs = inquiry.target.proofs;
  ProgramReport& report = *inquiry.ledger.outcome.program;
  cross_check(inquiry);
  report.proof_trouble = proofs.trouble;
  report.proofs_reused = proofs.reused;
  report.proof_seconds = proofs.seconds;
  const size_t proved =
      std::ranges::count(proofs.obligations, Obligation::Result::proved, &Obligation::result);
  if (proved != 0) {
    inquiry.ledger.say(section, {Remark::Mark::holds,
                                 fmt::format("{} of {} proved for all values", grouped(proved),
                                             counted(proofs.obligations.size(), "obligation"))});
  }
  if (!proofs.trouble.empty()) inquiry.ledger.warn(section, proofs.trouble);
  for (const ir::CheckId check : proofs.contradictions) {
    const Span span = inquiry.program.checks[check].span;
    inquiry.ledger.fails({section, "contracts", "built_in"},
                         {.reason = fmt::format("nothing can meet the contract at {}, so whatever "
                                                "rests on it is vacuous",
                                                inquiry.target.sources.place_of(span)),
                          .vacuous = true});
  }
  std::map<uint32_t, std::vector<const Obligation*>> open_properties;
  for (const Obligation& obligation : proofs.obligations) {
    ObligationResult result = {inquiry.target.sources.place_of(obligation.span),
                               inquiry.name_of(obligation.function), obligation.words,
                               Result::proved};
    if (obligation.result != Obligation::Result::proved) {
      const std::optional<std::string> values = refutation_of(inquiry, obligation);
      result.result = values ? Result::refuted : Result::checked;
      result.note = values.value_or(obligation.advice);
      if (obligation.property && proofs.trouble.empty()) {
        open_properties[*obligation.property].push_back(&obligation);
      } else if (obligation.check && (values || proofs.trouble.empty())) {
        remark_on(inquiry, obligation, result);
      }
    }
    report.obligations.push_back(std::move(result));
  }
  for (const auto& [property, open] : open_properties) {
    remark_on(inquiry, inquiry.program.properties[property], open);
  }
}

}  // namespace lockstep::exploration
