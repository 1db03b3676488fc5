#pragma once

#include "explore/trials.h"

namespace lockstep::exploration {

// All that is said of one lifecycle: of its declared graph, and of the handlers that move it.
class LifecycleCheck {
 public:
  LifecycleCheck(Inquiry& inquiry, ir::LifecycleId id);

  // What needs no search.
  void check_graph();

  // For the main search. Nothing if no handler moves the lifecycle, or if it is not asked for.
  std::optional<Trial> deadlock_trial() const;

  // Takes in which edges the main search saw taken. It must come before any other search.
  void observe(const CellSearch& search);

  // `search` is null if the program has no handlers. `deadlock` is the trial's place, if it had
  // one.
  void check_code(CellSearch* search, Judgement& main, std::optional<size_t> deadlock,
                  const std::vector<Expectation>& expectations);

  bool is_moved() const { return !movers_.empty(); }

 private:
  Claim claim(std::string name, std::string kind, std::string words) const;
  void name_edges();
  void check_isolation();
  void describe_handlers(bool is_whole);
  Objection graph_objection(std::string reason, const StatePath& path) const;
  std::string edge_list(const std::set<StatePair>& edges) const;
  std::string id_text(const Place& instance) const;
  uint32_t state_in(Words world, const Place& instance) const;
  bool is_unborn(const Places& places, Words world, const Place& instance) const;
  bool is_over(const Places& places, Words world, const Place& instance) const;
  Objection stuck(CellSearch& search, const Found& found, const Place& instance) const;

  void check_on_graph(CellSearch* search, const Expectation& expectation);
  void check_progress(CellSearch& search, const Expectation& expectation, bool never_sticks);
  std::optional<Objection> find_lingering(CellSearch& search, const Monitor& monitor,
                                          const Place& instance, std::string& why_open) const;
  bool has_sure_way_out(const Monitor& monitor) const;

  Inquiry& inquiry_;
  Ledger& ledger_;
  ir::LifecycleId id_;
  const ir::Lifecycle& lifecycle_;
  const StateGraph graph_;
  std::string section_;
  std::optional<ir::LifecycleId> first_region_;  // Of its cell, unless this is it.
  std::vector<ir::FunctionId> movers_;
  std::set<StatePair> named_;
  StateSet has_named_exit_;
  std::map<ir::FunctionId, std::set<StatePair>> taken_by_;
  std::set<StatePair> taken_;
  StateSet has_sure_exit_;
  bool was_steering_cut_ = false;
};

}  // namespace lockstep::exploration
