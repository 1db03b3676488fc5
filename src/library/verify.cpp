#include <fmt/core.h>
#include <lockstep/verify.h>

#include <exception>
#include <string_view>

#include "base/error.h"
#include "report/report.h"
#include "search/verify.h"
#include "trace/replay.h"

namespace lockstep {
namespace {

struct OwnedResult : lockstep_report {
  std::string violated_text;
  std::string report;
  std::string report_as_json;
};

template <class Run>
const lockstep_report* result_of(const lockstep_model* model, const Run& run) {
  Outcome outcome;
  try {
    if (model == nullptr) throw Error("the model is null");
    outcome = run();
  } catch (const std::exception& error) {
    outcome = outcome_of(error);
  }
  auto* const result =
      new OwnedResult{{static_cast<uint64_t>(outcome.verdict), outcome.states, outcome.transitions,
                       outcome.depth, outcome.trace.steps.size()},
                      outcome.violated,
                      report_text(outcome, false),
                      report_json(outcome)};
  result->violated = result->violated_text.c_str();
  result->text = result->report.c_str();
  result->json = result->report_as_json.c_str();
  return result;
}

Request request_of(const char* const* options) {
  Request request;
  for (; options != nullptr && *options != nullptr; ++options) {
    const std::string_view option = *options;
    const size_t equals = option.find('=');
    if (equals == std::string_view::npos) {
      throw Error(fmt::format("option `{}` is not of the form key=value", option));
    }
    request.set(option.substr(0, equals), option.substr(equals + 1));
  }
  return request;
}

}  // namespace
}  // namespace lockstep

const lockstep_report* lockstep_verify(const lockstep_model* model, const char* const* options) {
  return lockstep::result_of(model, [&] {
    lockstep::Outcome outcome = lockstep::check_model(*model, lockstep::request_of(options));
    outcome.notes.emplace_back(
        "the purity gate reads object files, so run `lockstep gate` on this model's");
    return outcome;
  });
}

const lockstep_report* lockstep_replay(const lockstep_model* model, const char* trace_file) {
  return lockstep::result_of(model, [&] {
    return lockstep::replay_trace(*model,
                                  lockstep::read_trace(trace_file != nullptr ? trace_file : ""));
  });
}

void lockstep_free_report(const lockstep_report* result) {
  delete static_cast<const lockstep::OwnedResult*>(result);
}
