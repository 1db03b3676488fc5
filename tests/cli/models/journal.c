/* Clients ask one node for the keys a, b and c. It chooses a digit for each, puts that in its map,
 * and appends the key to a state that grows. */
#include "settings.h"

#define SETTINGS(X) X(room, 3) X(most_ones, 3) X(most_steps, 4)
typedef struct Settings {
  SETTINGS(FIELD)
} Settings;

typedef struct Seen {
  uint32_t steps;
} Seen;

static void step(lockstep_context* context, void* state, const lockstep_event* event) {
  (void)state;
  if (event->kind != LOCKSTEP_REQUEST) return;
  const uint64_t length = context->state_size;
  if (length == ((const Settings*)context->settings)->room) {
    lockstep_out_of_room(context, "the journal");
  }
  char* digit = lockstep_scratch(context, 1);
  *digit = (char)('0' + lockstep_choose(context, 2));
  lockstep_put(context, (lockstep_bytes){event->data, 1}, (lockstep_bytes){digit, 1});
  ((char*)lockstep_resize(context, length + 1))[length] = *(const char*)event->data;
}

static void requests(lockstep_context* context) {
  for (const char* key = "abc"; *key; ++key) lockstep_offer(context, 0, key, 1);
}

static bool few_ones(const lockstep_world* world) {
  uint32_t ones = 0;
  for (uint32_t index = 0; index < lockstep_read(world, LOCKSTEP_PART_STATE, 0, 0).size; ++index) {
    ones += *(const char*)lockstep_read(world, LOCKSTEP_PART_VALUES, 0, index).data == '1';
  }
  return ones <= ((const Settings*)world->settings)->most_ones;
}

static bool appends_one(void* history, const lockstep_step* step) {
  (void)history;
  return step->after.size == step->before.size + (step->event->kind == LOCKSTEP_REQUEST);
}

/* Crashes empty the node, so only a history can count its steps. */
static bool few_steps(void* history, const lockstep_step* step) {
  Seen* seen = history;
  if (++seen->steps <= ((const Settings*)step->world->settings)->most_steps) return true;
  return lockstep_fail(step->world, "this is step %u", seen->steps);
}

static const lockstep_core core = {
    .abi = LOCKSTEP_CORE_ABI,
    .name = "journal",
    .settings = LOCKSTEP_SETTINGS(SETTINGS(DESCRIBE)),
    .roles = LOCKSTEP_ROLES({.step = step}),
    .requests = requests,
    .request = LOCKSTEP_TYPE(char),
    .nodes = 1,
};

LOCKSTEP_MODEL(journal, core, {LOCKSTEP_INVARIANT(few_ones)}, {LOCKSTEP_STEP_PROPERTY(appends_one)},
               {LOCKSTEP_STEP_PROPERTY(few_steps), .history = LOCKSTEP_TYPE(Seen)});
