#pragma once

#include <optional>

#include "core/zone.h"
#include "world/failure.h"
#include "world/system.h"

namespace lockstep {

// What the selected properties can see of a step. `none` if that is nothing.
ObservationId record_observation(System& system, const StepInput& input, const StepOutput& output);
ObservationId record_observation(System& system, const Action& action, Blob before, Blob after);
ObservationId chain_observations(System& system, ObservationId first, ObservationId second);

struct Observed {
  PartId history = 0;
  std::optional<Failure> failure;
};

// Shows steps to the properties that watch them. Each worker has its own.
class Observers {
 public:
  explicit Observers(System& system) : system_(system) {}

  Observed observe(PartId history, ObservationId observation);

 private:
  Observed observe_step(PartId history, ObservationId observation, size_t which);
  std::optional<Failure> ask(uint16_t index, const lockstep_step& seen, Blob& history);

  System& system_;
  Zone first_{Side::first};
  Zone second_{Side::second};
};

}  // namespace lockstep
