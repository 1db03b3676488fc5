/* Runs the compiled handlers and machines of a system as the roles of core.h. States, disks and
 * events have the encoding of program.h, except that a state or disk that is zero has no bytes. */
#ifndef LOCKSTEP_SUPPORT_NODE_H
#define LOCKSTEP_SUPPORT_NODE_H

#include "entry.h"

/* What a system's outside calls ask for. The question is a number, and then a value. */
enum lockstep_node_call {
  LOCKSTEP_NODE_SEND = LOCKSTEP_SEND,
  LOCKSTEP_NODE_ARM = LOCKSTEP_ARM,
  LOCKSTEP_NODE_CANCEL = LOCKSTEP_CANCEL,
  LOCKSTEP_NODE_PERSIST = LOCKSTEP_PERSIST,
  LOCKSTEP_NODE_REPLY = LOCKSTEP_REPLY,
  LOCKSTEP_NODE_OFFER = LOCKSTEP_OFFER,
  LOCKSTEP_NODE_RECEIVE,
  LOCKSTEP_NODE_RANDOM,
  LOCKSTEP_NODE_NODE,
  LOCKSTEP_NODE_NODES,
  LOCKSTEP_NODE_SENDER,
  LOCKSTEP_NODE_SETTING,
  LOCKSTEP_NODE_MEMORY, /* Only a property asks for these five. */
  LOCKSTEP_NODE_DISK,
  LOCKSTEP_NODE_REPLIES,
  LOCKSTEP_NODE_PENDING,
  LOCKSTEP_NODE_INBOX
};

/* Functions go by number, and -1 is none. */
typedef struct lockstep_node_role {
  bool is_machine;
  int32_t start;
  const int32_t* handlers; /* By the event's case, as is the next. */
  const int32_t* appliers;
  const lockstep_shape* memory;
  const lockstep_shape* disk;
} lockstep_node_role;

typedef struct lockstep_system {
  const lockstep_table* table;
  const lockstep_node_role* roles;
  uint32_t role_count;
  const lockstep_shape* event;
  const uint8_t* kinds; /* By the event's case. */
  const uint8_t* calls; /* By outside call. */
  const bool* drops;    /* By check: whether its failure only drops the event. */
} lockstep_system;

typedef struct lockstep_node {
  lockstep_call call;
  lockstep_run run;
  const lockstep_system* system;
  const lockstep_event* event;
  void* parameters;
} lockstep_node;

static inline const lockstep_node_role* lockstep_role_at(const lockstep_system* system,
                                                         uint32_t node) {
  return &system->roles[node < system->role_count ? node : system->role_count - 1];
}

/* The C library's own, which is how a core says that it has a bug. */
__attribute__((noreturn)) extern void __assert_fail(const char*, const char*, unsigned, /* NOLINT */
                                                    const char*);

__attribute__((noreturn, cold)) LOCKSTEP_SUPPORT void lockstep_node_fail(lockstep_run* run) {
  lockstep_borrow(run);
  lockstep_write_text(run, run->kind);
  lockstep_write_string(run, ": ");
  lockstep_write_text(run, run->detail);
  lockstep_write_string(run, ", at ");
  lockstep_write_string(run, run->check->place);
  __assert_fail(lockstep_written(run).data, run->check->place, 0, "");
}

static inline lockstep_wide lockstep_next_integer(lockstep_bytes* bytes) {
  lockstep_wide number = -1;
  lockstep_read_integer(bytes, &number);
  return number;
}

/* Adds a state or a disk to the buffer, in full. */
LOCKSTEP_SUPPORT void lockstep_write_part(lockstep_run* run, const lockstep_shape* shape,
                                          const void* data, size_t size) {
  if (size) {
    lockstep_write(run, data, size);
  } else {
    lockstep_encode(run, shape, lockstep_zero(shape, lockstep_zeroed(run, shape->size)));
  }
}

/* An effect waits in the log, so that a refusal can take it back. */
LOCKSTEP_SUPPORT lockstep_bytes lockstep_node_ask(lockstep_call* call, uint32_t outside,
                                                  lockstep_bytes question) {
  lockstep_node* const node = (lockstep_node*)call;
  lockstep_run* const run = &node->run;
  lockstep_context* const context = call->context;
  const uint32_t asked = node->system->calls[outside];
  lockstep_wide number = lockstep_next_integer(&question);
  run->asks = 0;
  if (asked <= LOCKSTEP_NODE_OFFER) {
    lockstep_log(run)->act =
        (lockstep_act){.kind = asked, .subject = (uint32_t)number, .data = question};
    return (lockstep_bytes){"", 0};
  }
  if (asked == LOCKSTEP_NODE_RANDOM) {
    const lockstep_wide outcomes = lockstep_next_integer(&question) - number;
    if (outcomes > UINT32_MAX) lockstep_out_of_room(context, "the range of `random`");
    number += lockstep_choose(context, (uint32_t)outcomes);
  } else if (asked == LOCKSTEP_NODE_SETTING) {
    number = ((const int64_t*)context->settings)[number];
  } else if (asked == LOCKSTEP_NODE_SENDER) {
    number = node->event && node->event->kind == LOCKSTEP_MESSAGE ? (int64_t)node->event->peer : -1;
  } else {
    number = asked == LOCKSTEP_NODE_NODE ? context->node : context->nodes;
  }
  lockstep_encode_integer(run, number);
  return lockstep_bytes_of(lockstep_written(run));
}

