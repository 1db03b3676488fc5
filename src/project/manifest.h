#pragma once

#include <filesystem>

#include "project/project.h"

namespace lockstep {

// Fills a project whose `folder` is set. Each Error starts with the file and the line.
void read_manifest(const std::filesystem::path& file, Project& project);

}  // namespace lockstep
