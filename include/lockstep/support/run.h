/* One step of compiled code: its limits, and how it stops. A function that can stop the step
 * returns false once it has, and `status` then says why. */
#ifndef LOCKSTEP_SUPPORT_RUN_H
#define LOCKSTEP_SUPPORT_RUN_H

#include "shapes.h"

enum {
  LOCKSTEP_MOST_TURNS = 100000000,
  LOCKSTEP_MOST_CALLS = 1000,
  LOCKSTEP_MOST_ASKS = 1000,
  LOCKSTEP_MOST_STACK = 768 << 10, /* Which leaves room for the host in a stack of 1 MB. */
  LOCKSTEP_OPEN_TEXTS = 4
};

typedef struct lockstep_check {
  uint32_t number;
  bool catchable;
  lockstep_text kind;
  lockstep_text detail;
  const char* place;
} lockstep_check;

enum lockstep_outside_kind {
  LOCKSTEP_ASKS_THINK,
  LOCKSTEP_ASKS_CLOCK,
  LOCKSTEP_ASKS_RANDOM,
  LOCKSTEP_ASKS_CALLER_ID,
  LOCKSTEP_ASKS_CALLER_ROLE,
  LOCKSTEP_ASKS_BOUNDARY
};

typedef struct lockstep_outside {
  uint32_t number;
  enum lockstep_outside_kind kind;
  uint32_t service; /* Equal for those that one C function answers. */
  const lockstep_shape* parameters;
  const lockstep_shape* answer;
} lockstep_outside;

typedef struct lockstep_run lockstep_run;

typedef struct lockstep_function {
  /* Runs one step, and leaves the `&mut` parameters in `parameters` if it is the last. */
  bool (*step)(lockstep_run* run, void* parameters, void* result);
  const lockstep_shape* parameters;
  const lockstep_shape* result;
  const lockstep_shape* frame; /* Null unless it is a machine that can be suspended. */
  /* For each parameter: `v` by value, `m` if it is `&mut`, or `z` if it also starts zeroed. */
  const char* passing;
  const lockstep_check* termination;
  size_t stack_bytes;
  bool anonymous; /* It handles an outcome or a deadline, which has no caller. */
} lockstep_function;

typedef struct lockstep_table {
  const lockstep_function* functions; /* By number. Those of another object are zero. */
  uint32_t function_count;
  uint32_t rank_count;
} lockstep_table;

typedef struct lockstep_rank {
  bool present;
  lockstep_wide value;
} lockstep_rank;

typedef struct lockstep_arena {
  char* cursor;
  size_t left;
  size_t chunk;
  char* buffer; /* Where one text or encoding at a time is put together. */
  size_t buffered;
  size_t buffer_size;
  lockstep_room open_texts[LOCKSTEP_OPEN_TEXTS]; /* Long texts with room to grow, newest first. */
} lockstep_arena;

struct lockstep_run {
  lockstep_call* call;
  const lockstep_function* function;
  lockstep_context* store;
  const struct lockstep_change* log; /* The newest. */
  lockstep_arena arena;
  uint64_t owners;        /* How many marks lists.h has given out. */
  uint64_t machine_owner; /* The mark of the `&mut` parameters of machines. */
  lockstep_rank* ranks;   /* Of the innermost call of each function that has a ranking. */
  void* frame;
  lockstep_bytes answer;

  int32_t turns;
  int32_t calls;
  int32_t asks;
  uintptr_t stack_top;

  enum lockstep_status status;
  bool catchable;
  bool bad_data;
  const lockstep_check* check;
  lockstep_text kind;
  lockstep_text detail;
  const lockstep_outside* outside;
  lockstep_bytes question;
  uint32_t machine;
  uint32_t state;
  const char* state_name;
};

/* ---- Failure --------------------------------------------------------------------------------- */

LOCKSTEP_SUPPORT bool lockstep_raise_with(lockstep_run* run, const lockstep_check* check,
                                          lockstep_text detail, lockstep_text kind) {
  run->status = LOCKSTEP_FAILED;
  run->check = check;
  run->catchable = check->catchable;
  run->kind = kind;
  run->detail = detail;
  return false;
}

__attribute__((cold)) LOCKSTEP_SUPPORT bool lockstep_raise(lockstep_run* run,
                                                           const lockstep_check* check) {
  return lockstep_raise_with(run, check, check->detail, check->kind);
}

/* What came from the host is no value of its type. */
__attribute__((cold)) LOCKSTEP_SUPPORT bool lockstep_bad_data(lockstep_run* run,
                                                              const char* detail) {
  run->bad_data = true;
  return lockstep_raise_with(run, run->function->termination, lockstep_text_of(detail),
                             lockstep_text_of("bad_data"));
}

/* After a failure in a precondition, which the host owes if it made the call. */
static inline void lockstep_unmet(lockstep_run* run, const lockstep_check* precondition) {
  if (run->calls != 1 || run->status != LOCKSTEP_FAILED || run->bad_data) return;
  run->status = LOCKSTEP_UNMET;
  run->check = precondition;
}

/* ---- Limits ---------------------------------------------------------------------------------- */

static inline bool lockstep_turn(lockstep_run* run, const lockstep_check* termination) {
  if (++run->turns <= LOCKSTEP_MOST_TURNS) return true;
  lockstep_raise(run, termination);
  return false;
}

/* `stack_bytes` is the size of the callee's large values, which must be known to fit before its
 * frame is made. The small ones are measured at the next call. */
LOCKSTEP_SUPPORT bool lockstep_enter(lockstep_run* run, const lockstep_check* termination,
                                     size_t stack_bytes) {
  if (++run->calls > LOCKSTEP_MOST_CALLS) return lockstep_raise(run, termination);
  if (run->stack_top + stack_bytes > (uintptr_t)__builtin_frame_address(0) + LOCKSTEP_MOST_STACK) {
    return lockstep_raise_with(
        run, termination, lockstep_text_of("the calls in progress need more than 768 KB of stack"),
        termination->kind);
  }
  return lockstep_turn(run, termination);
}

static inline bool lockstep_leave(lockstep_run* run, bool done) {
  --run->calls;
  return done;
}

#define LOCKSTEP_CALL(run, termination, stack_bytes, call) \
  lockstep_leave(run, lockstep_enter(run, termination, stack_bytes) && (call))

/* ---- Machines -------------------------------------------------------------------------------- */

static inline bool lockstep_suspend(lockstep_run* run, enum lockstep_status status,
                                    uint32_t machine, uint32_t state, const char* state_name) {
  run->status = status;
  run->machine = machine;
  run->state = state;
  run->state_name = state_name;
  return false;
}

#define LOCKSTEP_CLEAR(place) __builtin_memset(&(place), 0, sizeof(place))

/* An instruction for a breakpoint on this line, which no optimiser moves or merges. */
#define LOCKSTEP_HERE(number) __asm__ volatile("nop" : : "i"(number) : "memory")

#endif
