/* Every other node sends node 0 the same message, `copies` times. All start with equal states. */
#include "settings.h"

#define SETTINGS(X) X(copies, 1) X(ticks, 0) X(floods, 0)
typedef struct Settings {
  SETTINGS(FIELD)
} Settings;

typedef struct Mailbox {
  uint32_t received;
  uint32_t senders; /* A bit for each. */
  uint32_t resets;
  uint32_t ticks;
} Mailbox;

static void send(lockstep_context* context) {
  const uint8_t note = 7;
  lockstep_send(context, 0, &note, sizeof note);
}

static void step(lockstep_context* context, void* state, const lockstep_event* event) {
  const Settings* settings = context->settings;
  Mailbox* self = state;
  switch (event->kind) {
    case LOCKSTEP_START:
      if (context->node == 0) break;
      for (uint32_t copy = 0; copy < settings->copies; ++copy) send(context);
      if (settings->ticks || settings->floods) lockstep_arm(context, 0, 1);
      break;
    case LOCKSTEP_MESSAGE:
      if (!settings->floods) ++self->received;
      self->senders |= 1U << event->peer;
      break;
    case LOCKSTEP_TIMER:
      if (settings->floods) send(context);
      if (settings->floods || ++self->ticks < settings->ticks) lockstep_arm(context, 0, 1);
      break;
    default: ++self->resets;
  }
}

static const Mailbox* mailbox(const lockstep_world* world) { return lockstep_state(world, 0); }

static uint32_t sent(const lockstep_world* world) {
  return (world->nodes - 1) * ((const Settings*)world->settings)->copies;
}

static bool none_extra(const lockstep_world* world) {
  return mailbox(world)->received <= sent(world);
}
static bool no_reset(const lockstep_world* world) { return mailbox(world)->resets == 0; }

static bool all_arrive(const lockstep_world* world) {
  return mailbox(world)->received == sent(world) &&
         mailbox(world)->senders == (1U << world->nodes) - 2;
}

static const lockstep_core core = {
    .abi = LOCKSTEP_CORE_ABI,
    .name = "mailbox",
    .settings = LOCKSTEP_SETTINGS(SETTINGS(DESCRIBE)),
    .roles = LOCKSTEP_ROLES({.step = step, .state = LOCKSTEP_TYPE(Mailbox)}),
    .message = LOCKSTEP_TYPE(uint8_t),
    .nodes = 2,
};

LOCKSTEP_MODEL(mailbox, core, {LOCKSTEP_INVARIANT(none_extra)}, {LOCKSTEP_INVARIANT(no_reset)},
               {LOCKSTEP_WHEN_QUIESCENT(all_arrive)});
