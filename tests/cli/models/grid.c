/* Three counters below `size`: size^3 states, at depth 3 * size - 2. */
#include "settings.h"

#define SETTINGS(X) X(size, 4) X(forbidden_sum, 1000000000) X(wraps, 0)
typedef struct Settings {
  SETTINGS(FIELD)
} Settings;

typedef struct Grid {
  uint32_t at[3];
} Grid;

static void advance(lockstep_context* context, const void* state) {
  const Settings* settings = context->settings;
  const Grid* grid = state;
  for (int32_t axis = 0; axis < 3; ++axis) {
    if (grid->at[axis] + 1 < settings->size) {
      ++((Grid*)LOCKSTEP_TAKE(context, grid, axis))->at[axis];
    }
  }
}

/* It only ever leads to a world that is known already. */
static void wrap(lockstep_context* context, const void* state) {
  const Settings* settings = context->settings;
  const Grid* grid = state;
  if (settings->wraps && grid->at[0] + 1 == settings->size) {
    ((Grid*)LOCKSTEP_TAKE(context, grid, 0))->at[0] = 0;
  }
}

static uint32_t sum_of(const lockstep_world* world) {
  const Grid* grid = world->shared;
  return grid->at[0] + grid->at[1] + grid->at[2];
}

static bool avoids_sum(const lockstep_world* world) {
  const Settings* settings = world->settings;
  if (sum_of(world) != settings->forbidden_sum) return true;
  return lockstep_fail(world, "the sum is %u", sum_of(world));
}

static bool only_rises(const lockstep_world* before, const lockstep_world* after) {
  return sum_of(after) > sum_of(before);
}

static bool reaches_nine(const lockstep_world* world) { return sum_of(world) == 9; }

static const lockstep_core core = {
    .abi = LOCKSTEP_CORE_ABI,
    .name = "grid",
    .settings = LOCKSTEP_SETTINGS(SETTINGS(DESCRIBE)),
    .actions = LOCKSTEP_ACTIONS({.name = "Advance", .next = advance, .parameters = "axis"},
                                {.name = "Wrap", .next = wrap}),
    .state = LOCKSTEP_TYPE(Grid),
};

LOCKSTEP_MODEL(grid, core, {LOCKSTEP_INVARIANT(avoids_sum)}, {LOCKSTEP_ACTION_PROPERTY(only_rises)},
               {LOCKSTEP_WITNESS(reaches_nine)});
