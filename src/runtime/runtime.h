// The one way in which a call or an event changes a store.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "journal/journal.h"
#include "runtime/answers.h"
#include "runtime/checked_reader.h"
#include "runtime/migration.h"

namespace lockstep {

// Twice the outside calls that one attempt may make, since other writers can change its questions.
inline constexpr size_t max_attempts = 2000;

struct Submission {
  ir::FunctionId function = {};
  std::string arguments;  // Encoded.
  Answers answers;
  bool again = false;  // Deliver an outcome or a deadline even if none is pending.
};

struct Reply {
  enum class Kind : uint8_t {
    done,
    refused,
    ignored,
    failed,  // By a bug: a broken contract or assertion.
    asks,    // Nothing has been written. Add an answer to `question`, and apply the call again.
  };

  Kind kind = Kind::done;
  std::string value;  // Encoded.
  // Why it is refused, ignored or failed. There is no check if the host itself refused.
  std::optional<ir::CheckId> check;
  std::string cause;  // Such as "invalid_transition".
  std::string detail;
  OutsideCall question;
  std::string printed;
  std::vector<Pending> started;  // The commands dispatched, and the deadlines left armed.
};

// These four give the words of the history.
std::string_view name_of(Reply::Kind kind);
std::string result_json(const ir::Program& program, ir::FunctionId handler, const Reply& reply);
std::string move_json(const std::string& lifecycle, const std::string& id, const std::string& from,
                      const std::string& to);
std::string arguments_json(const ir::Types& types, ir::TypeId parameters, std::string_view bytes);

// Waits for the answer to a `think` or a boundary.
using Answerer = std::function<std::string(const OutsideCall&)>;

// Runs a function or a machine to its end. It has no store.
Reply compute(const ir::Program& program, Entries entries, Submission& call,
              const Answerer& outside);

class Runtime {
 public:
  Runtime(const ir::Program& program, Entries entries, Journal& journal);

  // Each transaction starts with this, since another process may have run another source. It
  // converts the data if the store's shape is not the program's, and throws if it does not fit.
  Changes adopt();

  // Applies a call of a handler inside the caller's transaction, which may hold many. After
  // Exhausted the transaction is as it was; after any other Error it must be rolled back.
  Reply apply(Submission& call);

  // Likewise, for a caller that knows what awaits an outcome or a deadline, and settles it itself.
  Reply step(Submission& call);

  // What `step` would reply. It writes nothing.
  Reply try_out(Submission& call);

  // The whole of one call: a transaction for each attempt, and none while `outside` is asked. With
  // `fresh`, the one that commits empties the store first.
  Reply perform(Submission& call, const Answerer& outside, bool fresh = false);

 private:
  Returned invoke(Submission& call, Reply& reply);
  std::optional<int64_t> find_awaiting(const Submission& call);
  int64_t record(const Submission& call, const Reply& reply, const std::vector<Act>& acts);
  std::vector<Pending> start(const std::vector<Act>& acts, int64_t time_ms, int64_t origin);

  const ir::Program& program_;
  Journal& journal_;
  Invoker invoker_;
  CheckedReader reader_;
  StoreShape shape_;
  std::string description_;
  std::string fingerprint_;
};

}  // namespace lockstep
