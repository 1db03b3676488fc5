/* The side of program.h that compiled code owes: its entry, its questions and its notes. */
#ifndef LOCKSTEP_SUPPORT_ENTRY_H
#define LOCKSTEP_SUPPORT_ENTRY_H

#include "transaction.h"

static inline void lockstep_tell(lockstep_run* run, uint32_t note, uint32_t check,
                                 lockstep_text text) {
  if (run->call->note) run->call->note(run->call, note, check, lockstep_bytes_of(text));
}

static inline void lockstep_pose(lockstep_run* run, const lockstep_outside* outside,
                                 const void* arguments) {
  run->outside = outside;
  run->question = lockstep_encoded(run, outside->parameters, arguments);
}

static inline bool lockstep_take_answer(lockstep_run* run, const lockstep_outside* outside,
                                        void* answer) {
  return lockstep_decode(run, run->answer, outside->answer, answer,
                         "the answer of an outside call does not fit its type");
}

/* Has the host answer the question now, if it can. */
LOCKSTEP_SUPPORT bool lockstep_await(lockstep_run* run, const lockstep_check* termination) {
  if (++run->asks > LOCKSTEP_MOST_ASKS) return lockstep_raise(run, termination);
  run->status = LOCKSTEP_ASKS;
  if (!run->call->ask) return false;
  run->answer = run->call->ask(run->call, run->outside->number, run->question);
  return run->answer.data != NULL;
}

static inline bool lockstep_ask(lockstep_run* run, const lockstep_check* termination,
                                const lockstep_outside* outside, const void* arguments,
                                void* answer) {
  lockstep_pose(run, outside, arguments);
  return lockstep_await(run, termination) && lockstep_take_answer(run, outside, answer);
}

/* For a caller that runs a machine to completion: whether one that has stopped can go on. */
static inline bool lockstep_resumes(lockstep_run* run, const lockstep_check* termination) {
  return run->status == LOCKSTEP_JUMPED ||
         (run->status == LOCKSTEP_ASKS && lockstep_await(run, termination));
}

/* ---- Entering -------------------------------------------------------------------------------- */

static inline void lockstep_begin(lockstep_run* run, lockstep_call* call,
                                  const lockstep_function* function) {
  LOCKSTEP_CLEAR(*run);
  run->call = call;
  run->function = function;
  run->store = call->context;
}

/* Runs one step under fresh limits. Unless it is done, its writes are taken back. */
LOCKSTEP_SUPPORT void lockstep_run_step(lockstep_run* run, const lockstep_table* table,
                                        void* parameters, void* result) {
  const lockstep_function* const function = run->function;
  run->turns = 0;
  run->stack_top = (uintptr_t)__builtin_frame_address(0);
  run->ranks = (lockstep_rank*)lockstep_zeroed(run, table->rank_count * sizeof *run->ranks);
  if (LOCKSTEP_CALL(run, function->termination, function->stack_bytes,
                    function->step(run, parameters, result))) {
    run->status = LOCKSTEP_DONE;
  } else {
    lockstep_undo(run, NULL);
  }
}

LOCKSTEP_SUPPORT void lockstep_report_done(lockstep_run* run, const void* parameters,
                                           const void* value, lockstep_result* result) {
  const lockstep_function* const function = run->function;
  lockstep_encode(run, function->result, value);
  for (uint32_t i = 0; function->passing[i]; ++i) {
    const lockstep_field* const field = &function->parameters->fields[i];
    if (function->passing[i] == 'v') continue;
    lockstep_encode(run, field->shape, lockstep_at(parameters, field->offset));
  }
  result->value = lockstep_bytes_of(lockstep_written(run));
  uint32_t count = result->act_count = lockstep_count_acts(run);
  lockstep_act* const acts = (lockstep_act*)lockstep_allocate(run, count * sizeof *acts);
  for (const lockstep_change* change = run->log; change; change = change->earlier) {
    if (change->act.kind) acts[--count] = change->act;
  }
  result->acts = acts;
}

/* A function that is not in the table fails, and `check` is then UINT32_MAX. */
LOCKSTEP_SUPPORT void lockstep_dispatch(const lockstep_table* table, lockstep_call* call,
                                        lockstep_result* result) {
  LOCKSTEP_CLEAR(*result);
  if (call->function >= table->function_count || !table->functions[call->function].step) {
    result->status = LOCKSTEP_FAILED;
    result->check = UINT32_MAX;
    result->kind = lockstep_bytes_of(lockstep_text_of("bad_data"));
    result->detail = lockstep_bytes_of(lockstep_text_of("this object has no such function"));
    return;
  }
  const lockstep_function* const function = &table->functions[call->function];
  const lockstep_shape* const frame = function->frame;
  lockstep_run run;
  lockstep_begin(&run, call, function);
  run.answer = call->answer;
  run.frame = frame ? lockstep_zeroed(&run, frame->size) : NULL;
  void* const parameters = lockstep_zeroed(&run, function->parameters->size);
  void* const value = lockstep_zeroed(&run, function->result->size);
  if (frame && call->frame.data
          ? lockstep_decode(&run, call->frame, frame, run.frame, "the frame is not this machine's")
          : lockstep_decode(&run, call->arguments, function->parameters, parameters,
                            "the arguments do not fit their types")) {
    lockstep_run_step(&run, table, parameters, value);
  }

  result->status = run.status;
  if (run.status == LOCKSTEP_DONE) {
    lockstep_report_done(&run, parameters, value, result);
  } else if (run.status == LOCKSTEP_FAILED || run.status == LOCKSTEP_UNMET) {
    result->check = run.check->number;
    result->kind = lockstep_bytes_of(run.kind);
    result->detail = lockstep_bytes_of(run.detail);
  } else if (frame) {
    result->machine = run.machine;
    result->state = run.state;
    result->frame = lockstep_encoded(&run, frame, run.frame);
  }
  if (run.status == LOCKSTEP_ASKS) {
    result->outside = run.outside->number;
    result->value = run.question;
  }
}

#endif
