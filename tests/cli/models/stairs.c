/* A climber goes up three stairs beside a light that blinks. */
#include "settings.h"

#define SETTINGS(X)                                                                 \
  X(blinks, 1) /* Without the light, runs end. */                                   \
  X(last_stair, 3)                                                                  \
  X(needs_light, 0) /* Climbing is possible again and again, but never stays so. */ \
  X(slides, 0)      /* From the top, back down for good. */                         \
  X(needs_push, 0)  /* Only a fault gets the climber off the ground. */             \
  X(lazy, 0)        /* Only an action that is never owed does. */                   \
  X(climbers, 1)
typedef struct Settings {
  SETTINGS(FIELD)
} Settings;

typedef struct Stairs {
  uint8_t stair;
  bool light;
  bool fallen;
} Stairs;
enum { TOP = 3 };

static const Settings* settings_of(const lockstep_context* context) { return context->settings; }

static Stairs* take(lockstep_context* context, const Stairs* now) {
  return LOCKSTEP_TAKE(context, now, 0);
}

static void blink(lockstep_context* context, const void* state) {
  const Stairs* now = state;
  if (settings_of(context)->blinks) take(context, now)->light = !now->light;
}

static void climb(lockstep_context* context, const void* state) {
  const Settings* settings = context->settings;
  const Stairs* now = state;
  if (now->fallen || (settings->needs_light && !now->light)) return;
  if (now->stair == 0 && (settings->needs_push || settings->lazy)) return;
  if (now->stair < settings->last_stair) ++take(context, now)->stair;
  if (now->stair == TOP && settings->slides) *take(context, now) = (Stairs){1, now->light, true};
}

static void push(lockstep_context* context, const void* state) {
  const Stairs* now = state;
  if (settings_of(context)->needs_push && now->stair == 0) take(context, now)->stair = 1;
}

static void bother(lockstep_context* context, const void* state) {
  const Stairs* now = state;
  if (settings_of(context)->lazy && now->stair == 0) take(context, now)->stair = 1;
}

static uint8_t stair_of(const lockstep_world* world) {
  return ((const Stairs*)world->shared)->stair;
}
static bool on_first(const lockstep_world* world) { return stair_of(world) == 1; }
static bool on_top(const lockstep_world* world) { return stair_of(world) == TOP; }
static bool below_top(const lockstep_world* world) { return !on_top(world); }
static bool moves_up(const lockstep_world* before, const lockstep_world* after) {
  return stair_of(after) >= stair_of(before);
}
static uint32_t climbers(const lockstep_world* world) {
  return ((const Settings*)world->settings)->climbers;
}

static const lockstep_core core = {
    .abi = LOCKSTEP_CORE_ABI,
    .name = "stairs",
    .settings = LOCKSTEP_SETTINGS(SETTINGS(DESCRIBE)),
    .actions =
        LOCKSTEP_ACTIONS({.name = "Blink", .next = blink, .fairness = LOCKSTEP_WEAKLY_FAIR},
                         {.name = "Climb", .next = climb, .fairness = LOCKSTEP_WEAKLY_FAIR},
                         {.name = "Push", .next = push, .fairness = LOCKSTEP_FAULT},
                         {.name = "Bother", .next = bother, .fairness = LOCKSTEP_NEVER_OWED}),
    .state = LOCKSTEP_TYPE(Stairs),
};

LOCKSTEP_MODEL(stairs, core, {LOCKSTEP_EVENTUALLY("eventually", on_top)},
               {LOCKSTEP_ALWAYS_EVENTUALLY("always_eventually", on_top)},
               {LOCKSTEP_LEADS_TO("leads_to", on_first, on_top), .subjects = climbers},
               {LOCKSTEP_CAN_REACH("can_reach", on_top)},
               {LOCKSTEP_REACHES_WITHIN("reaches_within", 6, on_top)},
               {LOCKSTEP_REACHES_WITHIN("reaches_too_soon", 5, on_top)},
               {LOCKSTEP_WHEN_QUIESCENT(on_top)}, {LOCKSTEP_INVARIANT(below_top)},
               {LOCKSTEP_ACTION_PROPERTY(moves_up)});
