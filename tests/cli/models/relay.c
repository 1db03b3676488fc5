/* A 4 KiB parcel passes once along a line of nodes with 64 KiB states. Only last bytes differ. */
#include <lockstep/model.h>

typedef struct Parcel {
  uint8_t filler[4095];
  uint8_t hops;
} Parcel;
typedef struct Depot {
  uint8_t filler[65535];
  uint8_t hops;
} Depot;

static void step(lockstep_context* context, void* state, const lockstep_event* event) {
  Depot* self = state;
  if (event->kind == LOCKSTEP_MESSAGE) {
    self->hops = ((const Parcel*)event->data)->hops;
  } else if (event->kind != LOCKSTEP_START || context->node != 0) {
    return;
  }
  const Parcel parcel = {.hops = self->hops + 1};
  if (context->node + 1 < context->nodes) {
    lockstep_send(context, context->node + 1, &parcel, sizeof parcel);
  }
}

static bool arrives(const lockstep_world* world) {
  return ((const Depot*)lockstep_state(world, world->nodes - 1))->hops == world->nodes - 1;
}

static const lockstep_core core = {
    .abi = LOCKSTEP_CORE_ABI,
    .name = "relay",
    .roles = LOCKSTEP_ROLES({.step = step, .state = LOCKSTEP_TYPE(Depot)}),
    .message = LOCKSTEP_TYPE(Parcel),
};

LOCKSTEP_MODEL(relay, core, {LOCKSTEP_WHEN_QUIESCENT(arrives)});
