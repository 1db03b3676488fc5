// Outside calls that await an answer. They are in memory, since so are those who wait for them.
#pragma once

#include <functional>
#include <map>

#include "program/json.h"
#include "serve/pool.h"
#include "serve/serve.h"

namespace lockstep::serve {

// Questions are leased like commands, under ids that no command has.
inline bool is_question(int64_t id) { return id < 0; }

struct Question {
  OutsideCall call;
  // Gets the encoded answer, or else the reason for none, which is empty if the server is stopping.
  std::function<void(std::optional<std::string> answer, const std::string& reason)> resume;
  Pending pending;
};

class Questions {
 public:
  Questions(const ir::Program& program, const Settings& settings, net::Server& server);

  void add(Question question);
  Question* find(int64_t id);
  size_t size() const { return open_.size(); }
  // No more deadlines should fire, since they may all ask.
  bool is_crowded() const;

  // As `Journal::due`.
  std::vector<Journal::Due> due(std::string_view name, uint32_t limit) const;

  // Each ends the question, if it is still open. The first throws a Problem for a misfit.
  void answer(int64_t id, const JsonNode& value);
  void fail(int64_t id, const std::string& reason);

  // Returns when to call it again.
  int64_t fail_overdue(int64_t time_ms);

  // Tells each that no answer will come, without failing a `think`.
  void drop_all();

 private:
  void end(int64_t id, std::optional<std::string> answer, const std::string& reason);
  void ask_command(const Question& question);

  const ir::Program& program_;
  const Settings& settings_;
  int64_t last_id_;
  std::map<int64_t, Question, std::greater<>> open_;  // Oldest first.
  Pool askers_;
};

// The type that a worker's answer has.
ir::TypeId answer_type(const ir::Program& program, const ir::Outside& outside);

}  // namespace lockstep::serve
