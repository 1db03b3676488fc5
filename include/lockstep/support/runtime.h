/* What the typed entry points of a program's header run on. docs/building.md is the manual. */
#ifndef LOCKSTEP_SUPPORT_RUNTIME_H
#define LOCKSTEP_SUPPORT_RUNTIME_H

#include "entry.h"
#include "memory_host.h"

typedef struct lockstep_failure {
  const char* kind;
  const char* detail;
  const char* place; /* Such as "shop.lks:14:38". */
} lockstep_failure;

/* A `lockstep_act`, spelt out. */
typedef struct lockstep_named_act {
  enum lockstep_act_kind kind;
  uint32_t subject;
  const char* name; /* Of the lifecycle, the command, the handler or the slot. */
  const char* from; /* The states of a move. */
  const char* to;
  int64_t delay_ms;
  /* The id of a move, the reason for a compensation, or else the encoded arguments, which are equal
   * exactly when the arguments are. */
  lockstep_text data;
  const void* arguments;
} lockstep_named_act;

typedef struct lockstep_runtime lockstep_runtime;

/* Answers the question, if it is the one that it knows. */
typedef void lockstep_service(lockstep_runtime* runtime);

/* It starts zeroed, and makes one call at a time. */
struct lockstep_runtime {
  lockstep_memory_host memory;

  /* For you to set. */
  lockstep_context* store; /* A key-value map to use in place of the one in `memory`. */
  lockstep_text caller_id;
  lockstep_text caller_role;
  void (*print)(lockstep_runtime* runtime, lockstep_text line); /* Null means stdout. */
  bool keep; /* While it is set, no call frees what an earlier one gave. */

  /* For you to read. */
  enum lockstep_status status;
  lockstep_failure failure;       /* After LOCKSTEP_FAILED and LOCKSTEP_UNMET. */
  const char* state;              /* After LOCKSTEP_JUMPED and LOCKSTEP_ASKS in a machine. */
  const lockstep_named_act* acts; /* After LOCKSTEP_DONE. */
  uint32_t act_count;

  struct {
    lockstep_call call;
    lockstep_run run;
    const lockstep_table* table;
    lockstep_service* const* services; /* Not null while a blocking call is in progress. */
    void* parameters;
    void* result;
    void* question; /* Null unless it awaits its answer. */
    lockstep_bytes now;
    uint64_t live_bytes;
    lockstep_block* given; /* What the results of calls point into. */
    lockstep_block* stale; /* What is being copied from. */
  } inner;
};

static inline void lockstep_runtime_free(lockstep_runtime* runtime) {
  lockstep_memory_release(&runtime->inner.given);
  lockstep_memory_release(&runtime->inner.stale);
  lockstep_memory_free(&runtime->memory);
  LOCKSTEP_CLEAR(*runtime);
}

static inline bool lockstep_runtime_refuse(lockstep_runtime* runtime, const char* kind,
                                           const char* detail, const char* place) {
  const lockstep_failure failure = {kind, detail, place};
  runtime->failure = failure;
  runtime->status = LOCKSTEP_FAILED;
  return false;
}

static inline const char* lockstep_terminated(lockstep_run* run, lockstep_text text) {
  lockstep_write_text(run, text);
  return lockstep_written(run).data;
}

/* Does some work, and reports how the run then stands. Running out of memory is a failure. */
static inline void lockstep_runtime_do(lockstep_runtime* runtime,
                                       void (*work)(lockstep_runtime*, const void*),
                                       const void* input) {
  lockstep_run* const run = &runtime->inner.run;
  jmp_buf escape;
  if (runtime->memory.escape) {
    work(runtime, input);
  } else if (setjmp(escape)) {
    runtime->memory.escape = NULL;
    runtime->inner.question = NULL;
    runtime->act_count = 0;
    lockstep_undo(run, NULL);
    run->status = LOCKSTEP_FAILED;
    lockstep_runtime_refuse(runtime, "out_of_room", "the step needs more memory than it may have",
                            run->function->termination->place);
  } else {
    runtime->memory.escape = &escape;
    work(runtime, input);
    if (run->status == LOCKSTEP_FAILED || run->status == LOCKSTEP_UNMET) {
      lockstep_runtime_refuse(runtime, lockstep_terminated(run, run->kind),
                              lockstep_terminated(run, run->detail), run->check->place);
    }
    runtime->status = run->status;
    runtime->memory.escape = NULL;
  }
}

