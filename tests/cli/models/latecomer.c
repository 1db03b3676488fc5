/* The properties look at the disk only from the second level on, where two worlds differ in nothing
 * else. The first of the two is fine, and the second is not. */
#include <lockstep/model.h>

static void step(lockstep_context* context, void* state, const lockstep_event* event) {
  bool* has_written = state;
  if (*has_written) return;
  *has_written = event->kind == LOCKSTEP_WRITTEN;
  const uint32_t record = *has_written ? 1 : 2 * lockstep_choose(context, 2);
  lockstep_persist(context, &record, sizeof record);
}

static bool is_new(const lockstep_world* world) { return !*(const bool*)lockstep_state(world, 0); }
static uint32_t disk(const lockstep_world* world) {
  return *(const uint32_t*)lockstep_disk(world, 0);
}

static bool stays_low(const lockstep_world* world) { return is_new(world) || disk(world) < 2; }
static bool never_falls(const lockstep_world* before, const lockstep_world* after) {
  return is_new(before) || disk(after) >= disk(before);
}

static const lockstep_core core = {
    .abi = LOCKSTEP_CORE_ABI,
    .name = "latecomer",
    .roles = LOCKSTEP_ROLES(
        {.step = step, .state = LOCKSTEP_TYPE(bool), .record = LOCKSTEP_TYPE(uint32_t)}),
    .nodes = 1,
};

LOCKSTEP_MODEL(latecomer, core, {LOCKSTEP_INVARIANT(stays_low)},
               {LOCKSTEP_ACTION_PROPERTY(never_falls)});
