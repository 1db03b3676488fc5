#pragma once

#include <string>
#include <string_view>

namespace lockstep {

// Whether pure code may use a symbol that the judged objects do not define. `user` is the symbol of
// the function that does.
bool is_harmless_import(std::string_view name, std::string_view user);

// Whether it is one of those that the C runtime's start-up code in every shared object refers to.
bool is_startup_import(std::string_view name);

// What to say of a hosted core that reaches an import which nothing controls.
std::string refusal_of(std::string_view name);

}  // namespace lockstep
