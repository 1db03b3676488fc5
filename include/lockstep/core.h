/* The core ABI: everything that shipped protocol code needs. C11, header only.
 *
 * A core is a pure function from a state and an event to effects. It keeps no global data and
 * imports nothing: all that it may do arrives in a `lockstep_context`. States, messages and records
 * are byte strings that are compared as bytes, so they hold no pointers and no stray padding.
 *
 * Pointers that a core receives are aligned to 16 bytes and last until the call returns. */
#ifndef LOCKSTEP_CORE_H
#define LOCKSTEP_CORE_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Descriptors gain fields at their end without a new version, since each states its size. */
#define LOCKSTEP_ABI_VERSION 1U

/* ---- Events and effects ---------------------------------------------------------------------- */

enum lockstep_event_kind {
  LOCKSTEP_START = 1,   /* First boot or restart. The state is zeroed; `data` is the disk. */
  LOCKSTEP_MESSAGE = 2, /* `data` arrived from `peer`. */
  LOCKSTEP_TIMER = 3,   /* `timer` fired, and is no longer armed. */
  LOCKSTEP_WRITTEN = 4, /* The record in `data` is durable. Writes finish in order. */
  LOCKSTEP_REQUEST = 5, /* A client sent `data`. A reply may name `token`. */
  LOCKSTEP_RESET = 6    /* The connection to `peer` broke, and messages may be lost. */
};

/* Fields that do not belong to the kind are zero. */
typedef struct lockstep_event {
  uint32_t kind;
  uint32_t peer;
  uint32_t timer;
  uint32_t size;  /* Of `data`. */
  uint64_t token; /* Never zero in a request, and new in each retry. It has no other meaning. */
  const void* data;
} lockstep_event;

enum lockstep_effect_kind {
  LOCKSTEP_SEND = 1,
  LOCKSTEP_ARM = 2,
  LOCKSTEP_CANCEL = 3,
  LOCKSTEP_PERSIST = 4,
  LOCKSTEP_REPLY = 5,
  LOCKSTEP_OFFER = 6 /* Only from `lockstep_core.requests`. */
};

/* The host copies `data` at once, and carries out a step's effects in order after it returns. */
typedef struct lockstep_effect {
  uint32_t kind;
  uint32_t peer;
  uint32_t timer;
  uint32_t size;
  uint64_t token;
  uint64_t delay_ms;
  const void* data;
} lockstep_effect;

/* ---- The host -------------------------------------------------------------------------------- */

/* `data` is null when there is no such item, and never otherwise. */
typedef struct lockstep_bytes {
  const void* data;
  uint64_t size;
} lockstep_bytes;

/* What tells apart the successors of one action, such as the `m` of `Prepare(m)`. */
typedef struct lockstep_arguments {
  int32_t values[4];
} lockstep_arguments;

typedef struct lockstep_context lockstep_context;

/* What a host owes a core. The `lockstep_*` function of the same name gives each contract. */
typedef struct lockstep_host {
  uint32_t version;
  uint32_t size;
  void (*emit)(lockstep_context*, const lockstep_effect*);
  uint32_t (*choose)(lockstep_context*, uint32_t outcomes);
  void* (*scratch)(lockstep_context*, uint64_t size);
  void* (*resize)(lockstep_context*, uint64_t size);
  lockstep_bytes (*get)(lockstep_context*, lockstep_bytes key);
  void (*put)(lockstep_context*, lockstep_bytes key, lockstep_bytes value);
  void (*erase)(lockstep_context*, lockstep_bytes key);
  lockstep_bytes (*next_key)(lockstep_context*, lockstep_bytes after);
  void* (*take)(lockstep_context*, const lockstep_arguments*);
  void (*withdraw)(lockstep_context*);
  void (*out_of_room)(lockstep_context*, const char* what);
} lockstep_host;

struct lockstep_context {
  const lockstep_host* host;
  const void* settings; /* The core's settings struct. */
  uint32_t node;        /* This node, below `nodes`. */
  uint32_t nodes;
  uint64_t state_size; /* Changes only by `lockstep_resize`. */
  /* Room for `lockstep_take` to write successors without a call. A host may leave both null. */
  unsigned char* cursor;
  unsigned char* limit;
};

/* ---- What a step may do ---------------------------------------------------------------------- */

static inline void lockstep_send(lockstep_context* context, uint32_t to, const void* message,
                                 uint32_t size) {
  const lockstep_effect effect = {LOCKSTEP_SEND, to, 0, size, 0, 0, message};
  context->host->emit(context, &effect);
}

/* Arming an armed timer restarts it. The checker ignores the delay: it may fire at any moment. */
static inline void lockstep_arm(lockstep_context* context, uint32_t timer, uint64_t delay_ms) {
  const lockstep_effect effect = {LOCKSTEP_ARM, 0, timer, 0, 0, delay_ms, NULL};
  context->host->emit(context, &effect);
}

