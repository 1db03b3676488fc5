/* One node with a heartbeat that never stops, and an alarm that should ring. */
#include "settings.h"

#define SETTINGS(X) X(postpones, 0) X(forgets, 0)
typedef struct Settings {
  SETTINGS(FIELD)
} Settings;

typedef enum Timer { HEARTBEAT, ALARM } Timer;
typedef struct Watchdog {
  bool beat;
  bool rang;
} Watchdog;

static void step(lockstep_context* context, void* state, const lockstep_event* event) {
  const Settings* settings = context->settings;
  Watchdog* self = state;
  const bool starts = event->kind == LOCKSTEP_START;
  if (!starts && event->timer == ALARM) {
    self->rang = true;
    return;
  }
  self->beat = !self->beat;
  lockstep_arm(context, HEARTBEAT, 1);
  if (starts ? !settings->forgets : settings->postpones) lockstep_arm(context, ALARM, 10);
}

static bool rang(const lockstep_world* world) {
  return ((const Watchdog*)lockstep_state(world, 0))->rang;
}

static const lockstep_core core = {
    .abi = LOCKSTEP_CORE_ABI,
    .name = "watchdog",
    .settings = LOCKSTEP_SETTINGS(SETTINGS(DESCRIBE)),
    .roles = LOCKSTEP_ROLES(
        {.step = step, .state = LOCKSTEP_TYPE(Watchdog), .timer = LOCKSTEP_TYPE(Timer)}),
    .nodes = 1,
};

LOCKSTEP_MODEL(watchdog, core, {LOCKSTEP_EVENTUALLY("rings", rang)});
