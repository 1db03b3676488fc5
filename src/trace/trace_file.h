#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "search/outcome.h"

namespace lockstep {

inline constexpr int trace_format_version = 1;

// What a replay needs of a saved trace. Actions name messages and records by their content.
struct SavedTrace {
  struct Step {
    Value action;
    std::string words;
  };

  std::string model;
  std::string bug;
  std::string violated;
  bool sanitized = false;
  Options options;
  std::vector<Step> steps;
  std::optional<size_t> loop_start;
};

std::string trace_file_text(const Outcome& outcome);

// The same trace in the Informal Trace Format of Apalache and Quint.
std::string itf_text(const Outcome& outcome);

// Throws an Error that says what is wrong with the file.
SavedTrace read_trace(const std::filesystem::path& file);

}  // namespace lockstep
