#include "serve/steps.h"

#include <fmt/core.h>

#include <cstdio>
#include <utility>

#include "base/resources.h"
#include "program/codec.h"

namespace lockstep::serve {
namespace {

using steward::Decision;
using steward::Step;

// A ticket stays leased for this much longer than its handler's question can stay open.
constexpr int64_t question_slack_ms = 1000;

// It is performed again after each question, and may be repeated by its client meanwhile.
class Stepper : public Errand, public std::enable_shared_from_this<Stepper> {
 public:
  using Errand::Errand;

  steward::Output perform() final {
    reply_.reset();
    decision_ = Decision::denied;
    if (const auto first = office_.repeats.find(key_);
        first != office_.repeats.end() && !is_first_) {
      is_repeat_ = true;
      return steward::Output::answer;
    }
    decision_ = decide();
    if (decision_ == Decision::denied) response = lease_lost();
    if (decision_ == Decision::key_reused) {
      response =
          error_response(422, "key_reused", "this key or lease was used for another request");
    }
    if (decision_ != Decision::waits) return steward::Output::answer;
    if (!key_.empty()) is_first_ |= office_.repeats.try_emplace(key_).second;
    return steward::Output::command;
  }

  void on_synced() final {
    if (std::exchange(is_repeat_, false)) {
      wait_for_first();
      return;
    }
    if (decision_ == Decision::waits) {
      ask();
      return;
    }
    if (decision_ == Decision::replayed) ++office_.metrics.replays;
    if (reply_) ++office_.metrics.calls[{call_->function, reply_->kind}];
    if (reply_ && !reply_->printed.empty()) {
      std::fwrite(reply_->printed.data(), 1, reply_->printed.size(), stdout);
      std::fflush(stdout);
    }
    finish();
  }

  Step step() override {
    if (error_ = std::exchange(no_answer_, std::nullopt); error_) {
      response = error_response(502, "no_answer", *error_);
      return Step::unanswered;
    }
    try {
      reply_ = office_.runtime.step(*call_);
    } catch (const Exhausted& limit) {
      reply_ = {.kind = Reply::Kind::failed, .cause = "limit", .detail = limit.what()};
    }
    if (reply_->kind == Reply::Kind::asks) return Step::asks;
    ++office_.steps;
    for (const Pending& pending : reply_->started) {
      if (pending.kind == Pending::Kind::deadline || office_.has_pulls) {
        office_.wake_by(pending.due_ms);
      }
    }
    if (reply_->kind != Reply::Kind::failed) {
      if (client) response = response_to(*reply_);
      return Step::taken;
    }
    response = error_response(500, reply_->cause, reply_->detail);
    error_ = reply_->cause + ": " + reply_->detail;
    return Step::broken;
  }

 protected:
  virtual Decision decide() = 0;
  virtual net::Response response_to(const Reply&) const { return {}; }

  steward::Terms event_terms() const {
    return terms(office_.settings.ask_timeout_ms + question_slack_ms);
  }

  void finish() override {
    Job::finish();
    if (!std::exchange(is_first_, false)) return;
    const auto repeats = office_.repeats.extract(key_);
    for (const std::shared_ptr<Job>& job : repeats.mapped()) office_.batcher.add_later(job);
  }

  std::optional<Submission> call_;

 private:
  void wait_for_first() {
    if (const auto first = office_.repeats.find(key_); first != office_.repeats.end()) {
      first->second.push_back(shared_from_this());
    } else {
      office_.batcher.add_later(shared_from_this());
    }
  }

  void ask() {
    office_.questions.add(
        {reply_->question, [self = shared_from_this()](auto answer, auto& reason) {
           self->resume(std::move(answer), reason);
         }});
    office_.wake_by(0);
  }

  void resume(std::optional<std::string> answer, const std::string& reason) {
    if (!answer && reason.empty()) {
      on_failed(error_response(503, "stopping", "the server is stopping"));
      return;
    }
    if (++answers_ > max_attempts) {
      no_answer_ = "the call keeps having new questions, since its data keeps changing";
    } else if (answer) {
      call_->answers.add(reply_->question, std::move(*answer));
    } else {
      no_answer_ = reason;
    }
    office_.batcher.add_later(shared_from_this());
  }

