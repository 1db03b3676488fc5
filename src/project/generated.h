#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "emit/emit.h"
#include "project/project.h"

namespace lockstep {

// Compiles and links the C of the program `name`, or finds the result in the cache. The first
// object is the one that ships. No object depends on where it was built.
Build build_generated(const Project& project, const std::string& name, const Emission& emission,
                      bool sanitize);

// The text of each of Lockstep's headers that `texts` include, however indirectly, by a path such
// as "lockstep/core.h".
std::map<std::filesystem::path, std::string> headers_of(
    std::initializer_list<std::string_view> texts);

}  // namespace lockstep
