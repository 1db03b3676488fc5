/* Runs the compiled properties of a system as those of model.h. Each reads a part of the world only
 * when it gets to it, so that the checker can reuse its answers. model.h must come first. */
#ifndef LOCKSTEP_SUPPORT_CLAIMS_H
#define LOCKSTEP_SUPPORT_CLAIMS_H

#include "node.h"
#include "printing.h"

enum { LOCKSTEP_CLAIM_BYTES = 2 << 20 };

typedef struct lockstep_claim {
  const lockstep_system* system;
  const lockstep_table* table;
  const char* parameters; /* For each: `n` if it is a node, or `r` if it has its type's range. */
  uint32_t function;
} lockstep_claim;

/* A world, where compiled code expects its host. */
typedef struct lockstep_view {
  lockstep_context context;
  const lockstep_world* world;
} lockstep_view;

/* A property has no host, so its one block of memory is on the stack. */
static inline void* lockstep_claim_scratch(lockstep_context* context, uint64_t size) {
  (void)context;
  (void)size;
  __assert_fail("out_of_room: a property may use 2 MB of memory", "", 0, "");
}

LOCKSTEP_SUPPORT lockstep_bytes lockstep_claim_part(lockstep_node* node,
                                                    const lockstep_world* world, uint32_t number,
                                                    bool is_disk) {
  lockstep_run* const run = &node->run;
  const lockstep_node_role* const role = lockstep_role_at(node->system, number);
  const lockstep_item item =
      lockstep_read(world, is_disk ? LOCKSTEP_PART_DISK : LOCKSTEP_PART_STATE, number, 0);
  lockstep_bytes bytes = {item.data, item.size};
  if (!item.size) {
    lockstep_write_part(run, is_disk ? role->disk : role->memory, NULL, 0);
    return lockstep_bytes_of(lockstep_written(run));
  }
  if (role->is_machine && lockstep_node_waits(run, &bytes)) {
    /* In a frame, `self` follows the place to resume at. */
    lockstep_next_integer(&bytes);
    lockstep_bytes rest = bytes;
    lockstep_read_value(run, &rest, role->memory, lockstep_zeroed(run, role->memory->size));
    bytes.size -= rest.size;
  }
  return bytes;
}

LOCKSTEP_SUPPORT lockstep_bytes lockstep_claim_ask(lockstep_call* call, uint32_t outside,
                                                   lockstep_bytes question) {
  lockstep_node* const node = (lockstep_node*)call;
  lockstep_run* const run = &node->run;
  const uint32_t asked = node->system->calls[outside];
  if (asked < LOCKSTEP_NODE_MEMORY) return lockstep_node_ask(call, outside, question);
  const lockstep_world* const world = ((const lockstep_view*)run->store)->world;
  const uint32_t number = (uint32_t)lockstep_next_integer(&question);
  run->asks = 0;
  if (asked <= LOCKSTEP_NODE_DISK) {
    return lockstep_claim_part(node, world, number, asked == LOCKSTEP_NODE_DISK);
  }
  const enum lockstep_part part = asked == LOCKSTEP_NODE_REPLIES   ? LOCKSTEP_PART_REPLIES
                                  : asked == LOCKSTEP_NODE_PENDING ? LOCKSTEP_PART_PENDING
                                                                   : LOCKSTEP_PART_INBOX;
  lockstep_item item;
  for (uint32_t i = 0; (item = lockstep_read(world, part, number, i)).data; ++i) {
    lockstep_write_byte(run, 1);
    lockstep_write(run, item.data, item.size);
  }
  lockstep_write_byte(run, 0);
  return lockstep_bytes_of(lockstep_written(run));
}

static inline uint32_t lockstep_claim_values(const lockstep_claim* claim, uint32_t parameter,
                                             const lockstep_world* world) {
  const lockstep_shape* const shape =
      claim->table->functions[claim->function].parameters->fields[parameter].shape;
  return claim->parameters[parameter] == 'n' ? world->nodes
                                             : (uint32_t)(shape->most - shape->least + 1);
}

LOCKSTEP_SUPPORT uint32_t lockstep_claim_subjects(const lockstep_claim* claim,
                                                  const lockstep_world* world) {
  uint32_t count = 1;
  for (uint32_t i = 0; claim->parameters[i]; ++i) {
    if (__builtin_mul_overflow(count, lockstep_claim_values(claim, i, world), &count)) {
      __assert_fail("out_of_room: the property's parameters have too many values", "", 0, "");
    }
  }
  return count;
}

/* `subject` holds a digit for each parameter. */
LOCKSTEP_SUPPORT bool lockstep_claim_judge(const lockstep_claim* claim,
                                           const lockstep_world* before,
                                           const lockstep_world* world, uint32_t subject) {
  static const lockstep_host host = {.scratch = lockstep_claim_scratch};
  _Alignas(16) char memory[LOCKSTEP_CLAIM_BYTES];
  const lockstep_context context = {
      .host = &host, .settings = world->settings, .nodes = world->nodes};
  lockstep_view views[2] = {{context, world}, {context, before}};
  lockstep_node node;
  lockstep_run* const run = &node.run;
  lockstep_node_begin(&node, claim->system, &views[0].context, NULL);
  node.call.before = &views[1].context;
  node.call.ask = lockstep_claim_ask;
  run->arena.cursor = memory;
  run->arena.left = sizeof memory;
  const lockstep_function* const function = run->function =
      &claim->table->functions[claim->function];
  char* const parameters = (char*)lockstep_zeroed(run, function->parameters->size);
  for (uint32_t i = 0; claim->parameters[i]; ++i) {
    const lockstep_field* const field = &function->parameters->fields[i];
    const uint32_t values = lockstep_claim_values(claim, i, world);
    const lockstep_wide least = claim->parameters[i] == 'n' ? 0 : field->shape->least;
    lockstep_set_integer(field->shape->size, parameters + field->offset, least + subject % values);
    subject /= values;
  }
  bool holds = false;
  lockstep_run_step(run, claim->table, parameters, &holds);
  if (run->status != LOCKSTEP_DONE) lockstep_node_fail(run);
  if (holds) return true;
  if (claim->parameters[0]) {
    lockstep_write_string(run, " for ");
    lockstep_show(run, function->parameters, parameters, false);
  }
  return lockstep_fail(world, "the condition at %s is false%s", function->termination->place,
                       lockstep_written(run).data);
}

static inline bool lockstep_claim_holds(const lockstep_claim* claim, const lockstep_world* before,
                                        const lockstep_world* world) {
  return lockstep_claim_judge(claim, before, world, world->subject);
}

static inline bool lockstep_claim_holds_for_one(const lockstep_claim* claim,
                                                const lockstep_world* world) {
  for (uint32_t subject = lockstep_claim_subjects(claim, world); subject--;) {
    if (lockstep_claim_judge(claim, world, world, subject)) return true;
  }
  return false;
}

#endif