/* ---- Outside calls --------------------------------------------------------------------------- */

/* The arguments of the outside call that awaits its answer, if that is `service`. */
static inline void* lockstep_runtime_asked(const lockstep_runtime* runtime,
                                           const lockstep_table* table, uint32_t service) {
  void* const question = runtime->inner.table == table ? runtime->inner.question : NULL;
  return question && runtime->inner.run.outside->service == service ? question : NULL;
}

static inline void lockstep_runtime_keep_answer(lockstep_runtime* runtime, const void* answer) {
  lockstep_run* const run = &runtime->inner.run;
  run->answer = lockstep_encoded(run, run->outside->answer, answer);
  if (run->outside->kind == LOCKSTEP_ASKS_CLOCK && !run->frame) runtime->inner.now = run->answer;
  if (run->outside->kind == LOCKSTEP_ASKS_RANDOM) {
    const lockstep_field* const bounds = run->outside->parameters->fields;
    const void* const least = runtime->inner.question;
    const lockstep_wide number = lockstep_integer_at(run->outside->answer, answer);
    if (number < lockstep_integer_at(bounds[0].shape, least) ||
        number >= lockstep_integer_at(bounds[1].shape, lockstep_at(least, bounds[1].offset))) {
      run->answer.size = 0; /* Which is no integer. */
    }
  }
  runtime->inner.question = NULL;
}

static inline void lockstep_runtime_answer(lockstep_runtime* runtime, const void* answer) {
  lockstep_runtime_do(runtime, lockstep_runtime_keep_answer, answer);
}

/* A decoded copy of bytes that the program itself encoded. */
static inline void* lockstep_decoded(lockstep_run* run, const lockstep_shape* shape,
                                     lockstep_bytes bytes) {
  void* const value = lockstep_zeroed(run, shape->size);
  lockstep_read_value(run, &bytes, shape, value);
  return value;
}

/* Answers the run's question if the runtime can, and otherwise shows it. */
static inline void lockstep_runtime_pose(lockstep_runtime* runtime) {
  lockstep_run* const run = &runtime->inner.run;
  const enum lockstep_outside_kind kind = run->outside->kind;
  if (kind == LOCKSTEP_ASKS_CLOCK && runtime->inner.now.data) {
    run->answer = runtime->inner.now;
  } else if (kind == LOCKSTEP_ASKS_CALLER_ID || kind == LOCKSTEP_ASKS_CALLER_ROLE) {
    lockstep_text text =
        kind == LOCKSTEP_ASKS_CALLER_ID ? runtime->caller_id : runtime->caller_role;
    if (run->function->anonymous) text.size = 0;
    run->answer = lockstep_encoded(run, run->outside->answer, &text);
  } else {
    LOCKSTEP_CLEAR(run->answer);
    runtime->inner.question = lockstep_decoded(run, run->outside->parameters, run->question);
  }
}

static inline void lockstep_runtime_serve(lockstep_runtime* runtime) {
  for (lockstep_service* const* service = runtime->inner.services; service && *service; ++service) {
    (*service)(runtime);
  }
}

static inline lockstep_bytes lockstep_runtime_ask(lockstep_call* call, uint32_t outside,
                                                  lockstep_bytes arguments) {
  lockstep_runtime* const runtime = (lockstep_runtime*)call->context;
  (void)outside;
  (void)arguments;
  lockstep_runtime_pose(runtime);
  lockstep_runtime_serve(runtime);
  return runtime->inner.run.answer;
}

static inline void lockstep_runtime_note(lockstep_call* call, uint32_t note, uint32_t check,
                                         lockstep_bytes bytes) {
  lockstep_runtime* const runtime = (lockstep_runtime*)call->context;
  const lockstep_text line = {(const char*)bytes.data, bytes.size};
  (void)check;
  if (note != LOCKSTEP_PRINTED) return;
  if (runtime->print) {
    runtime->print(runtime, line);
  } else {
    fwrite(line.data, 1, line.size, stdout);
    putchar('\n');
  }
}

