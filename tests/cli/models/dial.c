/* A dial that turns to 3. Lines that no world reaches say so, unless `last` is above 5. */
#include "settings.h"

#define SETTINGS(X) X(last, 3)
typedef struct Settings {
  SETTINGS(FIELD)
} Settings;

typedef struct Dial {
  uint32_t position;
  uint32_t clicks;
} Dial;

void turn(Dial* dial);
void overheat(lockstep_context* context, Dial* dial);

/* Compilers inline it, and keep a copy that nothing calls. */
void turn(Dial* dial) {
  const uint32_t before = dial->position;
  dial->position = before + 1;
  dial->clicks += before;
}

__attribute__((noinline)) void overheat(lockstep_context* context, Dial* dial) { /* unreached */
  dial->clicks = 1000;                                                           /* unreached */
  lockstep_cancel(context, 1);                                                   /* unreached */
} /* unreached */

static void step(lockstep_context* context, void* state, const lockstep_event* event) {
  Dial* dial = state;
  if (event->kind == LOCKSTEP_TIMER) turn(dial);
  if (dial->position == 5) {
    overheat(context, dial); /* unreached */
  }
  if (dial->position == ((const Settings*)context->settings)->last) return;
  /* The two arms end alike, so compilers merge them. */
  if (dial->position % 2 == 0) {
    lockstep_cancel(context, 2);
    lockstep_arm(context, 0, 1);
  } else {
    lockstep_cancel(context, 3);
    lockstep_arm(context, 0, 1);
  }
}

static bool in_range(const lockstep_world* world) {
  return ((const Dial*)lockstep_state(world, 0))->position < 10;
}

static const lockstep_core core = {
    .abi = LOCKSTEP_CORE_ABI,
    .name = "dial",
    .settings = LOCKSTEP_SETTINGS(SETTINGS(DESCRIBE)),
    .roles = LOCKSTEP_ROLES({.step = step, .state = LOCKSTEP_TYPE(Dial)}),
    .nodes = 1,
};

LOCKSTEP_MODEL(dial, core, {LOCKSTEP_INVARIANT(in_range)});
