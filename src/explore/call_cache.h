#pragma once

#include <deque>
#include <mutex>

#include "explore/inquiry.h"
#include "explore/menu.h"
#include "explore/places.h"

namespace lockstep::exploration {

// A function with its arguments. Its endings depend only on what it reads, so they are kept in a
// tree: each fork is the next thing that the code reads, and each branch what it finds there.
struct Call {
  struct Fork;
  // Open addressing, at most half full. A branch is never changed once its `fork` is set.
  struct Branch {
    uint32_t found = 0;
    std::atomic<Fork*> fork = nullptr;
  };
  using Branches = std::vector<Branch>;

  struct Reading {
    uint32_t place = 0;  // Zero asks which entry follows `after`.
    bool is_before = false;
    std::string prefix;
    std::string after;
    bool operator==(const Reading&) const = default;
  };

  struct Fork {
    bool is_leaf = false;
    uint32_t count = 0;
    std::atomic<Branches*> branches = nullptr;
    Reading reading;
    std::vector<const Ending*> endings;
  };

  std::optional<ir::FunctionId> function;  // Nothing for a command that has no model.
  std::string arguments;
  uint32_t command_place = 0;  // If it performs a command.
  std::atomic<Fork*> root = nullptr;
};

// A search has run compiled code more often than it was allowed to.
struct Overworked : Error {
  Overworked() : Error("too many calls") {}
};

// Runs a cell's compiled code once for each different thing that it can read. A hit takes no lock.
class CallCache {
 public:
  CallCache(const Inquiry& inquiry, Menu& menu, const Bounds& bounds);

  // One thread at a time.
  Call& call(ir::FunctionId function, const std::string& arguments);

  // Those that change something or are bugs; for the host's calls and for predicates, all of them.
  const std::vector<const Ending*>& endings(Call& call, Words world, Words before = {}) {
    const Call::Fork* fork = call.root.load(std::memory_order_acquire);
    while (fork != nullptr && !fork->is_leaf) {
      fork = follow(*fork, look(fork->reading, world, before));
    }
    return fork != nullptr ? fork->endings : learn(call, world, before);
  }

  // The place of an instance's state. One thread at a time.
  const Place& instance(ir::LifecycleId lifecycle, const std::string& encoded_id);

  // Throws Outgrown. One thread at a time.
  std::vector<uint32_t> world_of(const Estate& estate, size_t words);

  Places places;
  std::deque<Ending> all_endings;
  // For each check that has refused a call of each handler, one such call.
  std::map<std::pair<ir::CheckId, ir::FunctionId>, std::string> refusals;
  std::optional<uint64_t> most_runs;  // Past which it throws Overworked.

 private:
  class Recorder;

  uint32_t look(const Call::Reading& reading, Words world, Words before) const {
    const Words read = reading.is_before ? before : world;
    return reading.place != 0 ? Places::read(read, reading.place)
                              : places.next_entry(read, reading.prefix, reading.after);
  }

  static Call::Fork* follow(const Call::Fork& fork, uint32_t found) {
    const Call::Branches* const branches = fork.branches.load(std::memory_order_acquire);
    for (size_t index = found; branches != nullptr; ++index) {
      const Call::Branch& branch = (*branches)[index & (branches->size() - 1)];
      Call::Fork* const next = branch.fork.load(std::memory_order_acquire);
      if (next == nullptr || branch.found == found) return next;
    }
    return nullptr;
  }

  const std::vector<const Ending*>& learn(Call& call, Words world, Words before);
  void graft(Call::Fork& fork, uint32_t found, Call::Fork* next);
  void run_every_way(const Call& call, Words world, Words before, std::vector<const Ending*>& into);
  void keep(const Call& call, Words world, std::vector<Question> questions, Returned returned,
            std::vector<const Ending*>& into);
  void note_write(Words world, std::string_view key, const std::optional<std::string>& value,
                  Ending& ending);
  void note_act(const Act& act, Ending& ending);
  void note_outcome(const Call& call, Ending& ending);
  Place* stored(std::string_view key);

  const Inquiry& inquiry_;
  const ir::Program& program_;
  Menu& menu_;
  Bounds bounds_;
  std::mutex mutex_;
  CheckedInvoker invoker_;
  uint64_t runs_ = 0;
  std::vector<Call::Reading> readings_;  // Of the call that is being learnt.
  std::map<std::pair<ir::FunctionId, std::string>, Call*> known_calls_;
  std::deque<Call> calls_;
  std::deque<Call::Fork> forks_;
  std::deque<Call::Branches> branches_;
};

}  // namespace lockstep::exploration
