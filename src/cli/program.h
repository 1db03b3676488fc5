#pragma once

#include <string>

#include "emit/emit.h"
#include "program/invoker.h"
#include "project/project.h"
#include "sema/sema.h"

namespace lockstep {

// A project in the language: analysed, compiled through the cache, and loaded.
class LoadedProgram {
 public:
  // Analyses only. Prints warnings on stderr, and throws an Error with every diagnostic.
  LoadedProgram(Project project, BuildOptions options);

  // Emits, compiles and loads, unless it has already.
  void load();

  Project project;
  BuildOptions options;
  Analysis analysis;
  // These three are set by `load`. The first of the build's objects is the one that ships.
  Emission emission;
  Build build;
  Entries entries;
};

}  // namespace lockstep
