#pragma once

#include "sema/analyser.h"

namespace lockstep::sema {

// Judges a `migrate` rule, once the effects of every routine are known.
void check_rule(Analyser& analyser, const Routine& rule);

}  // namespace lockstep::sema
