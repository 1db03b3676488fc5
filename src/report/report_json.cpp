#include <array>
#include <nlohmann/json.hpp>

#include "report/report.h"
#include "trace/json.h"

namespace lockstep {
namespace {

const char* verdict_name(const Outcome& outcome) {
  if (outcome.verdict == Verdict::pass && outcome.mode == Mode::simulation) {
    return "no_violation_found";
  }
  if (outcome.verdict == Verdict::pass && outcome.mode == Mode::replay) return "not_reproduced";
  if (outcome.diverged) return "no_longer_applies";
  return std::array{"pass", "violation", "incomplete", "error"}.at(
      static_cast<size_t>(outcome.verdict));
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

void add_program(const ProgramReport& program, Json& report) {
  Json& lifecycles = report["lifecycles"] = Json::object();
  for (const auto& [name, states, transitions, terminal] : program.lifecycles) {
    lifecycles[name] = {{"states", states}, {"transitions", transitions}, {"terminal", terminal}};
  }
  Json& findings = report["findings"] = Json::array();
  for (const auto& [title, remarks] : program.chapters) {
    for (const auto& [mark, words, details] : remarks) {
      constexpr std::array marks = {"holds", "fails", "warning", "undecided", "note"};
      findings.push_back({{"about", title},
                          {"mark", marks.at(static_cast<size_t>(mark))},
                          {"text", words},
                          {"details", details}});
    }
  }
  Json& obligations = report["obligations"] = Json::array();
  for (const auto& [place, function, words, result, note] : program.obligations) {
    constexpr std::array results = {"proved", "refuted", "checked"};
    obligations.push_back({{"place", place},
                           {"function", function},
                           {"text", words},
                           {"result", results.at(static_cast<size_t>(result))},
                           {"note", or_null(note)}});
  }
  report.update({{"bounds", program.bounds},
                 {"values", json_of(program.values)},
                 {"proofs_reused", program.proofs_reused}});
  report["seconds"]["proofs"] = program.proof_seconds;
}

}  // namespace

std::string report_json(const Outcome& outcome) {
  Json report = {{"verdict", verdict_name(outcome)},
                 {"states", outcome.states},
                 {"transitions", outcome.transitions},
                 {"depth", outcome.depth},
                 {"violated", or_null(outcome.violated)},
                 {"reason", or_null(outcome.reason)},
                 {"properties", Json::array()}};
  for (const auto& [name, kind, standing] : outcome.properties) {
    constexpr std::array results = {"undecided", "holds", "violated", "vacuous", "skipped"};
    report["properties"].push_back(
        {{"name", name}, {"kind", kind}, {"result", results.at(static_cast<size_t>(standing))}});
  }
  add_setup(outcome, report);
  if (outcome.mode == Mode::simulation) {
    report.update({{"walks", outcome.walks}, {"seed", outcome.seed}});
  }
  Json missed = Json::array();
  for (const auto& [file, line] : outcome.missed_lines) {
    missed.push_back({{"file", file}, {"line", line}});
  }
  Json impurities = Json::array();
  for (const auto& [object, function, place, problem, fix] : outcome.impurities) {
    impurities.push_back({{"object", object},
                          {"function", or_null(function)},
                          {"place", or_null(place)},
                          {"problem", problem},
                          {"fix", fix}});
  }
  std::vector<std::string> notes = outcome.trace.notes;
  notes.insert(notes.end(), outcome.notes.begin(), outcome.notes.end());
  report.update(
      {{"workers", outcome.workers},
       {"seconds",
        {{"build", outcome.build_seconds},
         {"search", outcome.search_seconds},
         {"gates", outcome.gate_seconds}}},
       {"assumptions", outcome.assumptions},
       {"coverage",
        {{"never_seen", outcome.never_seen},
         {"lines", outcome.line_count},
         {"missed_lines", missed}}},
       {"impurities", impurities},
       {"growth", outcome.growth},
       {"warnings", outcome.warnings},
       {"notes", notes},
       {"loop_start", outcome.trace.loop_start ? Json(*outcome.trace.loop_start) : Json()},
       {"trace", steps_json(outcome.trace)}});
  if (outcome.program) {
    add_program(*outcome.program, report);
    report["commands"] = outcome.trace.commands;
  }
  return dump(report) + "\n";
}

}  // namespace lockstep
