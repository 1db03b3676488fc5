#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "search/outcome.h"

namespace lockstep::exploration {

// Something that `verify` says of a program. Several may share a name, and the worst result counts.
struct Claim {
  std::string section;
  std::string name;
  std::string kind;
  std::string words;  // What is so if it holds.
};

struct Objection {
  std::string reason;
  std::vector<std::string> details;
  Trace trace;
  bool vacuous = false;
};

// Collects the results of every check of a program into one outcome.
class Ledger {
 public:
  // An empty selection means every property.
  explicit Ledger(std::vector<std::string> selection) : selection_(std::move(selection)) {}

  bool wants(const std::string& name) const;

  void holds(const Claim& claim);
  void fails(const Claim& claim, Objection objection);
  void leaves_open(const Claim& claim, const std::string& why);
  void skips(const Claim& claim);  // Random walks cannot judge it.
  void warn(const std::string& section, std::string words, std::vector<std::string> details = {});
  void say(const std::string& section, Remark remark);

  // Adds a search's counts to the outcome's.
  void count(const Outcome& search);

  Outcome close(bool strict);

  Outcome outcome = {.program = ProgramReport()};

 private:
  void record(const Claim& claim, Standing standing, Remark remark);

  std::vector<std::string> selection_;
  std::map<std::string, size_t> sections_;
  std::optional<std::pair<std::string, Objection>> first_failure_;
  std::string first_cut_;
};

// "`a`, `b`", with a long list cut short.
std::string quoted_list(const std::vector<std::string>& names);

}  // namespace lockstep::exploration
