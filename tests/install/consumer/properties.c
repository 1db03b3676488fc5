#include <lockstep/model.h>

#include "counter.h"

static bool counts_every_reply(const lockstep_world* world) {
  const Counter* const counter = lockstep_state(world, 0);
  return lockstep_reply_at(world, 0, counter->requests_served) == NULL;
}

LOCKSTEP_MODEL(counter, counter_core, {LOCKSTEP_INVARIANT(counts_every_reply)});