  Decision decision_ = Decision::denied;
  std::optional<Reply> reply_;
  std::optional<std::string> no_answer_;
  size_t answers_ = 0;
  bool is_first_ = false;  // Of those with its key, and it has asked.
  bool is_repeat_ = false;
};

class CallJob final : public Stepper {
 public:
  CallJob(Office& office, Submission call, std::string_view key) : Stepper(office) {
    if (!key.empty()) {
      const ir::Types& types = office.program.types;
      const ir::TypeId parameters = office.program.functions[call.function].parameters;
      key_ = json_string(call.answers.caller.id).append(key);
      // As JSON, which stays the same when the source reorders its cases.
      request_ =
          fingerprint_of(full_name(office.program, call.function) +
                         json_text(types, parameters, decode(types, parameters, call.arguments)));
    }
    call_.emplace(std::move(call));
  }

 private:
  Decision decide() override { return steward::call(*this); }

  net::Response response_to(const Reply& reply) const override {
    if (reply.kind == Reply::Kind::refused) {
      return error_response(409, reply.cause, reply.detail.empty() ? reply.cause : reply.detail);
    }
    if (reply.kind == Reply::Kind::ignored) {
      return {200, text_type + std::string("Lockstep-Ending: ignored\r\n"),
              "ignored: " + reply.detail};
    }
    const ir::Types& types = office_.program.types;
    const ir::TypeId type = office_.program.functions[call_->function].result;
    if (type == ir::TypeId::unit) return {200, text_type};
    const Datum result = decode(types, type, reply.value);
    std::string text = result_text(types, type, result);
    const bool is_bare = json_text(types, type, result).starts_with('"');
    return {200, is_bare ? text_type : json_type, std::move(text)};
  }

  void finish() override {
    office_.metrics.observe(waited_.seconds());
    Stepper::finish();
  }

  Stopwatch waited_;
};

class OutcomeJob final : public Stepper {
 public:
  OutcomeJob(Office& office, int64_t id, const Form& form, const Identity& worker)
      : Stepper(office) {
    if (const JsonNode* const given = form.find("outcome")) outcome_ = *given;
    id_ = id;
    lease_ = lease_digest(form.text("lease"), worker);
    key_ = fmt::format("{} {}", id_, lease_);
    request_ = fingerprint_of(json_of(outcome_, true));
  }

  Step step() override {
    if (is_question(id_)) {
      office_.questions.answer(id_, outcome_);
      response = json_response("{}");
      return Step::taken;
    }
    if (call_) return Stepper::step();
    const ir::Program& program = office_.program;
    const ir::Command& command = *office_.commands.at(pending_.name);
    const Datum outcome = read_input(
        [&] { return parse_json(program.types, command.outcome, outcome_, "`outcome`"); });
    if (!command.then) {
      response = json_response(R"({"ending": "done", "result": null})");
      return Step::taken;
    }
    Datum arguments = decode(program.types, command.parameters, pending_.arguments);
    arguments.items.push_back(outcome);
    call_.emplace(*command.then,
                  encode(program.types, program.functions[*command.then].parameters, arguments),
                  Answers(program));
    return Stepper::step();
  }

 private:
  Decision decide() override { return steward::report(*this, event_terms()); }

  net::Response response_to(const Reply& reply) const override {
    return json_response(
        json_object({{"ending", json_string(name_of(reply.kind))},
                     {"result", result_json(office_.program, call_->function, reply)}}));
  }

  JsonNode outcome_{.text = "null"};
};

class DeadlineJob final : public Stepper {
 public:
  DeadlineJob(Office& office, int64_t id) : Stepper(office) {
    id_ = id;
    lease_ = lease_digest(office.new_lease(), {});
  }

  Step step() override {
    if (!call_) {
      call_.emplace(office_.events.at(pending_.name), pending_.arguments, Answers(office_.program));
    }
    return Stepper::step();
  }

 private:
  Decision decide() override { return steward::fire(*this, event_terms()); }
};

}  // namespace

void submit_call(Office& office, Submission call, std::string_view key,
                 std::shared_ptr<net::Client> client) {
  const auto job = std::make_shared<CallJob>(office, std::move(call), key);
  job->client = std::move(client);
  office.batcher.add(job);
}

void submit_outcome(Office& office, int64_t id, std::string_view body, const Identity& worker,
                    std::shared_ptr<net::Client> client) {
  const auto job =
      std::make_shared<OutcomeJob>(office, id, Form(body, {"lease", "outcome"}), worker);
  job->client = std::move(client);
  office.batcher.add(job);
}

void submit_deadline(Office& office, int64_t id) {
  office.batcher.add(std::make_shared<DeadlineJob>(office, id));
}

}  // namespace lockstep::serve
