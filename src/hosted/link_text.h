#pragma once

#include <set>
#include <string>
#include <string_view>

// What the link of a hosted model needs, beside its objects.
namespace lockstep::hosted {

inline constexpr const char* hosting_symbol = "lockstep_hosted";

// Whether `string-inst.o` of libstdc++.a defines it. That code allocates, so it must be linked in.
bool is_string_code(std::string_view name);

// Assembly that defines the HostedLayout, and each of the imports that may not be left to the
// loader: as a jump to its stand-in, or else as an address that faults.
std::string stub_text(const std::set<std::string>& imports);

// A linker script that keeps constructors from the loader, since each node runs them as it starts.
std::string_view script_text();

// Changes with whatever decides those two texts.
std::string link_version();

// Names the imports that are refused, if there are any.
std::string refusal_note(const std::set<std::string>& imports);

}  // namespace lockstep::hosted
