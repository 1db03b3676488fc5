#pragma once

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "flow/samples.h"
#include "sema/sema.h"

namespace lockstep {

// A program and its flow. Inputs are named "function.parameter".
struct Study {
  explicit Study(const std::string& source, const std::set<ir::Check::Kind>& proved = {})
      : analysis(analyse({"study.lks"}, {.read = [&](const auto&) { return source; }})) {
    if (analysis.diagnostics.has_errors()) {
      throw Error(to_text(analysis.sources, analysis.diagnostics));
    }
    std::set<ir::CheckId> never_fails;
    for (const ir::CheckId id : program.checks.ids()) {
      if (proved.contains(program.checks[id].kind)) never_fails.insert(id);
    }
    flow = analyse_flow(program, never_fails);
  }

  ir::FunctionId id_of(std::string_view name) const {
    for (const ir::FunctionId id : program.functions.ids()) {
      if (program.functions[id].name == name) return id;
    }
    throw Error(fmt::format("no function {}", name));
  }
  const FunctionFlow& function(std::string_view name) const { return flow.functions[id_of(name)]; }

  const SlotFlow& slot(const std::string& name) const {
    for (const ir::SlotId id : program.slots.ids()) {
      if (program.slots[id].name.ends_with("." + name)) return flow.slots[id];
    }
    throw Error("no slot " + name);
  }

  std::pair<ir::TypeId, Input> input(std::string_view name) const {
    for (const ir::OutsideId id : program.outsides.ids()) {
      const ir::Outside& outside = program.outsides[id];
      if (outside.name == name || (name == "clock" && outside.kind == ir::Outside::Kind::clock)) {
        return {outside.answer, flow.answers[id]};
      }
    }
    const size_t dot = name.rfind('.');
    const ir::FunctionId id = id_of(name.substr(0, dot));
    const auto& fields = program.types[program.functions[id].parameters].fields;
    const size_t index =
        std::ranges::find(fields, name.substr(dot + 1), &ir::Field::name) - fields.begin();
    return {fields.at(index).type, flow.functions[id].parameters.at(index)};
  }
  bool matters(std::string_view name) const { return input(name).second.matters; }
  const Kinship& kinship(std::string_view name) const {
    return flow.kinships[input(name).second.spread.kinship];
  }
  std::vector<Datum> values(std::string_view name, const Sampling& sampling = {},
                            Combinations* combinations = nullptr) const {
    const auto [type, found] = input(name);
    return samples(program, flow, sampling, type, found, combinations);
  }
  std::string tried(std::string_view name, const Sampling& sampling = {}) const {
    return samples_text(program.types, input(name).first, values(name, sampling));
  }

  // Such as "a > b c; * > * thinks".
  std::string moves(std::string_view name) const {
    std::vector<std::string> all;
    for (const MoveSite& site : function(name).moves) {
      const auto names = [&](const std::optional<std::set<uint32_t>>& states) {
        std::vector<std::string> words;
        for (const uint32_t state : states.value_or(std::set<uint32_t>())) {
          words.push_back(program.lifecycles[site.lifecycle].states[state]);
        }
        return states ? joined(words, " ") : "*";
      };
      all.push_back(names(site.from) + " > " + names(site.to) + (site.thinks ? " thinks" : ""));
    }
    return joined(all, "; ");
  }

  std::string unbounded(std::string_view name) const {
    const std::optional<Span> span = function(name).unbounded;
    return span ? std::string(analysis.sources.text_of(*span).substr(0, 5)) : "";
  }

  Analysis analysis;
  const ir::Program& program = analysis.program;
  Flow flow;
};

inline std::string cell(std::string_view body) {
  return fmt::format(R"(cell Desk {{
    memory {{
      first: Map<String, Int>
      second: Map<String, Int>
      words: Map<String, String>
      log: List<String>
      total: Int
    }}
    state flow {{
      initial: open
      open -> held -> paid
      open -> void
    }}
    {}
  }})",
                     body);
}

}  // namespace lockstep
