// A `migrate NAME` rule is a handler with a name that no source can write.
#pragma once

#include <string_view>

#include "ir/program.h"

namespace lockstep::ir {

inline constexpr std::string_view rule_prefix = "migrate ";

inline bool is_rule(const Function& function) { return function.name.starts_with(rule_prefix); }

}  // namespace lockstep::ir
