#include "serve/metrics.h"

#include <fmt/format.h>

#include <algorithm>

#include "program/json.h"

namespace lockstep::serve {

void Metrics::observe(double seconds) {
  ++buckets[std::ranges::lower_bound(bounds_s, seconds) - bounds_s.begin()];
  total_seconds += seconds;
}

std::string Metrics::text(const ir::Program& program, Journal& journal) const {
  std::string text;
  const auto declare = [&](const char* name, const char* type, const char* help) {
    text += fmt::format("# HELP lockstep_{0} {1}\n# TYPE lockstep_{0} {2}\n", name, help, type);
  };
  const auto single = [&](const char* name, uint64_t value, const char* help) {
    declare(name, std::string_view(name).ends_with("_total") ? "counter" : "gauge", help);
    text += fmt::format("lockstep_{} {}\n", name, value);
  };
  declare("calls_total", "counter", "Steps that were committed.");
  for (const auto& [labels, count] : calls) {
    text +=
        fmt::format("lockstep_calls_total{{handler={},ending=\"{}\"}} {}\n",
                    json_string(full_name(program, labels.first)), name_of(labels.second), count);
  }
  single("replays_total", replays, "Answers repeated for a key.");
  single("commits_total", commits, "Batches that were committed.");
  single("failed_commits_total", failed_commits, "Batches that failed.");
  single("syncs_total", store.syncs, "Commits that wrote, each of which syncs once.");
  single("checkpoints_total", store.checkpoints, "Copies of the log into the store.");
  single("pending_commands", journal.count(Pending::Kind::command), "Commands with no outcome.");
  single("pending_deadlines", journal.count(Pending::Kind::deadline), "Deadlines that are armed.");
  single("pending_questions", questions, "Outside calls with no answer.");
  declare("call_seconds", "histogram", "The time from a call's arrival to its answer.");
  uint64_t count = 0;
  for (size_t at = 0; at < buckets.size(); ++at) {
    count += buckets[at];
    text += fmt::format("lockstep_call_seconds_bucket{{le=\"{}\"}} {}\n",
                        at < bounds_s.size() ? fmt::to_string(bounds_s[at]) : "+Inf", count);
  }
  return text + fmt::format("lockstep_call_seconds_sum {}\nlockstep_call_seconds_count {}\n",
                            total_seconds, count);
}

}  // namespace lockstep::serve
