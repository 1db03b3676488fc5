#include "serve/outbox.h"

#include <fmt/format.h>

#include <charconv>

#include "program/codec.h"
#include "serve/steps.h"

namespace lockstep::serve {
namespace {

using steward::Decision;

constexpr int64_t default_lease_ms = 30'000;
constexpr int64_t most_lease_ms = 86'400'000;
constexpr int64_t most_wait_ms = 300'000;
constexpr int64_t most_pulled = 1000;
// Another process may have stored a command or a deadline.
constexpr int64_t look_every_ms = 200;
constexpr uint32_t deadlines_at_once = 128;
constexpr uint32_t rows_at_once = 512;

std::string id_text(int64_t id) {
  return is_question(id) ? fmt::format("q{}", -id) : fmt::to_string(id);
}

int64_t id_in(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('q') ? 1 : 0);
  int64_t number = 0;
  if (std::from_chars(digits.begin(), digits.end(), number).ptr != digits.end() || number <= 0) {
    throw Problem(404, "not_found", fmt::format("`{}` is not a command's id", printable(text)));
  }
  return text.starts_with('q') ? -number : number;
}

class PullJob final : public Errand {
 public:
  PullJob(Office& office, Outbox::Pull pull, std::vector<Journal::Due> due)
      : Errand(office), pull_(std::move(pull)), due_(std::move(due)) {
    client = pull_.client;
  }

  steward::Output perform() override {
    std::vector<std::string> granted;
    for (const Journal::Due& each : due_) {
      const std::string lease = office_.new_lease();
      id_ = each.id;
      lease_ = lease_digest(lease, pull_.worker);
      if (steward::grant(*this, terms(pull_.lease_ms)) == Decision::accepted) {
        granted.push_back(description(lease));
      }
    }
    response = json_response(json_object({{"commands", json_list(granted)}}));
    return steward::Output::command;
  }

 private:
  std::string description(std::string_view lease) const {
    const ir::Program& program = office_.program;
    std::string arguments;
    ir::TypeId outcome = {};
    if (const Question* const question = office_.questions.find(id_)) {
      const ir::Outside& outside = program.outsides[question->call.outside];
      arguments = arguments_json(program.types, outside.parameters, question->call.arguments);
      outcome = answer_type(program, outside);
    } else {
      const ir::Command& command = *office_.commands.at(pending_.name);
      arguments = arguments_json(program.types, command.parameters, pending_.arguments);
      outcome = command.outcome;
    }
    return json_object({{"id", json_string(id_text(id_))},
                        {"name", json_string(pending_.name)},
                        {"arguments", arguments},
                        {"outcome_type", json_string(name_of(program.types, outcome))},
                        {"attempt", fmt::to_string(pending_.attempts)},
                        {"lease", json_string(lease)},
                        {"created_ms", fmt::to_string(pending_.created_ms)},
                        {"expires_ms", fmt::to_string(pending_.due_ms)}});
  }

  Outbox::Pull pull_;
  std::vector<Journal::Due> due_;
};

// Extends, fails or releases.
class LeaseJob final : public Errand {
 public:
  LeaseJob(Office& office, int64_t id, std::string_view action, std::string_view body,
           const Identity& worker)
      : Errand(office) {
    std::vector<std::string> fields = {"lease"};
    if (action != "release") fields.emplace_back(action == "fail" ? "error" : "lease_ms");
    const Form form(body, fields);
    id_ = id;
    lease_ = lease_digest(form.text("lease"), worker);
    if (action == "extend") lease_ms_ = form.number("lease_ms", default_lease_ms, 1, most_lease_ms);
    if (action == "fail") error_ = form.text("error", "the worker failed");
  }

  steward::Output perform() override {
    const Decision decision = lease_ms_ != 0
                                  ? steward::extend(*this, terms(lease_ms_))
                                  : steward::give_back(*this, terms(0), error_.has_value());
    if (decision != Decision::accepted) {
      response = lease_lost();
    } else {
      response = json_response(json_object({{"due_ms", fmt::to_string(pending_.due_ms)}}));
      if (error_) office_.questions.fail(id_, *error_);
    }
    return steward::Output::answer;
  }

 private:
  int64_t lease_ms_ = 0;
};

class TidyJob final : public Errand {
 public:
  using Errand::Errand;

  steward::Output perform() override {
    const Settings& settings = office_.settings;
    const uint32_t limit = std::min<uint64_t>(rows_at_once + office_.steps, 64 * rows_at_once);
    const bool has_more =
        office_.journal->forget(settings.history_rows, now_ms() - settings.keys_ms, limit);
    office_.steps = has_more ? 1 : 0;
    return steward::Output::answer;
  }
};

}  // namespace

Outbox::Outbox(Office& office) : office_(office) {
  for (const auto& [name, command] : office.commands) {
    names_.emplace(name, name);
    names_.emplace(command->name, name);
  }
  std::set<std::string> outsides = {"think"};
  for (const ir::Outside& outside : office.program.outsides) {
    if (outside.kind == ir::Outside::Kind::boundary) outsides.insert(outside.name);
  }
  for (const std::string& name : outsides) names_.emplace(name, name);
}

