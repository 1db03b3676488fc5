#include "prove/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace lockstep::proving {
namespace {

using CheckKind = ir::Check::Kind;

constexpr size_t most_names = 3;

// The origins of the variables in the terms, each once.
std::vector<Origin> origins_in(const Executor& executor, const Value& roots) {
  std::vector<Origin> found;
  std::set<std::tuple<Origin::Kind, std::string, Span>> seen;
  for (const Term term : executor.cone(roots)) {
    const auto origin = executor.origins.find(term);
    if (origin == executor.origins.end()) continue;
    const Origin& each = origin->second;
    if (seen.emplace(each.kind, each.name, each.span).second) found.push_back(each);
  }
  return found;
}

std::string names_of(const std::vector<Origin>& origins, Origin::Kind kind) {
  std::vector<std::string> names;
  for (const Origin& origin : origins) {
    if (origin.kind == kind && names.size() < most_names) names.push_back("`" + origin.name + "`");
  }
  return joined(names, " or ");
}

// For the last place at which the prover lost track of something that the check reads.
std::optional<std::string> advice_for_gap(const Doubt& doubt, const std::vector<Origin>& origins) {
  const auto gap =
      std::ranges::find_if(std::ranges::reverse_view(origins),
                           [](const Origin& origin) { return origin.kind >= Origin::Kind::call; });
  if (gap == origins.rend()) return std::nullopt;
  if (gap->kind == Origin::Kind::call) {
    return fmt::format("give `{}` an `ensures` from which this follows", gap->name);
  }
  if (gap->kind == Origin::Kind::state) {
    return fmt::format("state `{}` is on a cycle: give it a `requires` from which this follows",
                       gap->name);
  }
  const uint32_t line = doubt.sources.position_of(gap->span).line;
  return gap->name == "while"
             ? fmt::format("give the loop on line {} an `invariant` from which this follows", line)
             : fmt::format(
                   "write the loop on line {} as a `while`, with an `invariant` from which this "
                   "follows",
                   line);
}

std::string advice_for_inputs(const Doubt& doubt, const std::vector<Origin>& origins,
                              bool is_claim) {
  const ir::Function& function = doubt.program.functions[doubt.obligation.function];
  const bool is_handler = function.kind == ir::Function::Kind::handler;
  std::vector<std::string> ways;
  if (const std::string names = names_of(origins, Origin::Kind::parameter); !names.empty()) {
    ways.push_back(fmt::format("add a `{}` on {}", is_handler ? "require" : "requires", names));
    const auto number = std::ranges::find_if(origins, &Origin::is_integer);
    if (number != origins.end()) {
      ways.push_back(fmt::format("give `{}` a narrower range type", number->name));
    }
  }
  if (const std::string names = names_of(origins, Origin::Kind::slot); !names.empty()) {
    ways.push_back(fmt::format("state an `invariant` or an `always` property on {}", names));
  }
  if (const std::string names = names_of(origins, Origin::Kind::answer); !names.empty()) {
    const auto is_boundary = [&](const ir::Outside& outside) {
      return outside.kind == ir::Outside::Kind::boundary &&
             names.starts_with("`" + outside.name + "`");
    };
    ways.push_back(fmt::format(std::ranges::any_of(doubt.program.outsides, is_boundary)
                                   ? fmt::runtime("give {} an `ensures` that rules it out")
                                   : fmt::runtime("test the answer of {} first"),
                               names));
  }
  if (is_claim || ways.empty()) ways.insert(ways.begin(), "correct the code");
  return joined(ways, ", or ");
}

}  // namespace

// A check's words say how it fails.
std::string claim_of(const ir::Check& check) {
  struct Turn {
    CheckKind kind;
    std::string_view failure;
    std::string_view claim;
  };
  static constexpr Turn turns[] = {
      {CheckKind::invariant, " would be violated", " holds"},
      {CheckKind::overflow, " does not fit in ", " fits in "},
      {CheckKind::range, " does not fit in ", " fits in "},
      {CheckKind::range, " shifts by less than 0 or more than 63", " shifts by 0 to 63"},
      {CheckKind::division, " is a division by zero", " does not divide by zero"},
      {CheckKind::division, " is not a whole number", " is a whole number"},
      {CheckKind::bounds, " is out of bounds", " is in bounds"},
      {CheckKind::absent, "` is absent", "` is present"},
      {CheckKind::absent, "` holds no `", "` holds a `"},
      {CheckKind::precondition, ", which does not hold", ""},
      {CheckKind::postcondition, ", which does not hold", ""},
      {CheckKind::assertion, ", which does not hold", ""},
      {CheckKind::assertion, " does not hold", " holds"},
      {CheckKind::ranking, ", which is negative or has not fallen", ""},
      {CheckKind::monotonic, "this write goes back, against ", "this write keeps "}};
  for (const auto& [kind, failure, claim] : turns) {
    const size_t at = kind == check.kind ? check.words.rfind(failure) : std::string::npos;
    if (at != std::string::npos) return std::string(check.words).replace(at, failure.size(), claim);
  }
  return "it never happens that " + check.words;
}

std::string claim_of(const ir::Property& property, bool at_first) {
  return fmt::format("property `{}` {}", property.name,
                     at_first ? "holds on the empty store" : "is kept");
}

std::string advice_for(const Doubt& doubt) {
  const ir::Function& function = doubt.program.functions[doubt.obligation.function];
  if (function.kind == ir::Function::Kind::predicate) {
    return "make it true when nothing is stored yet";
  }
  std::vector<Origin> origins = origins_in(doubt.executor, doubt.visits.conditions);
  if (origins.empty()) origins = origins_in(doubt.executor, {doubt.visits.failing});
  if (doubt.obligation.property) {
    return fmt::format(
        "have `{}` `require` what keeps it, or rule out the stores from which it breaks "
        "with an `invariant` or another `always` property",
        function.name);
  }
  const CheckKind kind = doubt.program.checks[*doubt.obligation.check].kind;
  if (kind == CheckKind::invariant) return "`require` it of the new value before the write";
  if (kind == CheckKind::monotonic) {
    return "`require` that the new value is no lower, or use `compensate`";
  }
  if (kind == CheckKind::ranking) {
    return "give `decreases` a number that falls on every way round, and keep it at or above 0 "
           "with "
           "a `requires` or an `invariant`";
  }
  const bool is_claim = kind == CheckKind::postcondition || kind == CheckKind::assertion;
  return advice_for_gap(doubt, origins).value_or(advice_for_inputs(doubt, origins, is_claim));
}

std::string advice_for_limit(const Traits& traits) {
  if (traits.nonlinear) {
    return "it is non-linear and past the solver's limit: give the factors and divisors narrow "
           "range types, or bound the result with a `requires`";
  }
  return "it is past the solver's limit: move part of the code into a `fn` with an `ensures`";
}

std::string advice_for_size(const ir::Function& function) {
  return fmt::format(
      "`{}` is too large to prove: move parts of it into functions with an `ensures`",
      function.name);
}

}  // namespace lockstep::proving
