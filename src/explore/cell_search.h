#pragma once

#include <memory>

#include "explore/cell_game.h"

namespace lockstep::exploration {

// Searches of a program's cells under one set of bounds. They share what the code has been seen to
// do, and each starts over whenever it turns up something that it should have had from the start.
class CellSearch {
 public:
  using Goals = std::function<std::vector<Goal>(CellGame&)>;

  CellSearch(const Inquiry& inquiry, Bounds bounds, Sampling sampling);

  // `soundness_goal` comes before the goals. Past `cap` states it gives nothing.
  std::optional<Found> run(const Scenario& scenario, const Goals& goals,
                           std::optional<uint64_t> cap = {});

  // A new game, which replaces the last.
  CellGame& set_up(const Scenario& scenario);

  // After values have been added to the menu.
  void refresh();

  // The places of a lifecycle's instances, in the order of their ids.
  std::vector<const Place*> instances(ir::LifecycleId lifecycle) const;

  const Inquiry& inquiry;
  const Bounds bounds;
  Menu menu;
  CallCache cache;
  std::unique_ptr<Repertoire> repertoire;
  std::unique_ptr<CellGame> game;
  bool was_cut = false;  // In the last search.
  bool was_steering_cut = false;

 private:
  size_t instance_count() const;
  bool offer_computed_values();

  size_t words_ = 0;
  int offers_left_ = 3;
};

}  // namespace lockstep::exploration
