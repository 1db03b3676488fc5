#pragma once

#include <filesystem>

#include "project/project.h"

namespace lockstep {

// Fills a project whose `folder` is set. Each Error starts with the file and the line.
// Returns false, and reads nothing, if `source` is given and the manifest's `sources` leave it out.
bool read_manifest(const std::filesystem::path& file, Project& project,
                   const std::filesystem::path& source = {});

// Likewise, but it reads only `verify`, and the package's `entry` if the project has no files yet.
void read_soma_manifest(const std::filesystem::path& file, Project& project);

}  // namespace lockstep
