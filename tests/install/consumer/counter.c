#include "counter.h"

static void step(lockstep_context* context, void* state, const lockstep_event* event) {
  Counter* const counter = state;
  if (event->kind != LOCKSTEP_REQUEST) return;
  counter->requests_served++;
  lockstep_reply(context, event->token, counter, sizeof *counter);
}

static void requests(lockstep_context* context) {
  for (uint32_t client = 0; client < 2; client++) {
    lockstep_offer(context, 0, &client, sizeof client);
  }
}

const lockstep_core counter_core = {
    .abi = LOCKSTEP_CORE_ABI,
    .name = "counter",
    .roles = LOCKSTEP_ROLES({.name = "counter", .step = step, .state = LOCKSTEP_TYPE(Counter)}),
    .requests = requests,
    .request = LOCKSTEP_TYPE(uint32_t),
    .reply = LOCKSTEP_TYPE(Counter),
    .nodes = 1,
};
