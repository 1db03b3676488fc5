/* A model is a core and its properties. Only the checker reads this part; it does not ship.
 *
 * Properties are pure, like cores. They see a world only through the functions below, which lets
 * the checker reuse an answer wherever the parts that were read are the same. */
#ifndef LOCKSTEP_MODEL_H
#define LOCKSTEP_MODEL_H

#include <stdarg.h>

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Reading a world ------------------------------------------------------------------------- */

enum lockstep_part {
  LOCKSTEP_PART_STATE = 0,   /* One item. */
  LOCKSTEP_PART_DISK = 1,    /* One item. */
  LOCKSTEP_PART_PENDING = 2, /* Records that are not yet durable, oldest first. */
  LOCKSTEP_PART_TIMERS = 3,  /* Armed timers, in `number`. */
  LOCKSTEP_PART_REPLIES = 4, /* Every reply that the node has made, in byte order. */
  LOCKSTEP_PART_KEYS = 5,    /* The keys of the key-value map, in byte order... */
  LOCKSTEP_PART_VALUES = 6,  /* ...and their values. */
  LOCKSTEP_PART_INBOX = 7,   /* Messages in flight to the node; the sender is in `number`. */
  LOCKSTEP_PART_ASKED = 8,   /* Requests made of the node so far; their index is in `number`. */
  LOCKSTEP_PART_HISTORY = 9  /* One item: the history of the property that asks. */
};

/* `data` is null past the last item. */
typedef struct lockstep_item {
  const void* data;
  uint32_t size;
  uint32_t number;
} lockstep_item;

typedef struct lockstep_world lockstep_world;

struct lockstep_world {
  const void* settings;
  uint32_t nodes;     /* 1 in an actions model. */
  uint32_t subject;   /* Whom a property with `subjects` is being asked about. */
  const void* shared; /* The state of an actions model, and otherwise null. */
  lockstep_item (*read)(const lockstep_world*, uint32_t part, uint32_t node, uint32_t index);
  void (*explain)(const lockstep_world*, const char* format, va_list arguments);
};

static inline lockstep_item lockstep_read(const lockstep_world* world, enum lockstep_part part,
                                          uint32_t node, uint32_t index) {
  return world->read(world, part, node, index);
}

static inline const void* lockstep_state(const lockstep_world* world, uint32_t node) {
  return lockstep_read(world, LOCKSTEP_PART_STATE, node, 0).data;
}

static inline const void* lockstep_disk(const lockstep_world* world, uint32_t node) {
  return lockstep_read(world, LOCKSTEP_PART_DISK, node, 0).data;
}

/* Null past the node's last reply. */
static inline const void* lockstep_reply_at(const lockstep_world* world, uint32_t node,
                                            uint32_t index) {
  return lockstep_read(world, LOCKSTEP_PART_REPLIES, node, index).data;
}

static inline const void* lockstep_history(const lockstep_world* world) {
  return lockstep_read(world, LOCKSTEP_PART_HISTORY, 0, 0).data;
}

/* Gives the reason for a failure, as `printf` would, and returns false. */
__attribute__((format(printf, 2, 3))) static inline bool lockstep_fail(const lockstep_world* world,
                                                                       const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  world->explain(world, format, arguments);
  va_end(arguments);
  return false;
}

/* ---- Watching steps -------------------------------------------------------------------------- */

/* One step of one node, or one action of an actions model. */
typedef struct lockstep_step {
  const lockstep_world* world; /* For its settings and for `lockstep_fail`. It cannot be read. */
  uint32_t node;
  uint32_t action;              /* Actions models: the index in `lockstep_core.actions`... */
  lockstep_arguments arguments; /* ...and what the action passed to `lockstep_take`. */
  const lockstep_event* event;  /* Null in an actions model. */
  const lockstep_effect* effects;
  uint64_t effect_count;
  lockstep_bytes before; /* The state. It is zeroed before a start. */
  lockstep_bytes after;
} lockstep_step;

/* The object that clients should seem to be using, one request at a time. */
typedef struct lockstep_sequential {
  lockstep_type object; /* Starts zeroed. */
  /* Performs `request`, and writes its answer over the zeroed `reply`, which has the size of the
   * core's reply type. */
  void (*perform)(const void* settings, void* object, const void* request, void* reply);
  /* Whether a reply means "refused, and nothing was done". Optional. */
  bool (*refuses)(const void* reply);
} lockstep_sequential;

/* ---- Properties ------------------------------------------------------------------------------ */

enum lockstep_property_kind {
  LOCKSTEP_KIND_INVARIANT = 1,         /* `holds` in every world. */
  LOCKSTEP_KIND_ACTION = 2,            /* `allows` every move that changes the world. */
  LOCKSTEP_KIND_STEP = 3,              /* `observe` accepts every step. */
  LOCKSTEP_KIND_WITNESS = 4,           /* `holds` in some world. */
  LOCKSTEP_KIND_QUIESCENCE = 5,        /* `holds` where only a request or a fault can move. */
  LOCKSTEP_KIND_LINEARIZABLE = 6,      /* Requests and replies fit `sequential`. */
  LOCKSTEP_KIND_EVENTUALLY = 7,        /* Every fair run reaches `holds`. */
  LOCKSTEP_KIND_ALWAYS_EVENTUALLY = 8, /* Every fair run reaches `holds` again and again. */
  LOCKSTEP_KIND_LEADS_TO = 9,          /* In every fair run, `holds` follows each `premise`. */
  LOCKSTEP_KIND_CAN_REACH = 10,        /* From every world, some run without faults reaches it. */
  LOCKSTEP_KIND_REACHES_WITHIN = 11    /* From every world, round robin does, in `steps` steps. */
};

