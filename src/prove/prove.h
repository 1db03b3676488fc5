#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ir/program.h"

namespace lockstep {

// Values for which the solver says that an obligation fails. Only a run can confirm them.
struct Candidate {
  ir::FunctionId function = {};              // To be called from outside...
  std::string arguments;                     // ...with these, encoded...
  std::map<std::string, std::string> store;  // ...on this store...
  // ...and with these answers to each outside call, in order.
  std::map<ir::OutsideId, std::vector<std::string>> answers;
  std::string property_arguments;  // Those for which a property then fails.
};

struct Obligation {
  enum class Result : uint8_t { proved, doubted, undecided };

  ir::FunctionId function = {};      // Whose code owes it.
  std::optional<ir::CheckId> check;  // That never fails there...
  std::optional<uint32_t> property;  // ...or the `always` or `every step` property that is kept.
  Span span;
  std::string words;  // Such as "`left - 1` fits in a `u8`".
  Result result = Result::undecided;
  // It is proved only for stores on which the proved `always` properties hold.
  bool rests_on_properties = false;
  std::optional<Candidate> candidate;  // When doubted.
  std::string advice;                  // Unless proved: what would prove it.
};

struct Proofs {
  std::vector<Obligation> obligations;  // In the order of the source.
  // Functions whose `requires` nothing can meet, and boundaries' `ensures` that no answer can.
  std::vector<ir::CheckId> contradictions;
  std::string trouble;  // Why the solver could not be used, if it could not.
  size_t reused = 0;    // Obligations that were answered from the cache.
  double seconds = 0;
};

// The solver's earlier answers, by a key that covers the whole question. Both may be null.
struct ProofCache {
  std::function<std::optional<std::string>(const std::string& key)> find;
  std::function<void(const std::string& key, const std::string& answer)> store;
};

// Starts z3 only if some obligation needs it.
Proofs prove(const ir::Program& program, const Sources& sources, const ProofCache& cache);

}  // namespace lockstep
