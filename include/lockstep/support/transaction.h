/* Writes go straight to the host's map. A log holds what they replaced, and the step's acts, so
 * that both can be taken back. */
#ifndef LOCKSTEP_SUPPORT_TRANSACTION_H
#define LOCKSTEP_SUPPORT_TRANSACTION_H

#include "encoding.h"

/* A write, or an act if `act.kind` is not 0. */
typedef struct lockstep_change {
  const struct lockstep_change* earlier;
  lockstep_bytes key;
  lockstep_bytes replaced;
  lockstep_act act;
  const char* subject_name;
  const char* from_name;
  const char* to_name;
  const lockstep_shape* arguments; /* Of `act.data`, unless that is plain text. */
} lockstep_change;

LOCKSTEP_SUPPORT lockstep_change* lockstep_log(lockstep_run* run) {
  lockstep_change* const change = (lockstep_change*)lockstep_zeroed(run, sizeof *change);
  change->earlier = run->log;
  run->log = change;
  return change;
}

LOCKSTEP_SUPPORT void lockstep_put_or_erase(lockstep_context* store, lockstep_bytes key,
                                            lockstep_bytes value) {
  if (value.data) {
    lockstep_put(store, key, value);
  } else {
    lockstep_erase(store, key);
  }
}

/* Null data erases the key, which must last. Returns how many entries the map gained. */
LOCKSTEP_SUPPORT int lockstep_change_entry(lockstep_run* run, lockstep_bytes key,
                                           lockstep_bytes value) {
  lockstep_bytes replaced = lockstep_get(run->store, key);
  if (!replaced.data && !value.data) return 0;
  if (replaced.data) replaced.data = lockstep_copy(run, replaced.data, replaced.size, 0);
  lockstep_change* const change = lockstep_log(run);
  change->key = key;
  change->replaced = replaced;
  lockstep_put_or_erase(run->store, key, value);
  return !replaced.data - !value.data;
}

/* Takes back all that came after `mark`, which was `run->log`. */
LOCKSTEP_SUPPORT void lockstep_undo(lockstep_run* run, const lockstep_change* mark) {
  for (; run->log != mark; run->log = run->log->earlier) {
    if (!run->log->act.kind) lockstep_put_or_erase(run->store, run->log->key, run->log->replaced);
  }
}

/* After an attempt has stopped: whether that was a refusal, which is then taken back. */
static inline bool lockstep_catch(lockstep_run* run, const lockstep_change* mark) {
  if (run->status != LOCKSTEP_FAILED || !run->catchable) return false;
  lockstep_undo(run, mark);
  return true;
}

/* `data` has the shape `arguments`, or is a text to keep plain if that is null. */
LOCKSTEP_SUPPORT lockstep_change* lockstep_record(lockstep_run* run, enum lockstep_act_kind kind,
                                                  uint32_t subject, const char* subject_name,
                                                  const lockstep_shape* arguments,
                                                  const void* data) {
  const lockstep_bytes bytes = arguments ? lockstep_encoded(run, arguments, data)
                                         : lockstep_bytes_of(*(const lockstep_text*)data);
  lockstep_change* const change = lockstep_log(run);
  change->act.kind = kind;
  change->act.subject = subject;
  change->act.data = bytes;
  change->subject_name = subject_name;
  change->arguments = arguments;
  return change;
}

static inline uint32_t lockstep_count_acts(const lockstep_run* run) {
  uint32_t count = 0;
  for (const lockstep_change* change = run->log; change; change = change->earlier) {
    count += change->act.kind != 0;
  }
  return count;
}

#endif