LOCKSTEP_SUPPORT void lockstep_node_flush(lockstep_node* node) {
  lockstep_run* const run = &node->run;
  const uint32_t count = lockstep_count_acts(run);
  lockstep_act* const acts = (lockstep_act*)lockstep_allocate(run, count * sizeof *acts);
  for (uint32_t i = count; i; run->log = run->log->earlier) acts[--i] = run->log->act;
  for (lockstep_act* act = acts; act < acts + count; ++act) {
    lockstep_effect effect = {.kind = act->kind};
    if (act->kind == LOCKSTEP_ARM) effect.delay_ms = (uint64_t)lockstep_next_integer(&act->data);
    if (act->kind == LOCKSTEP_REPLY && node->event) effect.token = node->event->token;
    *(act->kind == LOCKSTEP_ARM || act->kind == LOCKSTEP_CANCEL ? &effect.timer : &effect.peer) =
        act->subject;
    effect.data = act->data.data;
    effect.size = (uint32_t)act->data.size;
    run->call->context->host->emit(run->call->context, &effect);
  }
}

static inline void lockstep_node_begin(lockstep_node* node, const lockstep_system* system,
                                       lockstep_context* context, const lockstep_event* event) {
  *node = (lockstep_node){
      .call = {.context = context, .ask = lockstep_node_ask}, .system = system, .event = event};
  lockstep_begin(&node->run, &node->call, NULL);
}

/* Runs a function to its end or to a `receive`, and returns false if it drops the event. The buffer
 * holds its arguments, or with `resumes` its frame. */
LOCKSTEP_SUPPORT bool lockstep_node_run(lockstep_node* node, int32_t number, bool resumes,
                                        bool may_drop) {
  lockstep_run* const run = &node->run;
  const lockstep_bytes input = lockstep_bytes_of(lockstep_written(run));
  const lockstep_function* const function = run->function = &node->system->table->functions[number];
  void* const result = lockstep_zeroed(run, function->result->size);
  node->parameters = lockstep_zeroed(run, function->parameters->size);
  run->frame = function->frame ? lockstep_zeroed(run, function->frame->size) : NULL;
  if (!lockstep_decode(run, input, resumes ? function->frame : function->parameters,
                       resumes ? run->frame : node->parameters,
                       "the node's state or disk does not fit its type")) {
    lockstep_node_fail(run);
  }
  do {
    lockstep_run_step(run, node->system->table, node->parameters, result);
    if (run->status == LOCKSTEP_FAILED || run->status == LOCKSTEP_UNMET) {
      if (may_drop && node->system->drops[run->check->number]) return false;
      lockstep_node_fail(run);
    }
    if (run->status == LOCKSTEP_ASKS) {
      if (node->system->calls[run->outside->number] == LOCKSTEP_NODE_RECEIVE) break;
      run->answer = lockstep_node_ask(&node->call, run->outside->number, run->question);
    }
    lockstep_node_flush(node);
  } while (run->status != LOCKSTEP_DONE);
  return true;
}

/* Makes the buffer the state or the disk. */
static inline void lockstep_node_keep(lockstep_node* node) {
  const lockstep_bytes bytes = lockstep_borrow(&node->run);
  void* const place = lockstep_resize(node->call.context, bytes.size);
  if (bytes.size) __builtin_memcpy(place, bytes.data, bytes.size);
}

/* Runs a cell's handler on the arguments in the buffer, and keeps what it takes as `&mut`. */
LOCKSTEP_SUPPORT void lockstep_node_handle(lockstep_node* node, int32_t number) {
  lockstep_run* const run = &node->run;
  if (!lockstep_node_run(node, number, false, true)) return;
  const lockstep_field* field = run->function->parameters->fields;
  for (const char* passing = run->function->passing; *passing == 'v'; ++passing) ++field;
  const void* const value = lockstep_at(node->parameters, field->offset);
  const void* const zero = lockstep_zero(field->shape, lockstep_zeroed(run, field->shape->size));
  if (lockstep_compare(field->shape, value, zero)) lockstep_encode(run, field->shape, value);
  lockstep_node_keep(node);
}

/* A machine's state is `true`, the name of the state that waits, and its frame; or `false` and its
 * `self`, once it has finished. */
