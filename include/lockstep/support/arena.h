/* The memory of a step, in growing chunks of scratch. Nothing is freed until the step ends. */
#ifndef LOCKSTEP_SUPPORT_ARENA_H
#define LOCKSTEP_SUPPORT_ARENA_H

#include "run.h"

enum { LOCKSTEP_FIRST_CHUNK = 2 << 10, LOCKSTEP_LAST_CHUNK = 16 << 20 };

/* Uninitialised, aligned to 16 bytes, and never null. */
LOCKSTEP_SUPPORT void* lockstep_allocate(lockstep_run* run, size_t size) {
  lockstep_arena* const arena = &run->arena;
  size = (size + 15) & ~(size_t)15;
  if (size >= arena->left) {
    if (arena->chunk < LOCKSTEP_LAST_CHUNK) arena->chunk = 2 * arena->chunk + LOCKSTEP_FIRST_CHUNK;
    const size_t chunk = size > arena->chunk ? size : arena->chunk;
    arena->cursor = (char*)lockstep_scratch(run->call->context, chunk);
    arena->left = chunk;
  }
  arena->left -= size;
  arena->cursor += size;
  return arena->cursor - size;
}

LOCKSTEP_SUPPORT void* lockstep_zeroed(lockstep_run* run, size_t size) {
  return __builtin_memset(lockstep_allocate(run, size), 0, size);
}

/* A copy with `spare` bytes after it. */
LOCKSTEP_SUPPORT char* lockstep_copy(lockstep_run* run, const void* data, size_t size,
                                     size_t spare) {
  char* const copy = (char*)lockstep_allocate(run, size + spare);
  if (size) __builtin_memcpy(copy, data, size);
  return copy;
}

/* ---- The buffer, which is empty between uses ------------------------------------------------- */

LOCKSTEP_SUPPORT void lockstep_write(lockstep_run* run, const void* data, size_t size) {
  lockstep_arena* const arena = &run->arena;
  if (arena->buffered + size >= arena->buffer_size) {
    arena->buffer_size = 2 * (arena->buffered + size) + 128;
    arena->buffer =
        lockstep_copy(run, arena->buffer, arena->buffered, arena->buffer_size - arena->buffered);
  }
  if (size) __builtin_memcpy(arena->buffer + arena->buffered, data, size);
  arena->buffered += size;
}

LOCKSTEP_SUPPORT void lockstep_write_byte(lockstep_run* run, unsigned char byte) {
  lockstep_write(run, &byte, 1);
}

static inline void lockstep_write_text(lockstep_run* run, lockstep_text text) {
  lockstep_write(run, text.data, text.size);
}

LOCKSTEP_SUPPORT void lockstep_write_string(lockstep_run* run, const char* string) {
  lockstep_write_text(run, lockstep_text_of(string));
}

/* Empties the buffer. What it held lasts until the next write. */
static inline lockstep_bytes lockstep_borrow(lockstep_run* run) {
  const lockstep_bytes bytes = {run->arena.buffer, run->arena.buffered};
  run->arena.buffered = 0;
  return bytes;
}

/* Empties the buffer into a copy, which has a zero byte after it. */
LOCKSTEP_SUPPORT lockstep_text lockstep_written(lockstep_run* run) {
  const lockstep_bytes bytes = lockstep_borrow(run);
  char* const copy = lockstep_copy(run, bytes.data, bytes.size, 1);
  copy[bytes.size] = 0;
  const lockstep_text text = {copy, bytes.size};
  return text;
}

static inline lockstep_bytes lockstep_bytes_of(lockstep_text text) {
  const lockstep_bytes bytes = {text.data ? text.data : "", text.size};
  return bytes;
}

#endif
