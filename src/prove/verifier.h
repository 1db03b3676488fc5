#pragma once

#include <memory>

#include "prove/executor.h"
#include "prove/solver.h"

namespace lockstep::proving {

using Properties = std::set<uint32_t>;

// Settles what one function owes. For a property's own predicate, that is to hold on the empty
// store.
class Verifier {
 public:
  // `uses` has the slots of each `always` and `every step` property.
  Verifier(const Survey& survey, const Sources& sources, const std::map<uint32_t, SlotUse>& uses,
           ir::FunctionId function, Solver solver);

  // The `always` properties that it is not shown to keep, given `kept`.
  Properties doubts(const Properties& kept);

  // Given the `always` properties that are proved.
  Proofs finish(const Properties& proved);

  // Its obligations for checks that belong to a function that it calls. Such a check may fail
  // harmlessly there, and still be a bug here.
  std::vector<Obligation> borrowed;

 private:
  struct Encoding {
    Encoding(const Survey& survey, std::optional<int> turns) : executor(survey, turns) {}

    Executor executor;
    bool is_exact = false;  // Each run that it allows is real.
    std::map<uint32_t, const Breach*> breaches;
    std::map<uint32_t, const Term*> hypotheses;
    std::map<const Term*, Term> invariants;  // By the facts that they go with.
  };

  // Null if it is too large.
  Encoding* encoding(std::optional<int> turns = {});
  std::unique_ptr<Encoding> encode(std::optional<int> turns);
  static bool covers(const Encoding* encoding, const Obligation& obligation);
  Term with_invariants(Encoding& encoding, const Term* facts, Term known);
  // That the obligation fails, along with what is known.
  Term goal_of(Encoding& encoding, const Obligation& obligation, Properties given,
               bool infers = true);
  // With all that is known, if a little is not enough.
  Answer decide(Obligation& obligation, const Properties& given);
  Obligation obligation_for(uint32_t property) const;
  Obligation obligation_for(ir::CheckId check) const;

  std::vector<Obligation> checks_to_settle(const std::set<ir::CheckId>& own);
  void settle_easily(std::span<Obligation> obligations, Proofs& proofs);
  void settle(Obligation& obligation, const Properties& proved);
  bool add_candidate(Encoding* encoding, Obligation& obligation, const Properties& proved);
  void find_contradictions(const std::set<ir::CheckId>& own, Proofs& proofs);
  void check_admitted(Executor& executor, Proofs& proofs);

  const Survey& survey_;
  const ir::Program& program_;
  const Sources& sources_;
  ir::FunctionId id_;
  const ir::Function& function_;
  Solver solver_;
  bool owes_checks_ = false;
  Properties goals_;      // Those that it must keep, and could break.
  Properties untouched_;  // Those that it keeps by writing nothing that they read.
  Properties relevant_;   // Those that could help.
  std::map<std::optional<int>, std::unique_ptr<Encoding>> encodings_;
};

}  // namespace lockstep::proving