static inline void lockstep_cancel(lockstep_context* context, uint32_t timer) {
  const lockstep_effect effect = {LOCKSTEP_CANCEL, 0, timer, 0, 0, 0, NULL};
  context->host->emit(context, &effect);
}

/* The record is durable only once LOCKSTEP_WRITTEN reports it. Until then a crash may lose it. */
static inline void lockstep_persist(lockstep_context* context, const void* record, uint32_t size) {
  const lockstep_effect effect = {LOCKSTEP_PERSIST, 0, 0, size, 0, 0, record};
  context->host->emit(context, &effect);
}

/* `token` is that of the request being answered, or zero to address no client in particular. */
static inline void lockstep_reply(lockstep_context* context, uint64_t token, const void* reply,
                                  uint32_t size) {
  const lockstep_effect effect = {LOCKSTEP_REPLY, 0, 0, size, token, 0, reply};
  context->host->emit(context, &effect);
}

/* Declares a request that a client may make of `node`: once, and again under the retry budget. */
static inline void lockstep_offer(lockstep_context* context, uint32_t node, const void* request,
                                  uint32_t size) {
  const lockstep_effect effect = {LOCKSTEP_OFFER, node, 0, size, 0, 0, request};
  context->host->emit(context, &effect);
}

/* A number below `outcomes` that the environment picks. The checker tries every one. */
static inline uint32_t lockstep_choose(lockstep_context* context, uint32_t outcomes) {
  return context->host->choose(context, outcomes);
}

/* Uninitialised memory that lasts until the call returns. */
static inline void* lockstep_scratch(lockstep_context* context, uint64_t size) {
  return context->host->scratch(context, size);
}

/* Resizes the state being written (in `apply`, the disk), zeroing any new bytes. Returns its
 * address; earlier pointers into it are void. */
static inline void* lockstep_resize(lockstep_context* context, uint64_t size) {
  return context->host->resize(context, size);
}

/* A sorted key-value map that belongs to the state being written. An action reads that of
 * the current state until its first take. What `get` and `next_key` return lasts until the call
 * ends or the map changes. */
static inline lockstep_bytes lockstep_get(lockstep_context* context, lockstep_bytes key) {
  return context->host->get(context, key);
}

static inline void lockstep_put(lockstep_context* context, lockstep_bytes key,
                                lockstep_bytes value) {
  context->host->put(context, key, value);
}

static inline void lockstep_erase(lockstep_context* context, lockstep_bytes key) {
  context->host->erase(context, key);
}

/* The least key above `after`, in byte order; with a null `after.data`, the first key. */
static inline lockstep_bytes lockstep_next_key(lockstep_context* context, lockstep_bytes after) {
  return context->host->next_key(context, after);
}

/* Says that a fixed capacity of the core, such as an array, is too small for this run. It does not
 * return, and the checker's verdict is `incomplete`. */
__attribute__((noreturn)) static inline void lockstep_out_of_room(lockstep_context* context,
                                                                  const char* what) {
  context->host->out_of_room(context, what);
  __builtin_trap();
}

/* In an action: starts a successor as a copy of `state`, and returns it to be changed. The pointer
 * lasts until the next take. `size` is that of the state's type. */
static inline void* lockstep_take(lockstep_context* context, const void* state, size_t size,
                                  lockstep_arguments arguments) {
  unsigned char* const slot = context->cursor;
  if (__builtin_expect(slot == context->limit, 0)) {
    const lockstep_arguments copy = arguments;
    return context->host->take(context, &copy);
  }
  context->cursor = slot + sizeof arguments + ((size + 15U) & ~(size_t)15U);
  __builtin_memcpy(slot, &arguments, sizeof arguments);
  return __builtin_memcpy(slot + sizeof arguments, state, size);
}

/* `lockstep_take` for a typed pointer and one to four arguments; give 0 if there are none. */
#define LOCKSTEP_TAKE(context, state, ...) \
  lockstep_take(context, state, sizeof *(state), (lockstep_arguments){{__VA_ARGS__}})

/* In an action: gives up the successor that the last take started. */
static inline void lockstep_withdraw(lockstep_context* context) {
  context->host->withdraw(context);
}

/* ---- Describing a core ----------------------------------------------------------------------- */

/* A type's size, and where the debug information describes it: under `name`, or as what the pointer
 * variable at `anchor` points to. All zero means "no such value, or plain bytes". */
typedef struct lockstep_type {
  uint64_t size;
  const char* name;
  const void* anchor;
} lockstep_type;

#define LOCKSTEP_TYPE(type) {sizeof(type), #type, NULL}

typedef struct lockstep_list {
  const void* items;
  uint32_t count;
  uint32_t item_size;
} lockstep_list;

#define LOCKSTEP_LIST(type, ...) \
  {(const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__}) / sizeof(type), sizeof(type)}