/* ---- Steps ----------------------------------------------------------------------------------- */

/* The arguments are copied through their encoding, which checks them. */
static inline void lockstep_runtime_take(lockstep_runtime* runtime, const void* arguments) {
  lockstep_run* const run = &runtime->inner.run;
  const lockstep_function* const function = run->function;
  for (uint32_t i = 0; function->passing[i]; ++i) {
    const lockstep_shape* const shape = function->parameters->fields[i].shape;
    lockstep_encode(run, shape,
                    function->passing[i] == 'z'
                        ? lockstep_zero(shape, lockstep_zeroed(run, shape->size))
                        : ((const void* const*)arguments)[i]);
  }
  const lockstep_bytes bytes = lockstep_bytes_of(lockstep_written(run));
  run->status = LOCKSTEP_JUMPED;
  run->frame = function->frame ? lockstep_zeroed(run, function->frame->size) : NULL;
  runtime->inner.parameters = lockstep_zeroed(run, function->parameters->size);
  runtime->inner.result = lockstep_zeroed(run, function->result->size);
  lockstep_decode(run, bytes, function->parameters, runtime->inner.parameters,
                  "an argument is outside its range, has no such case, or is an unsorted map");
  lockstep_memory_release(&runtime->inner.stale);
}

/* `arguments` points to each argument. A machine that was in progress is given up. */
static inline bool lockstep_runtime_start(lockstep_runtime* runtime, const lockstep_table* table,
                                          uint32_t function, const void* const* arguments) {
  lockstep_call* const call = &runtime->inner.call;
  if (runtime->inner.services || runtime->memory.escape) {
    return lockstep_runtime_refuse(runtime, "busy", "the runtime is in the middle of a call",
                                   table->functions[function].termination->place);
  }
  call->context = lockstep_memory_context(&runtime->memory);
  call->ask = lockstep_runtime_ask;
  call->note = lockstep_runtime_note;
  lockstep_begin(&runtime->inner.run, call, &table->functions[function]);
  if (runtime->store) runtime->inner.run.store = runtime->store;
  lockstep_memory_detach(&runtime->memory, &runtime->inner.stale);
  runtime->inner.table = table;
  runtime->inner.question = NULL;
  runtime->inner.now.data = NULL;
  runtime->inner.live_bytes = 0;
  runtime->state = "";
  runtime->act_count = 0;
  lockstep_runtime_do(runtime, lockstep_runtime_take, arguments);
  return runtime->status == LOCKSTEP_JUMPED;
}

/* Once a machine's memory has doubled, copies what its frame reaches and frees the rest. */
static inline void lockstep_runtime_collect(lockstep_runtime* runtime) {
  lockstep_run* const run = &runtime->inner.run;
  const lockstep_function* const function = run->function;
  if (runtime->memory.scratch_bytes < 2 * runtime->inner.live_bytes + (64 << 10)) return;
  lockstep_encode(run, function->frame, run->frame);
  const lockstep_bytes frame = lockstep_borrow(run);
  lockstep_memory_detach(&runtime->memory, &runtime->inner.stale);
  LOCKSTEP_CLEAR(run->arena);
  run->frame = lockstep_decoded(run, function->frame, frame);
  runtime->inner.parameters = lockstep_zeroed(run, function->parameters->size);
  runtime->inner.result = lockstep_zeroed(run, function->result->size);
  runtime->inner.live_bytes = runtime->memory.scratch_bytes;
}

static inline void lockstep_runtime_name_acts(lockstep_runtime* runtime) {
  lockstep_run* const run = &runtime->inner.run;
  uint32_t count = runtime->act_count = lockstep_count_acts(run);
  lockstep_named_act* const acts =
      (lockstep_named_act*)lockstep_allocate(run, count * sizeof *acts);
  for (const lockstep_change* change = run->log; change; change = change->earlier) {
    const lockstep_act* const act = &change->act;
    if (!act->kind) continue;
    lockstep_write(run, act->data.data, act->data.size);
    const lockstep_text data = lockstep_written(run);
    const lockstep_named_act named = {
        (enum lockstep_act_kind)act->kind,
        act->subject,
        change->subject_name,
        change->from_name,
        change->to_name,
        act->delay_ms,
        data,
        change->arguments ? lockstep_decoded(run, change->arguments, act->data) : NULL};
    acts[--count] = named;
  }
  runtime->acts = acts;
}

