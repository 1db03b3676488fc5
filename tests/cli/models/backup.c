/* Node 0 has node 1 store an entry, and is done once that is durable. */
#include <lockstep/model.h>

#if LOCKSTEP_BUG(does_not_build)
#error "this bug breaks the build"
#endif

typedef enum Kind { STORE = 1, STORED } Kind;

typedef struct Message {
  Kind kind;
  uint32_t entry;
} Message;

typedef struct Node {
  uint32_t done;
} Node;

static void send(lockstep_context* context, uint32_t to, Kind kind, uint32_t entry) {
  const Message message = {.kind = kind, .entry = entry};
  lockstep_send(context, to, &message, sizeof message);
}

static void on_message(lockstep_context* context, Node* self, const Message* message) {
  if (message->kind == STORED) {
    if (!LOCKSTEP_BUG(ignores_answer)) self->done = message->entry;
    return;
  }
  lockstep_persist(context, &message->entry, sizeof message->entry);
  if (LOCKSTEP_BUG(early_answer)) send(context, 0, STORED, message->entry);
  if (LOCKSTEP_BUG(crashes)) __builtin_abort();
}

static void step(lockstep_context* context, void* state, const lockstep_event* event) {
  if (event->kind == LOCKSTEP_START && context->node == 0) {
    send(context, 1, STORE, 42);
    if (LOCKSTEP_BUG(harmless)) send(context, 1, STORE, 42);
  }
  if (event->kind == LOCKSTEP_MESSAGE) on_message(context, state, event->data);
  if (event->kind == LOCKSTEP_WRITTEN) send(context, 0, STORED, *(const uint32_t*)event->data);
}

static bool is_done(const lockstep_world* world) {
  return ((const Node*)lockstep_state(world, 0))->done != 0;
}
static bool is_stored(const lockstep_world* world) {
  return *(const uint32_t*)lockstep_disk(world, 1) != 0;
}

static bool durable(const lockstep_world* world) {
  return !is_done(world) || is_stored(world) || lockstep_fail(world, "the entry is not on disk");
}

static const lockstep_core core = {
    .abi = LOCKSTEP_CORE_ABI,
    .name = "backup",
    .roles = LOCKSTEP_ROLES(
        {.step = step, .state = LOCKSTEP_TYPE(Node), .record = LOCKSTEP_TYPE(uint32_t)}),
    .message = LOCKSTEP_TYPE(Message),
    .nodes = 2,
};

LOCKSTEP_MODEL(backup, core, {LOCKSTEP_INVARIANT(durable)},
               {LOCKSTEP_EVENTUALLY("finishes", is_done)},
               {LOCKSTEP_LEADS_TO("done_means_stored", is_done, is_stored)});
