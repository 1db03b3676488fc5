// What obligations say, and what would prove them.
#pragma once

#include "prove/executor.h"
#include "prove/prove.h"
#include "prove/question.h"

namespace lockstep::proving {

std::string claim_of(const ir::Check& check);
std::string claim_of(const ir::Property& property, bool at_first);

// An obligation that the solver can break.
struct Doubt {
  const ir::Program& program;
  const Sources& sources;
  const Executor& executor;
  const Obligation& obligation;
  const Visits& visits;
};

std::string advice_for(const Doubt& doubt);
std::string advice_for_limit(const Traits& traits);
std::string advice_for_size(const ir::Function& function);

}  // namespace lockstep::proving
