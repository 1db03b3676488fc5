/* Hosted cores: a library that allocates and keeps globals, behind a step function.
 *
 * In a model that says LOCKSTEP_HOSTED, each node has its own heap and its own copy of every global
 * variable, which last from step to step until the node crashes. Properties and traces see only the
 * role's state, so a step ends by copying there what the library's getters say. */
#ifndef LOCKSTEP_HOSTED_H
#define LOCKSTEP_HOSTED_H

#include "model.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The kind of effect that `lockstep_write_now` has. */
enum { LOCKSTEP_WRITE_NOW = 7 };

/* The context of the step under way, for callbacks that are given none. */
lockstep_context* lockstep_current(void);

/* A synchronous write: the record is on the disk when this returns, ahead of any that are pending,
 * and no event follows. The node may then crash between any two effects of the step. */
void lockstep_write_now(const void* record, uint32_t size);

/* Sets what every clock tells this node. It is zero at each start, and never moves by itself. */
void lockstep_set_clock(uint64_t milliseconds);

/* In `lockstep_hosting.key`: adds bytes to the key. */
void lockstep_key(const void* data, uint64_t size);

/* Only Lockstep's own link defines it, since no other gives each node its memory. */
extern const char lockstep_hosted_layout[];

/* `forget` and `key` run after each step, and may not emit or choose. Lockstep tests each merge
 * that they cause. */
typedef struct lockstep_hosting {
  lockstep_abi abi;
  const void* layout;
  /* Clears what cannot matter to later steps, such as statistics and stale buffers. Optional. */
  void (*forget)(void); /* NOLINT(modernize-redundant-void-arg) */
  /* Calls `lockstep_key`. Memories with equal keys and equal states count as one. Optional. */
  void (*key)(void); /* NOLINT(modernize-redundant-void-arg) */
  /* Blocks never move, for a library that orders, hashes or disguises its pointers. */
  bool keeps_addresses;
  /* A block that nothing points to is no violation. */
  bool allows_leaks;
} lockstep_hosting;

extern __attribute__((visibility("default"))) const lockstep_hosting lockstep_hosted;

/* Once in a model: `LOCKSTEP_HOSTED();`, or with fields, as in `LOCKSTEP_HOSTED(.forget = f);`. */
#define LOCKSTEP_HOSTED(...)                                                                       \
  const lockstep_hosting lockstep_hosted = {.abi = {LOCKSTEP_ABI_VERSION, sizeof lockstep_hosted}, \
                                            .layout = lockstep_hosted_layout,                      \
                                            __VA_ARGS__}

static_assert(sizeof(lockstep_hosting) == 40, "ABI layout");

#ifdef __cplusplus
}
#endif

#endif
