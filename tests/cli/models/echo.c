/* Nodes whose own parts never change, and which may still go on for ever. */
#include "settings.h"

#define SETTINGS(X) X(echoes, 0) X(postpones, 0)
typedef struct Settings {
  SETTINGS(FIELD)
} Settings;

static void step(lockstep_context* context, void* state, const lockstep_event* event) {
  const Settings* settings = context->settings;
  if (event->kind == LOCKSTEP_START && context->node == 0) {
    lockstep_send(context, 1, NULL, 0);
  } else if (event->kind == LOCKSTEP_START && settings->postpones) {
    lockstep_arm(context, 0, 100);
  } else if (event->kind == LOCKSTEP_MESSAGE && settings->echoes) {
    lockstep_send(context, event->peer, NULL, 0);
  } else if (event->kind == LOCKSTEP_MESSAGE && settings->postpones) {
    if (!*(bool*)state) lockstep_arm(context, 0, 100);
  } else if (event->kind != LOCKSTEP_START) {
    *(bool*)state = true;
  }
}

static bool is_done(const lockstep_world* world) { return *(const bool*)lockstep_state(world, 1); }

static const lockstep_core core = {
    .abi = LOCKSTEP_CORE_ABI,
    .name = "echo",
    .settings = LOCKSTEP_SETTINGS(SETTINGS(DESCRIBE)),
    .roles = LOCKSTEP_ROLES({.step = step, .state = LOCKSTEP_TYPE(bool)}),
    .nodes = 2,
};

LOCKSTEP_MODEL(echo, core, {LOCKSTEP_EVENTUALLY("finishes", is_done)});
