#pragma once

#include <string>
#include <vector>

#include "project/cache.h"
#include "project/project.h"

namespace lockstep {

struct Linked {
  std::string library;  // A file of the cache.
  std::string warnings;
  bool cached = true;
};

// The objects must be files of the cache, so that their names stand for their content.
Linked link_objects(const std::vector<Build::Object>& objects, bool sanitize, const Cache& cache);

}  // namespace lockstep