std::set<std::string_view> Outbox::names_in(const JsonNode* list) const {
  std::set<std::string_view> names;
  std::vector<std::string> known;
  for (const auto& [said, name] : names_) {
    if (list == nullptr || std::ranges::count(list->items, said, &JsonNode::text) != 0) {
      names.insert(name);
    }
  }
  if (list == nullptr) return names;
  if (list->kind != JsonNode::Kind::array || list->items.empty()) {
    throw Problem("`names` must be a list of one or more names");
  }
  for (const JsonNode& item : list->items) {
    if (names_.contains(item.text)) continue;
    for (const auto& [said, name] : names_) known.push_back(said);
    throw Problem("`names` has an " +
                  unknown_name("command", printable(item.text.substr(0, 60)), known));
  }
  return names;
}

void Outbox::on_request(std::span<const std::string> path, std::string_view body,
                        const Identity& worker, std::shared_ptr<net::Client> client) {
  const std::string_view action = path.size() == 2 ? std::string_view(path[1]) : "";
  if (path.size() == 1 && path[0] == "pull") {
    const Form form(body, {"names", "most", "wait_ms", "lease_ms"});
    pulls_.push_back({std::move(client), worker, names_in(form.find("names")),
                      static_cast<uint32_t>(form.number("most", 1, 1, most_pulled)),
                      form.number("lease_ms", default_lease_ms, 1, most_lease_ms),
                      now_ms() + form.number("wait_ms", 0, 0, most_wait_ms)});
    office_.wake_by(0);
  } else if (action == "outcome") {
    submit_outcome(office_, id_in(path[0]), body, worker, std::move(client));
  } else if (action == "extend" || action == "fail" || action == "release") {
    const auto job = std::make_shared<LeaseJob>(office_, id_in(path[0]), action, body, worker);
    job->client = std::move(client);
    office_.batcher.add(job);
  } else {
    throw Problem(404, "not_found",
                  "/_/commands has `pull`, and ID/outcome, ID/extend, ID/fail and ID/release");
  }
}

// `drained` names are known to have nothing due.
std::vector<Journal::Due> Outbox::due_for(const Pull& pull, int64_t time_ms,
                                          std::set<std::string_view>& drained) {
  std::vector<Journal::Due> found;
  for (const std::string_view name : pull.names) {
    if (drained.contains(name)) continue;
    const size_t before = found.size();
    for (const Journal::Due& each :
         office_.commands.contains(name)
             ? office_.journal->due(name, time_ms + look_every_ms, pull.most)
             : office_.questions.due(name, pull.most)) {
      each.due_ms <= time_ms ? found.push_back(each) : office_.wake_by(each.due_ms);
    }
    if (found.size() == before) drained.insert(name);
  }
  std::ranges::stable_sort(found, {}, &Journal::Due::due_ms);
  if (found.size() > pull.most) found.resize(pull.most);
  return found;
}

void Outbox::serve_pulls(int64_t time_ms) {
  std::set<std::string_view> drained;
  for (auto pull = pulls_.begin(); pull != pulls_.end();) {
    const bool is_gone = pull->client->is_gone();
    auto due = is_gone ? std::vector<Journal::Due>() : due_for(*pull, time_ms, drained);
    if (due.empty() && !is_gone && time_ms < pull->end_ms) {
      office_.wake_by(pull++->end_ms);
      continue;
    }
    office_.batcher.add(std::make_shared<PullJob>(office_, std::move(*pull), std::move(due)));
    pull = pulls_.erase(pull);
  }
  office_.has_pulls = !pulls_.empty();
}

void Outbox::fire_deadlines(int64_t time_ms) {
  if (office_.questions.is_crowded()) return;
  const auto due = office_.journal->due({}, time_ms + look_every_ms, deadlines_at_once);
  for (const Journal::Due& each : due) {
    each.due_ms <= time_ms ? submit_deadline(office_, each.id) : office_.wake_by(each.due_ms);
  }
  // After a failure they wait for the next look, so that the server does not spin.
  if (due.size() == deadlines_at_once && office_.batcher.trouble() == nullptr) {
    office_.wake_by(due.back().due_ms);
  }
}

void Outbox::sweep() {
  const int64_t time_ms = now_ms();
  if (office_.steps >= rows_at_once ||
      (office_.steps > 0 && std::abs(time_ms - tidied_ms_) >= look_every_ms)) {
    tidied_ms_ = time_ms;
    office_.batcher.add(std::make_shared<TidyJob>(office_));
  }
  // The second case is a clock that has been set back.
  if (time_ms < office_.wake_ms && office_.wake_ms <= time_ms + look_every_ms) return;
  office_.wake_ms = std::min(time_ms + look_every_ms, office_.questions.fail_overdue(time_ms));
  office_.batcher.guard([&] {
    fire_deadlines(time_ms);
    serve_pulls(now_ms());
  });
}

void Outbox::on_stop() {
  for (const Pull& pull : pulls_) pull.client->answer(json_response(R"({"commands": []})"));
  pulls_.clear();
}

}  // namespace lockstep::serve