LOCKSTEP_SUPPORT void lockstep_node_keep_machine(lockstep_node* node) {
  lockstep_run* const run = &node->run;
  lockstep_write_byte(run, run->status != LOCKSTEP_DONE);
  if (run->status == LOCKSTEP_DONE) {
    lockstep_encode(run, run->function->parameters, node->parameters);
  } else {
    lockstep_encode_text(run, lockstep_text_of(run->state_name));
    lockstep_encode(run, run->function->frame, run->frame);
  }
  lockstep_node_keep(node);
}

/* Takes all but the frame or the `self` off a machine's state, and returns whether it waits. */
static inline bool lockstep_node_waits(lockstep_run* run, lockstep_bytes* state) {
  lockstep_text name;
  return lockstep_read_byte(state) == 1 && lockstep_read_text(run, state, &name);
}

/* Whether the bytes are one whole `Event` of that kind. */
LOCKSTEP_SUPPORT bool lockstep_node_knows(lockstep_node* node, lockstep_bytes bytes,
                                          uint32_t kind) {
  const lockstep_shape* const shape = node->system->event;
  void* const value = lockstep_zeroed(&node->run, shape->size);
  return lockstep_read_value(&node->run, &bytes, shape, value) && !bytes.size &&
         node->system->kinds[lockstep_tag(value)] == kind;
}

LOCKSTEP_SUPPORT void lockstep_node_start(lockstep_node* node, const lockstep_node_role* role) {
  if (role->start < 0) return;
  lockstep_write_part(&node->run, role->memory, NULL, 0);
  if (role->is_machine) {
    lockstep_node_run(node, role->start, false, false);
    lockstep_node_keep_machine(node);
  } else {
    lockstep_write_part(&node->run, role->disk, node->event->data, node->event->size);
    lockstep_node_handle(node, role->start);
  }
}

/* Bytes that are no event of the system are dropped. */
LOCKSTEP_SUPPORT void lockstep_node_step(const lockstep_system* system, lockstep_context* context,
                                         const void* state, const lockstep_event* event) {
  const lockstep_node_role* const role = lockstep_role_at(system, context->node);
  lockstep_node node;
  lockstep_run* const run = &node.run;
  lockstep_node_begin(&node, system, context, event);
  if (event->kind == LOCKSTEP_START) {
    lockstep_node_start(&node, role);
    return;
  }
  if (event->kind == LOCKSTEP_TIMER || event->kind == LOCKSTEP_RESET) {
    lockstep_encode_integer(run, event->timer);
    if (event->kind == LOCKSTEP_RESET) lockstep_encode_integer(run, event->peer);
  }
  lockstep_write(run, event->data, event->size);
  lockstep_bytes fields = run->answer = lockstep_bytes_of(lockstep_written(run));
  if (!lockstep_node_knows(&node, fields, event->kind)) return;
  if (role->is_machine) {
    lockstep_bytes frame = {state, context->state_size};
    if (!lockstep_node_waits(run, &frame)) return;
    lockstep_write(run, frame.data, frame.size);
    lockstep_node_run(&node, role->start, true, false);
    lockstep_node_keep_machine(&node);
    return;
  }
  const uint32_t tag = (uint32_t)lockstep_next_integer(&fields);
  if (role->handlers[tag] >= 0) {
    lockstep_write(run, fields.data, fields.size);
    lockstep_write_part(run, role->memory, state, context->state_size);
    lockstep_node_handle(&node, role->handlers[tag]);
  } else if (event->kind != LOCKSTEP_RESET && event->kind != LOCKSTEP_WRITTEN) {
    lockstep_write_string(run, "unhandled: its cell has no handler for ");
    lockstep_write_text(run, system->event->fields[tag].name);
    __assert_fail(lockstep_written(run).data, "", 0, "");
  }
}

LOCKSTEP_SUPPORT void lockstep_node_apply(const lockstep_system* system, lockstep_context* context,
                                          const void* disk, const void* record, uint32_t size) {
  const lockstep_node_role* const role = lockstep_role_at(system, context->node);
  lockstep_bytes fields = {record, size};
  lockstep_node node;
  lockstep_node_begin(&node, system, context, NULL);
  if (role->is_machine || !lockstep_node_knows(&node, fields, LOCKSTEP_WRITTEN)) return;
  const int32_t applier = role->appliers[lockstep_next_integer(&fields)];
  if (applier < 0) return;
  lockstep_write(&node.run, fields.data, fields.size);
  lockstep_write_part(&node.run, role->disk, disk, context->state_size);
  lockstep_node_handle(&node, applier);
}

static inline void lockstep_node_offer(const lockstep_system* system, lockstep_context* context,
                                       int32_t clients) {
  lockstep_node node;
  lockstep_node_begin(&node, system, context, NULL);
  if (clients >= 0) lockstep_node_run(&node, clients, false, false);
}

#endif
