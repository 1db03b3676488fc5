#include "serve/office.h"

#include <fmt/core.h>

#include "serve/wire.h"

namespace lockstep::serve {

Office::Office(const ir::Program& served, Entries entries, const Settings& given,
               net::Server& server)
    : program(served),
      settings(given),
      journal(open_sqlite_journal(settings.store)),
      runtime(program, entries, *journal),
      batcher(*journal, runtime, metrics,
              [&](const std::string& cause) {
                fatal = cause;
                server.stop();
              }),
      questions(program, settings, server) {
  for (const ir::Command& command : program.commands) {
    commands[stored_name(program, command)] = &command;
  }
  for (const ir::FunctionId id : program.functions.ids()) {
    if (program.functions[id].caller == ir::Function::Caller::host) {
      events[full_name(program, id)] = id;
    }
  }
}

std::optional<Pending> Office::pending_with(int64_t id) {
  if (!is_question(id)) return journal->pending_with(id);
  const Question* const question = questions.find(id);
  return question != nullptr ? std::optional(question->pending) : std::nullopt;
}

void Office::update(const Pending& pending) {
  if (is_question(pending.id)) {
    questions.find(pending.id)->pending = pending;
  } else {
    journal->update(pending);
  }
  wake_by(pending.due_ms);
}

std::string Office::new_lease() { return fmt::format("{:08x}{:08x}", chance(), chance()); }

int64_t lease_digest(std::string_view lease, const Identity& holder) {
  const std::string digest = fingerprint_of(json_string(lease) + holder.id);
  return std::stoll(digest.substr(0, 15), nullptr, 16) + 1;
}

steward::Receipt Errand::find_receipt() {
  auto found = key_.empty() ? std::nullopt : office_.journal->receipt(key_);
  if (!found) return steward::Receipt::none;
  if (found->request != request_) return steward::Receipt::other_request;
  response = {static_cast<int>(found->status), found->headers + "Idempotent-Replayed: true\r\n",
              std::move(found->body)};
  return steward::Receipt::same_request;
}

void Errand::keep_receipt() {
  if (key_.empty()) return;
  office_.journal->keep_receipt(
      key_, {request_, now_ms(), response.status, response.headers, response.body});
}

bool Errand::load(steward::Ticket& ticket) {
  auto found = office_.pending_with(id_);
  if (!found) return false;
  pending_ = std::move(*found);
  ticket = {pending_.due_ms, pending_.lease, pending_.attempts};
  return true;
}

void Errand::save(const steward::Ticket& ticket) {
  pending_.due_ms = ticket.due_ms;
  pending_.lease = ticket.lease;
  pending_.attempts = ticket.attempts;
  if (error_) pending_.error = *error_;
  office_.update(pending_);
}

// A question is settled by being answered.
void Errand::settle() {
  if (!is_question(id_)) office_.journal->settle(id_);
}

steward::Step Errand::step() { return steward::Step::taken; }

steward::Terms Errand::terms(int64_t lease_ms) const {
  return {now_ms(), lease_, lease_ms, office_.settings.backoff_ms};
}

net::Response lease_lost() {
  return error_response(409, "lease_lost", "the command is settled, or this is not its lease");
}

}  // namespace lockstep::serve
