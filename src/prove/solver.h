#pragma once

#include <map>
#include <mutex>

#include "prove/prove.h"
#include "prove/question.h"
#include "prove/z3.h"

namespace lockstep::proving {

// What all threads have in common. Once there is trouble, z3 is asked nothing more.
struct Shared {
  const ProofCache& cache;
  std::mutex mutex;  // For the cache and all that follows.
  std::optional<Installation> installation;
  std::string trouble;
  int timeouts = 0;
};

struct Answer {
  enum class Verdict : uint8_t { unknown, impossible, possible };

  Verdict verdict = Verdict::unknown;
  Theory theory = Theory::integers;
  std::map<Term, Integer> values;  // Of what was watched, if it is possible.

  bool is_impossible() const { return verdict == Verdict::impossible; }
  bool is_possible() const { return verdict == Verdict::possible; }
};

// Answers the questions about one function, within a budget. Its replies are one record of the
// cache, in which each is found by the digest of its question.
class Solver {
 public:
  // `process` belongs to the thread that asks.
  Solver(Shared& shared, std::optional<Z3>& process, std::string name)
      : shared_(shared), process_(process), name_(std::move(name)) {}

  // Whether `goal` can be true. It tries harder, and in either theory, before it gives up.
  Answer decide(const Terms& terms, Term goal, const Value& watched = {});
  // One try.
  Answer ask(const Terms& terms, Term goal, const Value& watched, Theory theory);

  // Every answer is then unknown.
  bool is_spent() const { return terms_left_ == 0; }

  void save();

  // How many questions were answered from earlier runs, and how many were not.
  size_t hits = 0;
  size_t misses = 0;

 private:
  struct Reply {
    std::string text;
    bool is_new = false;
    bool is_used = false;
  };

  Answer pose(const Terms& terms, const Value& cone, Term goal, const Value& watched, Theory theory,
              bool afresh);
  std::optional<std::string> reply_to(const std::string& question, size_t watched);
  std::optional<std::string> run(const std::string& question, size_t watched);
  void load();

  Shared& shared_;
  std::optional<Z3>& process_;
  std::string name_;
  std::string key_;  // Empty until the record is loaded.
  std::map<std::string, Reply> replies_;
  size_t terms_left_ = 600'000;
  int hard_tries_left_ = 12;
};

}  // namespace lockstep::proving