/* An integer field of the core's settings struct, which `--set NAME=VALUE` fills. */
typedef struct lockstep_setting {
  const char* name;
  uint32_t offset;
  uint32_t size;
  int64_t fallback;
  int64_t least;
  int64_t most;
} lockstep_setting;

#define LOCKSTEP_SETTING(type, field, fallback, least, most) \
  {#field, offsetof(type, field), sizeof(((type*)0)->field), fallback, least, most}
#define LOCKSTEP_SETTINGS(...) LOCKSTEP_LIST(lockstep_setting, __VA_ARGS__)

/* One kind of node. */
typedef struct lockstep_role {
  const char* name;
  void (*step)(lockstep_context* context, void* state, const lockstep_event* event);
  /* Folds a durable record into the disk, which starts zeroed. It may use only scratch and resize.
   * When null, each record replaces the disk. */
  void (*apply)(lockstep_context* context, void* disk, const void* record, uint32_t size);
  lockstep_type state;
  lockstep_type disk;
  lockstep_type record;
  lockstep_type timer; /* An enum that names the timers in traces. Optional. */
} lockstep_role;

#define LOCKSTEP_ROLES(...) LOCKSTEP_LIST(lockstep_role, __VA_ARGS__)

enum lockstep_fairness {
  LOCKSTEP_NEVER_OWED = 0,    /* A run may ignore it for ever. */
  LOCKSTEP_WEAKLY_FAIR = 1,   /* Taken at last if it stays possible. */
  LOCKSTEP_STRONGLY_FAIR = 2, /* Taken at last if it is possible again and again. */
  LOCKSTEP_FAULT = 3          /* Never owed, and no way out of a stuck world. */
};

/* A guarded action over the shared state. `next` calls `lockstep_take` once for each successor.
 * Fairness is owed to each combination of arguments. */
typedef struct lockstep_action {
  const char* name;
  void (*next)(lockstep_context* context, const void* state);
  const char* parameters; /* The arguments' names, such as "manager, ballot". Optional. */
  uint32_t fairness;
  uint32_t details; /* This many of the four arguments, from the last, do not count for fairness. */
} lockstep_action;

#define LOCKSTEP_ACTIONS(...) LOCKSTEP_LIST(lockstep_action, __VA_ARGS__)

typedef struct lockstep_abi {
  uint32_t version;
  uint32_t size;
} lockstep_abi;

/* A core has one of two shapes: it lists `roles`, or it lists `actions`. */
typedef struct lockstep_core {
  lockstep_abi abi; /* LOCKSTEP_CORE_ABI */
  const char* name;
  lockstep_list settings;

  /* Nodes: step functions among networks, timers and disks. */
  lockstep_list roles;
  /* The index in `roles` of `context->node`. When null, node i has role i, and the last role
   * serves every node after that. */
  uint32_t (*role_of)(const lockstep_context* context);
  void (*requests)(lockstep_context* context); /* Calls `lockstep_offer`. Optional. */
  lockstep_type message;
  lockstep_type request;
  lockstep_type reply;
  uint32_t nodes; /* How many when the user does not say. Zero means 3. */

  /* Actions: guarded actions over one shared state, with no environment. */
  uint32_t grows; /* Nonzero if the actions resize the state or use the key-value map. */
  lockstep_list actions;
  void (*init)(lockstep_context* context, void* state); /* On zeroed bytes; may choose. Optional. */
  lockstep_type state;
} lockstep_core;

#define LOCKSTEP_CORE_ABI {LOCKSTEP_ABI_VERSION, sizeof(lockstep_core)}

/* ---- Planted bugs ---------------------------------------------------------------------------- */

/* The constant 1 in a build made with `--bug name`, which defines LOCKSTEP_BUG_name as 1, and the
 * constant 0 in every other build. It works in `if` and in `#if`. */
#define LOCKSTEP_BUG(name) LOCKSTEP_IS_ONE(LOCKSTEP_BUG_##name)
#define LOCKSTEP_IS_ONE(value) LOCKSTEP_PASTE_PROBE(value)
#define LOCKSTEP_PASTE_PROBE(value) LOCKSTEP_EXPAND_SECOND(LOCKSTEP_PROBE_##value, 0, ~)
#define LOCKSTEP_PROBE_1 ~, 1
#define LOCKSTEP_EXPAND_SECOND(...) LOCKSTEP_SECOND(__VA_ARGS__)
#define LOCKSTEP_SECOND(first, second, ...) second

static_assert(sizeof(void*) == 8, "the ABI is defined for 64-bit targets");
static_assert(sizeof(lockstep_event) == 32 && sizeof(lockstep_effect) == 40, "ABI layout");
static_assert(sizeof(lockstep_host) == 96 && sizeof(lockstep_context) == 48, "ABI layout");
static_assert(sizeof(lockstep_setting) == 40 && sizeof(lockstep_role) == 120, "ABI layout");
static_assert(sizeof(lockstep_action) == 32 && sizeof(lockstep_core) == 192, "ABI layout");

#ifdef __cplusplus
}
#endif

#endif