typedef struct lockstep_property {
  const char* name;
  uint32_t kind;
  uint32_t steps;
  bool (*holds)(const lockstep_world* world);
  bool (*premise)(const lockstep_world* world);
  bool (*allows)(const lockstep_world* before, const lockstep_world* after);
  /* When set, the property stands once for each `world->subject` below this number. It may look at
   * `settings` and `nodes` only. */
  uint32_t (*subjects)(const lockstep_world* world);
  /* Any kind may keep a history: zeroed bytes that `observe` updates after every step, and that no
   * node can see. They are part of the world only while the property is selected. Returning false
   * is a violation. */
  bool (*observe)(void* history, const lockstep_step* step);
  lockstep_type history;
  const lockstep_sequential* sequential;
} lockstep_property;

/* For `subjects`. */
static inline uint32_t lockstep_each_node(const lockstep_world* world) { return world->nodes; }

/* Each gives the first fields of a property, named after its function, so more can follow:
 *   {LOCKSTEP_INVARIANT(agreement)}
 *   {LOCKSTEP_LEADS_TO("nobody_starves", waits, holds), .subjects = lockstep_each_node} */
#define LOCKSTEP_INVARIANT(function) \
  .name = #function, .kind = LOCKSTEP_KIND_INVARIANT, .holds = (function)
#define LOCKSTEP_ACTION_PROPERTY(function) \
  .name = #function, .kind = LOCKSTEP_KIND_ACTION, .allows = (function)
#define LOCKSTEP_STEP_PROPERTY(function) \
  .name = #function, .kind = LOCKSTEP_KIND_STEP, .observe = (function)
#define LOCKSTEP_WITNESS(function) \
  .name = #function, .kind = LOCKSTEP_KIND_WITNESS, .holds = (function)
#define LOCKSTEP_WHEN_QUIESCENT(function) \
  .name = #function, .kind = LOCKSTEP_KIND_QUIESCENCE, .holds = (function)
#define LOCKSTEP_LINEARIZABLE(title, object) \
  .name = (title), .kind = LOCKSTEP_KIND_LINEARIZABLE, .sequential = (object)
#define LOCKSTEP_EVENTUALLY(title, goal) \
  .name = (title), .kind = LOCKSTEP_KIND_EVENTUALLY, .holds = (goal)
#define LOCKSTEP_ALWAYS_EVENTUALLY(title, goal) \
  .name = (title), .kind = LOCKSTEP_KIND_ALWAYS_EVENTUALLY, .holds = (goal)
#define LOCKSTEP_LEADS_TO(title, start, goal) \
  .name = (title), .kind = LOCKSTEP_KIND_LEADS_TO, .holds = (goal), .premise = (start)
#define LOCKSTEP_CAN_REACH(title, goal) \
  .name = (title), .kind = LOCKSTEP_KIND_CAN_REACH, .holds = (goal)
#define LOCKSTEP_REACHES_WITHIN(title, bound, goal) \
  .name = (title), .kind = LOCKSTEP_KIND_REACHES_WITHIN, .steps = (bound), .holds = (goal)

#define LOCKSTEP_PROPERTIES(...) LOCKSTEP_LIST(lockstep_property, __VA_ARGS__)

/* ---- The entry point ------------------------------------------------------------------------- */

typedef struct lockstep_model {
  lockstep_abi abi;
  const lockstep_core* core;
  lockstep_list properties;
} lockstep_model;

#define LOCKSTEP_MODEL_ABI {LOCKSTEP_ABI_VERSION, sizeof(lockstep_model)}

#ifdef __cplusplus
#define LOCKSTEP_DECLARE_MODEL(name) \
  extern "C" __attribute__((visibility("default"))) const lockstep_model lockstep_model_##name
#else
#define LOCKSTEP_DECLARE_MODEL(name) \
  extern __attribute__((visibility("default"))) const lockstep_model lockstep_model_##name
#endif

/* In C, defines `lockstep_model_NAME`, the symbol that `lockstep verify` looks for. */
#define LOCKSTEP_MODEL(name, core, ...)                                      \
  LOCKSTEP_DECLARE_MODEL(name);                                              \
  const lockstep_model lockstep_model_##name = {LOCKSTEP_MODEL_ABI, &(core), \
                                                LOCKSTEP_PROPERTIES(__VA_ARGS__)}

static_assert(sizeof(lockstep_world) == 40 && sizeof(lockstep_step) == 88, "ABI layout");
static_assert(sizeof(lockstep_property) == 88 && sizeof(lockstep_model) == 32, "ABI layout");
static_assert(sizeof(lockstep_item) == 16 && sizeof(lockstep_sequential) == 40, "ABI layout");

#ifdef __cplusplus
}
#endif

#endif
