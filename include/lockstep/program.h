/* How a host calls a program that was compiled from the language. C11, header only.
 *
 * Values cross as bytes, in one encoding. It is canonical, and byte order is the values' order:
 *   bool            0 or 1
 *   integer >= 0    0x80 + n, and then its n bytes, high first, with no leading zero byte
 *   integer < 0     0x7f - n, and then the n bytes that ~value would have, each inverted
 *   text            its bytes with 0 written as 0 255, and then 0 0
 *   optional        0, or 1 and the value
 *   record, array   each part in order
 *   sum             the case's number as an integer, the shared fields, the case's fields
 *   list, map       1 before each item, or each key and its value, and then 0
 *
 * A slot's entry is stored under the slot's name, a zero byte and the encoded key. A map or list
 * slot that is not empty keeps its length, as an integer, under its name and the byte 1. */
#ifndef LOCKSTEP_PROGRAM_H
#define LOCKSTEP_PROGRAM_H

#include "core.h"

#ifdef __cplusplus
extern "C" {
#endif

enum lockstep_status {
  LOCKSTEP_DONE = 0,   /* `value` is the result. */
  LOCKSTEP_FAILED = 1, /* `check` failed. Every write has been undone. */
  LOCKSTEP_ASKS = 2,   /* `outside` must answer `value`. A handler's writes have been undone. */
  LOCKSTEP_JUMPED = 3, /* A machine has reached `state`. */
  LOCKSTEP_UNMET = 4   /* The arguments do not meet `check`, a `requires` of the function itself. */
};

enum lockstep_act_kind {
  LOCKSTEP_MOVE = 1,       /* `subject` is a lifecycle, and `data` the id, as plain text. */
  LOCKSTEP_DISPATCH = 2,   /* `subject` is a command, and `data` its arguments. */
  LOCKSTEP_SCHEDULE = 3,   /* `subject` is a handler, and `data` its arguments. */
  LOCKSTEP_UNSCHEDULE = 4, /* Likewise. */
  LOCKSTEP_COMPENSATE = 5  /* `subject` is a slot, and `data` the reason, as plain text. */
};

/* Something that a call did besides its writes. */
typedef struct lockstep_act {
  uint32_t kind;
  uint32_t subject;
  uint32_t from; /* The states of a move. */
  uint32_t to;
  int64_t delay_ms;
  lockstep_bytes data;
} lockstep_act;

enum lockstep_note {
  LOCKSTEP_PRINTED = 1,
  LOCKSTEP_RULE_HELD = 2,
  LOCKSTEP_RULE_FAILED = 3, /* The text says how. */
  LOCKSTEP_MOCK_ANSWER = 4, /* The text is what the next `think` answers... */
  LOCKSTEP_MOCK_FAILURE = 5 /* ...or why it fails. */
};

typedef struct lockstep_call lockstep_call;

struct lockstep_call {
  lockstep_context* context; /* For scratch memory, the key-value map and `out_of_room`. */
  lockstep_context* before;  /* For `old` in a property: the map before the step. */
  uint32_t function;
  uint32_t reserved;
  lockstep_bytes arguments;
  lockstep_bytes frame;  /* To resume a machine. Null to start it. */
  lockstep_bytes answer; /* To what that frame asked. */
  /* For a handler. Null data means that there is no answer yet, and the call ends as ASKS. */
  lockstep_bytes (*ask)(lockstep_call*, uint32_t outside, lockstep_bytes arguments);
  void (*note)(lockstep_call*, uint32_t note, uint32_t check, lockstep_bytes text);
};

/* What it points to lies in scratch memory or in the program. */
typedef struct lockstep_result {
  uint32_t status;
  uint32_t check;
  uint32_t outside;
  uint32_t machine; /* After ASKS or JUMPED in a machine: the innermost one in progress... */
  uint32_t state;   /* ...and its state, counted from 1, or 0 in its opening statements. */
  uint32_t act_count;
  const lockstep_act* acts; /* In order. None unless DONE. */
  /* Of a function or a machine that is DONE: the result, and then each `&mut` parameter. */
  lockstep_bytes value;
  lockstep_bytes frame;  /* After ASKS or JUMPED in a machine. */
  lockstep_bytes kind;   /* Of a failure, as plain text... */
  lockstep_bytes detail; /* ...and likewise. */
} lockstep_result;

/* A program named N defines `lockstep_program_N` for the functions that ship. Its properties, tests
 * and outside cells are behind `lockstep_checks_N`, in another object. */
typedef void lockstep_entry(lockstep_call* call, lockstep_result* result);

#ifdef __cplusplus
}
#endif

#endif
