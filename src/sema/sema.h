#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ir/system.h"
#include "source/diagnostic.h"

namespace lockstep {

struct AnalysisOptions {
  std::optional<std::string> bug;  // The one `bug(NAME)` that is true.
  // A file's bytes, or nothing if it does not exist. When null, the disk is read.
  std::function<std::optional<std::string>(const std::filesystem::path&)> read;
};

struct Analysis {
  Sources sources;
  Diagnostics diagnostics;
  ir::Program program;  // Of no use if there are errors.
  std::optional<ir::System> system;
};

// Reads the files and those that they use, and finds every error in one pass. Throws an Error only
// if one of `files` cannot be read.
Analysis analyse(const std::vector<std::filesystem::path>& files, const AnalysisOptions& options);

}  // namespace lockstep
