#include <lockstep/model.h>

#include "twophase.h"

static bool consistent(const lockstep_world* world) {
  const Transaction* now = world->shared;
  if (!now->committed || !now->aborted) return true;
  return lockstep_fail(world, "manager %d has committed, and manager %d has aborted",
                       first_manager(now->committed), first_manager(now->aborted));
}

/* Without this, a coordinator that always aborts would be `consistent`. */
static bool all_commit(const lockstep_world* world) {
  const Transaction* now = world->shared;
  return now->committed == all_managers(world->settings);
}

static bool all_finished(const lockstep_world* world) {
  const Transaction* now = world->shared;
  return (now->committed | now->aborted) == all_managers(world->settings);
}

LOCKSTEP_MODEL(twophase, twophase_core, {LOCKSTEP_INVARIANT(consistent)},
               {LOCKSTEP_WITNESS(all_commit)}, {LOCKSTEP_EVENTUALLY("all_finish", all_finished)});
