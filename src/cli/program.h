#pragma once

#include <string>

#include "base/error.h"
#include "emit/emit.h"
#include "program/invoker.h"
#include "project/project.h"
#include "prove/prove.h"
#include "sema/sema.h"

namespace lockstep {

// The source has errors. The message is all of them, less the "error: " of the first.
class SourceError : public Error {
 public:
  SourceError(const Sources& sources, const Diagnostics& errors);
};

// A project in the language: analysed, compiled through the cache, and loaded.
class LoadedProgram {
 public:
  // Analyses only. Prints warnings on stderr, and throws a SourceError with every error.
  LoadedProgram(Project project, BuildOptions options);

  // Emits, compiles and loads, unless it has already.
  void load();

  // The solver's answers, kept in the build cache.
  static ProofCache proof_cache();

  Project project;
  BuildOptions options;
  Analysis analysis;
  // These three are set by `load`. The first of the build's objects is the one that ships.
  Emission emission;
  Build build;
  Entries entries;
};

}  // namespace lockstep
