#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "project/cache.h"
#include "project/project.h"

namespace lockstep {

struct Compiled {
  std::map<std::filesystem::path, std::string> objects;  // For each source, a file of the cache.
  std::set<std::string> bugs;  // Every NAME of a LOCKSTEP_BUG(NAME) in a source or header.
  std::string warnings;
  bool cached = true;
};

// Compiles, side by side, those sources of the project whose objects the cache does not hold.
Compiled compile_sources(const Project& project, const BuildOptions& options, const Cache& cache);

}  // namespace lockstep
