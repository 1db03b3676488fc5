#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ir/program.h"
#include "journal/journal.h"

namespace lockstep {

// An outside call. Its arguments are encoded, and so are answers.
struct OutsideCall {
  ir::OutsideId outside = {};
  std::string arguments;
};

// What the outside has told one call, over all its attempts.
class Answers {
 public:
  // Takes the time of the call from the clock.
  explicit Answers(const ir::Program& program);

  // An answer that needs no waiting: one from an earlier attempt to the same outside and arguments,
  // each once; or else the script's; or else that of the clock, of chance or about the caller.
  std::optional<std::string> find(const OutsideCall& question);

  // For a question that `find` had no answer to. The next attempt finds it.
  void add(const OutsideCall& question, std::string answer);

  void start_attempt();

  // Those that this attempt has used, in order, as a JSON list.
  std::string json() const;

  Identity caller;
  int64_t time_ms = 0;
  // It is not asked about the caller. It may be null, and must not wait.
  std::function<std::optional<std::string>(const OutsideCall&)> script;

 private:
  struct Answer {
    OutsideCall question;
    std::string value;
  };

  std::optional<std::string> fresh(const OutsideCall& question) const;

  const ir::Program& program_;
  std::vector<Answer> answers_;  // Those that are used come first, in order.
  size_t used_ = 0;
};

// The least and the most that a `random` may answer.
std::pair<int64_t, int64_t> bounds_of(const ir::Program& program, const OutsideCall& question);

// The answer that a word gives, as `parse_word` reads it. A boundary's may be its result alone,
// which leaves its `&mut` parameters as they were. Throws an Error.
std::string read_answer(const ir::Program& program, const OutsideCall& question,
                        std::string_view word);

// The answer of a `think` that said `text`, or failed. Throws an Error if that is not of its type.
std::string thought(const ir::Program& program, const OutsideCall& question,
                    std::optional<std::string_view> text);

}  // namespace lockstep
