#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/options.h"
#include "core/model.h"
#include "world/parts.h"
#include "world/step_cache.h"

namespace lockstep {

// Of an inbox, of a node's pending writes, and of its replies.
inline constexpr size_t max_queue_length = 4096;

class Hosting;

struct Environment {
  Network network = Network::tcp;
  CrashKeeps crash_keeps = CrashKeeps::subset;
  Fairness fairness = Fairness::weak;
  Budget budget;

  bool has_links() const { return network == Network::tcp || network == Network::fifo; }
};

struct ClientRequest {
  uint32_t node = 0;
  Blob body = Blob::empty;
};

// One question for the user's code: a function of a property, about one subject.
struct Check {
  uint16_t property = 0;  // Index among the selected.
  uint32_t subject = 0;
  bool (*holds)(const lockstep_world*) = nullptr;
  bool (*allows)(const lockstep_world*, const lockstep_world*) = nullptr;
  std::atomic<bool>* witnessed = nullptr;  // Set for a witness, which cannot fail in one world.

  bool operator==(const Check&) const = default;
};

// A model in its environment: all that the workers of one run share.
class System {
 public:
  // Throws an Error for options that do not fit the model. Needs a Containment.
  System(const lockstep_model& descriptor, const Options& options, bool constant_hash = false);
  ~System();
  System(const System&) = delete;
  System& operator=(const System&) = delete;

  // The options with nothing left unsaid.
  Options resolved_options() const;

  // Whether a selected property needs_graph.
  bool has_liveness() const;

  World unstarted_world() const { return World(parts.field_count()); }

  uint32_t subject_count(uint16_t property) const { return subject_counts_[property]; }

  // One for each subject of a selected property.
  std::vector<Check> checks_of(uint16_t property, bool premise = false) const;

  // Stops asking about witnesses that have been found, and returns whether there were any. No
  // worker may be running.
  bool retire_witnesses();

  Model model;
  Environment environment;
  Parts parts;
  StepCache step_cache;
  std::unique_ptr<Hosting> hosting;  // Null for a pure core.
  bool writes_at_once = false;       // Whether a node can crash inside a step.
  std::optional<World> origin;       // Where a prefix led. It takes the place of the starts.
  std::vector<ClientRequest> requests;
  std::vector<const Property*> properties;  // The selected ones, in the model's order.
  bool has_observers = false;
  bool has_history = false;

  std::vector<Check> world_checks;  // Invariants, and witnesses that are still missing.
  std::vector<Check> quiescence_checks;
  std::vector<Check> edge_checks;

  // What the search has seen happen, for coverage and the vacuity rules. Relaxed accesses suffice
  // for all of these: they only ever rise, and are read after the workers have stopped.
  std::deque<std::atomic<uint32_t>> events_seen;  // For each role, a bit for each kind.
  std::deque<std::atomic<bool>> actions_taken;
  std::atomic<bool> request_answered = false;

 private:
  void read_environment(const Options& options);
  void read_requests();
  void select_properties(const std::vector<std::string>& names);
  void intern_unstarted_world();

  std::vector<uint32_t> subject_counts_;
  std::deque<std::atomic<bool>> witnessed_;
};

std::string_view kind_name(const Property& property);

// Whether only the finished graph can decide it.
inline bool needs_graph(const Property& property) {
  return property.kind >= LOCKSTEP_KIND_EVENTUALLY;
}

}  // namespace lockstep
