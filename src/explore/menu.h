#pragma once

#include <map>
#include <string>
#include <vector>

#include "explore/inquiry.h"
#include "flow/samples.h"

namespace lockstep::exploration {

// The values that a search tries, encoded: arguments, outside answers and commands' outcomes.
class Menu {
 public:
  // Adds the manifest's `values` to the sampling.
  Menu(const Inquiry& inquiry, Sampling sampling);

  std::vector<std::string> arguments(ir::FunctionId function);

  // Never empty. These two last as long as the menu.
  const std::vector<std::string>& answers(ir::OutsideId outside, std::string_view arguments);
  const std::vector<std::string>& outcomes(ir::CommandId command);

  // Adds the integers among a function's arguments, for all their kin. Returns whether any was new.
  bool add_numbers(ir::FunctionId function, std::string_view arguments);

  // Adds what was tried for a function's parameters to the report.
  void describe(ir::FunctionId function, ProgramReport& report);

  // Likewise for the outside calls and commands that have come up.
  void describe_outside(ProgramReport& report) const;

  Sampling sampling;

 private:
  bool add(ir::TypeId type, const Datum& datum, const Spread& spread, bool texts_too);
  std::vector<Datum> sample(const std::string& name, const Sampling& how, ir::TypeId type,
                            const Input& input);
  std::vector<Datum> answers_to(ir::OutsideId outside, const Datum& question);
  std::vector<std::string> encoded(ir::TypeId type, const std::vector<Datum>& values) const;

  const Inquiry& inquiry_;
  const ir::Program& program_;
  std::map<std::pair<ir::OutsideId, std::string>, std::vector<std::string>> answers_;
  std::map<ir::CommandId, std::vector<std::string>> outcomes_;
  std::map<std::string, Combinations> thinned_;
};

}  // namespace lockstep::exploration
