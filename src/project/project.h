#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/options.h"
#include "lifecycle/brief.h"

namespace lockstep {

struct PlantedBug {
  std::string name;
  std::string caught_by;  // The property that must fail.
  Options options;        // Laid over the project's own.
};

// What a command's INPUT names. Paths are absolute.
struct Project {
  std::filesystem::path folder;  // The manifest's, or else that of the first file.
  bool has_manifest = false;
  std::vector<std::string> manifest_texts;
  // Files in the language; or C and C++ sources, objects and archives; or one shared object.
  std::vector<std::filesystem::path> files;
  std::vector<std::string> flags;  // For the compiler, which runs in `folder`.
  Options options;
  std::vector<PlantedBug> bugs;
  Brief brief;  // Its `place` is empty unless a manifest has the table.
};

// Whether its files are in the language.
bool is_program(const Project& project);

// One folder that holds a manifest, that file itself, or any number of source and object files.
Project read_project(const std::vector<std::string>& inputs);

struct BuildOptions {
  std::optional<std::string> bug;
  bool sanitize = false;
};

struct Build {
  std::filesystem::path library;  // The shared object to load.
  std::string sha256;             // Of `library`.
  std::string warnings;           // What the compiler said, if it ran.
  bool cached = false;
  // Each object that went into `library`, and the name by which the user knows it.
  struct Object {
    std::filesystem::path path;
    std::string label;
  };
  std::vector<Object> objects;
};

// Compiles and links, or finds the result in the cache. Throws an Error with the compiler's words.
// It is not for a project that `is_program`.
Build build_project(const Project& project, const BuildOptions& options);

// The shared AddressSanitizer runtime that a `sanitize` build links. A process must start with it
// in LD_PRELOAD to load such a build, and should then unset that, or the compiler inherits it.
std::filesystem::path sanitizer_runtime();

// The name of the one `lockstep_model_*` symbol that a shared object defines.
std::string model_symbol(const std::filesystem::path& library);

}  // namespace lockstep
