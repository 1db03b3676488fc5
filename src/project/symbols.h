#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>

namespace lockstep {

inline constexpr std::string_view model_prefix = "lockstep_model_";

// Global and weak ones only.
struct Symbols {
  std::set<std::string> defined;
  std::set<std::string> undefined;
};

// Adds the symbols of an object, or of each member of an archive. Throws an Error that names
// `label` for a file that is truncated, or is not for this machine.
void add_symbols(const std::filesystem::path& file, const std::string& label, Symbols& symbols);

}  // namespace lockstep
