/* The checker as a library, for a model that is linked into the calling program.
 *
 * While a call runs, Lockstep handles the signals of a faulting core (SIGSEGV, SIGABRT and the
 * like) and SIGVTALRM; the program's own handlers are back when it returns. Calls from several
 * threads take turns. The purity gate reads object files, so run `lockstep gate` on those as well.
 */
#ifndef LOCKSTEP_VERIFY_H
#define LOCKSTEP_VERIFY_H

#include "model.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The same numbers as the exit codes of `lockstep verify`. */
enum lockstep_verdict {
  LOCKSTEP_PASS = 0,
  LOCKSTEP_VIOLATION = 1,
  LOCKSTEP_INCOMPLETE = 2,
  LOCKSTEP_ERROR = 3
};

/* Only the library makes these, so fields may be added at the end. No string is null. */
typedef struct lockstep_report {
  uint64_t verdict;
  uint64_t states;
  uint64_t transitions;
  uint64_t depth;
  uint64_t trace_length; /* Worlds in the counterexample. */
  const char* violated;  /* The failed property's name, or "". */
  const char* text;      /* The report that `lockstep verify` prints. */
  const char* json;      /* What it prints with `--json`. */
} lockstep_report;

/* Searches every world of the model. `options` is null, or "key=value" strings that end with a null
 * pointer. The keys are nodes, network, drops, dups, crashes, crash_keeps, retries, fairness,
 * property (which may repeat), settings.NAME, workers, memory, time and max_states. The result is
 * never null. */
const lockstep_report* lockstep_verify(const lockstep_model* model, const char* const* options);

/* Runs a saved trace through the model. LOCKSTEP_VIOLATION means that it fails again, LOCKSTEP_PASS
 * that the bug is gone, and LOCKSTEP_INCOMPLETE that the trace no longer applies or met a limit. */
const lockstep_report* lockstep_replay(const lockstep_model* model, const char* trace_file);

void lockstep_free_report(const lockstep_report* result);

#ifdef __cplusplus
}

#include <initializer_list>
#include <memory>
#include <vector>

namespace lockstep {

using Result = std::shared_ptr<const lockstep_report>;

/* `const auto result = lockstep::verify(lockstep_model_paxos, {"nodes=3", "settings.rounds=2"});`
 */
inline Result verify(const lockstep_model& model, std::initializer_list<const char*> options = {}) {
  std::vector<const char*> words(options);
  words.push_back(nullptr);
  return {lockstep_verify(&model, words.data()), lockstep_free_report};
}

inline Result replay(const lockstep_model& model, const char* trace_file) {
  return {lockstep_replay(&model, trace_file), lockstep_free_report};
}

}  // namespace lockstep
#endif

#endif
