#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace lockstep {

struct GateInput {
  std::filesystem::path path;  // An object, an archive or a shared object.
  std::string label;           // How messages name it.
};

struct GateFinding {
  std::string object;
  std::string function;  // Demangled. Empty if no function is to blame.
  std::string place;     // "file:line", where the object has debug information.
  std::string problem;
  std::string fix;
};

struct GateReport {
  std::vector<GateFinding> impurities;
  std::vector<GateFinding> uninspectable;
  std::vector<std::string> not_inspected;  // Checks that this architecture does not get.
  uint64_t functions = 0;                  // How many were judged.
  // Of a hosted model: those that it can reach, which its link captures or refuses.
  std::set<std::string> imports;

  // 1 if anything is impure, else 2 if anything cannot be inspected, else 0.
  int exit_code() const;
};

// Judges the inputs as one closed set. If they define a `lockstep_model_*` symbol, it judges all
// that this reaches, and all that runs on loading; otherwise it judges everything. Throws an Error
// only for a file that cannot be opened.
GateReport run_gate(const std::vector<GateInput>& inputs);

std::string to_text(const GateReport& report);

}  // namespace lockstep
