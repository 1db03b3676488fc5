#include <lockstep/model.h>

#include "register.h"

static bool head_is_written(const lockstep_world* world) {
  const RegisterDisk* disk = lockstep_disk(world, 0);
  if (disk->head == NO_PAGE || disk->pages[disk->head - FIRST_PAGE] != 0) return true;
  return lockstep_fail(world, "the head points at a page that was never written");
}

/* Null until a write has been acknowledged. */
static const Word* acknowledged(const lockstep_world* world) {
  for (uint32_t index = 0;; ++index) {
    const Word* reply = lockstep_reply_at(world, 0, index);
    if (!reply || *reply != REFUSED) return reply;
  }
}

static bool acked_survives(const lockstep_world* world) {
  const RegisterDisk* disk = lockstep_disk(world, 0);
  const Word* value = acknowledged(world);
  if (!value || disk->head != NO_PAGE) return true;
  return lockstep_fail(world, "the write of %u was acknowledged, but the disk has no head", *value);
}

static bool write_is_acked(const lockstep_world* world) { return acknowledged(world) != NULL; }

static bool is_ready(const lockstep_world* world) {
  const Register* state = lockstep_state(world, 0);
  return state->activity == READY;
}

LOCKSTEP_MODEL(register, register_core, {LOCKSTEP_INVARIANT(head_is_written)},
               {LOCKSTEP_INVARIANT(acked_survives)}, {LOCKSTEP_WITNESS(write_is_acked)},
               {LOCKSTEP_REACHES_WITHIN("ready_after_two_writes", 2, is_ready)});
