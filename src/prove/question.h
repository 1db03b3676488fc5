// Formulas as SMT-LIB. The text depends on nothing but the formula's structure, and holds none of
// the program's names or texts.
#pragma once

#include "prove/terms.h"

namespace lockstep::proving {

enum class Theory : uint8_t {
  linear,       // As `integers`, and products of variables are unknown too.
  integers,     // Bit operations are known only by a few bounds.
  bit_vectors,  // Each term is so wide that nothing wraps.
};

struct Traits {
  bool nonlinear = false;
  bool has_bit_operations = false;
  bool suits_bit_vectors = true;
};

Traits traits_of(const Terms& terms, const Value& cone);

// Declares and asserts `goal`. The constants w0, w1... equal the terms that are watched. `cone` is
// that of them all.
std::string question_text(const Terms& terms, const Value& cone, Term goal, const Value& watched,
                          Theory theory);

// The reply to a `get-value` of `count` such constants. Nothing if it is anything else.
std::optional<std::vector<Integer>> parse_values(std::string_view reply, size_t count);

}  // namespace lockstep::proving