/* A copy in which each text ends with a zero byte. */
static inline void* lockstep_tidied(lockstep_run* run, const lockstep_shape* shape, void* value) {
  return lockstep_decoded(run, shape, lockstep_encoded(run, shape, value));
}

static inline void lockstep_runtime_advance(lockstep_runtime* runtime, const void* nothing) {
  lockstep_run* const run = &runtime->inner.run;
  const lockstep_function* const function = run->function;
  (void)nothing;
  lockstep_run_step(run, runtime->inner.table, runtime->inner.parameters, runtime->inner.result);
  if (run->status == LOCKSTEP_DONE) {
    runtime->inner.result = lockstep_tidied(run, function->result, runtime->inner.result);
    for (uint32_t i = 0; function->passing[i]; ++i) {
      const lockstep_field* const field = &function->parameters->fields[i];
      char* const value = (char*)runtime->inner.parameters + field->offset;
      if (function->passing[i] == 'v') continue;
      __builtin_memcpy(value, lockstep_tidied(run, field->shape, value), field->shape->size);
    }
    lockstep_runtime_name_acts(runtime);
    if (!runtime->keep) lockstep_memory_release(&runtime->inner.given);
    lockstep_memory_detach(&runtime->memory, &runtime->inner.given);
  } else if (run->frame && (run->status == LOCKSTEP_JUMPED || run->status == LOCKSTEP_ASKS)) {
    runtime->state = run->state_name;
    lockstep_runtime_collect(runtime);
    if (run->status == LOCKSTEP_ASKS) lockstep_runtime_pose(runtime);
    lockstep_memory_release(&runtime->inner.stale);
  }
}

/* Runs a started machine to its next jump, its next outside call or its end. It does nothing while
 * an outside call awaits its answer, or after the end. */
static inline enum lockstep_status lockstep_runtime_step(lockstep_runtime* runtime) {
  const enum lockstep_status status = runtime->inner.run.status;
  if (status == LOCKSTEP_JUMPED || (status == LOCKSTEP_ASKS && !runtime->inner.question)) {
    lockstep_runtime_do(runtime, lockstep_runtime_advance, NULL);
  }
  return runtime->status;
}

/* If the function is done, copies out its result and its `&mut` parameters, except to null. */
static inline bool lockstep_runtime_finish(const lockstep_runtime* runtime,
                                           const lockstep_table* table, uint32_t number,
                                           const void* const* arguments, void* result) {
  const lockstep_function* const function = &table->functions[number];
  if (runtime->status != LOCKSTEP_DONE || runtime->inner.run.function != function) return false;
  for (uint32_t i = 0; function->passing[i]; ++i) {
    const lockstep_field* const field = &function->parameters->fields[i];
    if (function->passing[i] == 'v' || !arguments[i]) continue;
    __builtin_memcpy((void*)arguments[i], lockstep_at(runtime->inner.parameters, field->offset),
                     field->shape->size);
  }
  if (result) __builtin_memcpy(result, runtime->inner.result, function->result->size);
  return true;
}

/* `services` ends with null, and answers every question that the function can ask. */
LOCKSTEP_SUPPORT bool lockstep_runtime_call(lockstep_runtime* runtime, const lockstep_table* table,
                                            uint32_t function, const void* const* arguments,
                                            void* result, lockstep_service* const* services) {
  if (!lockstep_runtime_start(runtime, table, function, arguments)) return false;
  runtime->inner.services = services;
  while (lockstep_runtime_step(runtime) == LOCKSTEP_JUMPED || runtime->status == LOCKSTEP_ASKS) {
    lockstep_runtime_serve(runtime);
  }
  runtime->inner.services = NULL;
  return lockstep_runtime_finish(runtime, table, function, arguments, result);
}

#endif
