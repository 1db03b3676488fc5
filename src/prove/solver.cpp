#include "prove/solver.h"

#include <fmt/format.h>
#include <nettle/sha2.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/error.h"

namespace lockstep::proving {
namespace {

// In z3's own units of work, which do not depend on the machine or its load.
constexpr uint64_t first_effort = 200'000;
constexpr uint64_t second_effort = 2'000'000;
constexpr uint64_t vector_effort = 4'000'000;
constexpr uint64_t effort_for_each_term = 500;

constexpr size_t cost_of_giving_up = 4000;  // In terms of a function's budget.
constexpr int most_timeouts = 3;
// Replies that this run did not need are kept for the next edit, or another planted bug.
constexpr size_t most_unused_replies = 500;

std::string digest_of(std::string_view text) {
  sha256_ctx context;
  std::array<uint8_t, 20> digest{};
  sha256_init(&context);
  sha256_update(&context, text.size(), reinterpret_cast<const uint8_t*>(text.data()));
  sha256_digest(&context, digest.size(), digest.data());
  std::string digits;
  for (const uint8_t byte : digest) digits += fmt::format("{:02x}", byte);
  return digits;
}

bool ran_out(std::string_view reply) {
  const bool is_cancelled = reply.find("canceled") != std::string_view::npos ||
                            reply.find("resource limit") != std::string_view::npos;
  return reply == out_of_memory || (reply.starts_with("(error") && is_cancelled);
}

}  // namespace

Answer Solver::decide(const Terms& terms, Term goal, const Value& watched) {
  if (goal == Term::no) return {Answer::Verdict::impossible};
  if (is_spent()) return {};
  const Value cone = terms.cone(Value{goal} + watched);
  const Traits traits = traits_of(terms, cone);
  Answer answer = pose(terms, cone, goal, watched, Theory::integers, false);
  if (answer.is_impossible() || (answer.is_possible() && !traits.has_bit_operations)) return answer;
  if (hard_tries_left_ == 0) return answer;
  // What the process did before can tip a close call, so the longer try starts from nothing.
  if (!answer.is_possible()) answer = pose(terms, cone, goal, watched, Theory::integers, true);
  if (answer.is_impossible() || (answer.is_possible() && !traits.has_bit_operations)) return answer;
  if (traits.suits_bit_vectors) {
    Answer exact = pose(terms, cone, goal, watched, Theory::bit_vectors, true);
    if (exact.verdict != Answer::Verdict::unknown) return exact;
  }
  --hard_tries_left_;
  return answer;
}

Answer Solver::ask(const Terms& terms, Term goal, const Value& watched, Theory theory) {
  if (goal == Term::no) return {Answer::Verdict::impossible};
  if (is_spent()) return {};
  return pose(terms, terms.cone(Value{goal} + watched), goal, watched, theory, false);
}

Answer Solver::pose(const Terms& terms, const Value& cone, Term goal, const Value& watched,
                    Theory theory, bool afresh) {
  terms_left_ -= std::min(terms_left_, cone.size());
  if (is_spent()) return {};
  const uint64_t effort = !afresh                      ? first_effort
                          : theory == Theory::integers ? second_effort
                                                       : vector_effort;
  const std::string question =
      fmt::format("{}(push)\n{}(set-option :rlimit {})(check-sat)(set-option :rlimit 0)\n",
                  afresh ? "(reset)" : "", question_text(terms, cone, goal, watched, theory),
                  effort + effort_for_each_term * cone.size());
  const std::string reply = reply_to(question, watched.size()).value_or("");
  if (reply == "unsat") return {Answer::Verdict::impossible};
  const auto values =
      reply.starts_with("sat") ? parse_values(reply.substr(3), watched.size()) : std::nullopt;
  if (!values) {
    terms_left_ -= std::min(terms_left_, cost_of_giving_up + 4 * cone.size());
    return {};
  }
  Answer answer{Answer::Verdict::possible, theory};
  for (size_t at = 0; at < watched.size(); ++at) answer.values[watched[at]] = (*values)[at];
  return answer;
}

std::optional<std::string> Solver::reply_to(const std::string& question, size_t watched) {
  try {
    if (key_.empty()) load();
    const std::string digest = digest_of(question);
    if (const auto found = replies_.find(digest); found != replies_.end()) {
      ++(found->second.is_new ? misses : hits);
      found->second.is_used = true;
      return found->second.text;
    }
    ++misses;
    {
      const std::scoped_lock lock(shared_.mutex);
      if (!shared_.trouble.empty()) return std::nullopt;
      if (!process_) process_.emplace(shared_.installation->path);
    }
    const std::optional<std::string> reply = run(question, watched);
    if (reply) replies_[digest] = {*reply, true, true};
    return reply;
  } catch (const Error& error) {
    const std::scoped_lock lock(shared_.mutex);
    if (shared_.trouble.empty()) shared_.trouble = error.what();
    return std::nullopt;
  }
}

// One line: "unsat", "unknown", or "sat" and the values. Nothing if the clock ended it.
std::optional<std::string> Solver::run(const std::string& question, size_t watched) {
  const auto nonsense = [&](const std::string& reply) {
    return Error(fmt::format("`{}` printed `{}` in place of an answer",
                             shared_.installation->path.string(), excerpt_of(reply)));
  };
  std::optional<std::string> reply =
      process_->exchange(watched == 0 ? question + "(pop)" : question);
  if (reply && ran_out(*reply)) return process_->stop(), "unknown";
  if (reply && reply != "sat\n" && reply != "unsat\n" && reply != "unknown\n") {
    throw nonsense(*reply);
  }
  if (reply && watched != 0) {
    const bool has_model = reply == "sat\n";
    std::string request;
    for (size_t at = 0; at < watched; ++at) request += " w" + std::to_string(at);
    const auto values =
        process_->exchange(has_model ? "(get-value (" + request + "))(pop)" : "(pop)");
    if (values && !parse_values(*values, has_model ? watched : 0)) throw nonsense(*values);
    reply = values ? std::optional(*reply + *values) : std::nullopt;
  }
  if (reply) {
    std::erase(*reply, '\n');
    return reply;
  }
  const std::scoped_lock lock(shared_.mutex);
  if (++shared_.timeouts < most_timeouts) return std::nullopt;
  throw Error(fmt::format("`{}` gave no answer within {} s, {} times",
                          shared_.installation->path.string(), Z3::patience_seconds,
                          most_timeouts));
}

void Solver::load() {
  const std::scoped_lock lock(shared_.mutex);
  if (!shared_.installation) shared_.installation = find_z3();
  key_ = shared_.installation->identity + "\n" + name_;
  const std::string record = shared_.cache.find ? shared_.cache.find(key_).value_or("") : "";
  for (const auto part : std::views::split(record, '\n')) {
    const std::string line(part.begin(), part.end());
    const size_t gap = line.find(' ');
    if (gap != std::string::npos) replies_[line.substr(0, gap)] = {line.substr(gap + 1)};
  }
}

void Solver::save() {
  const auto is_new = [](const auto& entry) { return entry.second.is_new; };
  if (!shared_.cache.store || std::ranges::none_of(replies_, is_new)) return;
  std::string record;
  size_t unused = 0;
  for (const auto& [digest, reply] : replies_) {
    if (reply.is_used || ++unused <= most_unused_replies) {
      record += digest + ' ' + reply.text + '\n';
    }
  }
  const std::scoped_lock lock(shared_.mutex);
  shared_.cache.store(key_, record);
}

}  // namespace lockstep::proving
