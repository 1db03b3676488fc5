/* A host that keeps the key-value map and scratch memory on the heap. It starts zeroed. */
#ifndef LOCKSTEP_SUPPORT_MEMORY_HOST_H
#define LOCKSTEP_SUPPORT_MEMORY_HOST_H

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include "shapes.h"

enum { LOCKSTEP_MOST_SCRATCH = 1 << 30, LOCKSTEP_MEMORY_LEVELS = 20 };

/* Its memory follows it, and so is aligned as it is. */
typedef struct lockstep_block {
  struct lockstep_block* next;
  uint64_t size;
} lockstep_block;

/* The map is a skip list, in which a quarter of each level's entries are also in the next. */
typedef struct lockstep_memory_entry {
  lockstep_bytes key;
  lockstep_bytes value;
  struct lockstep_memory_entry** next; /* For each of its levels. */
} lockstep_memory_entry;

typedef struct lockstep_memory_host {
  lockstep_context context;
  lockstep_block* scratch;
  uint64_t scratch_bytes;
  lockstep_memory_entry* first[LOCKSTEP_MEMORY_LEVELS];
  uint64_t seed;
  jmp_buf* escape; /* Where to go when memory runs out. Without it, the process aborts. */
} lockstep_memory_host;

__attribute__((noreturn)) static inline void lockstep_memory_exhausted(lockstep_context* context,
                                                                       const char* what) {
  jmp_buf* const escape = ((lockstep_memory_host*)context)->escape;
  if (escape) longjmp(*escape, 1);
  fprintf(stderr, "lockstep: out of room for %s\n", what);
  abort();
}

static inline void* lockstep_memory_scratch(lockstep_context* context, uint64_t size) {
  lockstep_memory_host* const host = (lockstep_memory_host*)context;
  const bool allowed = size <= LOCKSTEP_MOST_SCRATCH - host->scratch_bytes;
  lockstep_block* const block = allowed ? (lockstep_block*)malloc(sizeof *block + size) : NULL;
  if (!block) lockstep_memory_exhausted(context, "scratch memory");
  block->next = host->scratch;
  block->size = size;
  host->scratch = block;
  host->scratch_bytes += size;
  return block + 1;
}

/* Moves all scratch memory to the front of a list of blocks. */
static inline void lockstep_memory_detach(lockstep_memory_host* host, lockstep_block** blocks) {
  while (host->scratch) {
    lockstep_block* const block = host->scratch;
    host->scratch = block->next;
    block->next = *blocks;
    *blocks = block;
  }
  host->scratch_bytes = 0;
}

static inline void lockstep_memory_release(lockstep_block** blocks) {
  while (*blocks) {
    lockstep_block* const block = *blocks;
    *blocks = block->next;
    free(block);
  }
}

static inline int lockstep_memory_order(lockstep_bytes left, lockstep_bytes right) {
  const lockstep_text first = {(const char*)left.data, left.size};
  const lockstep_text second = {(const char*)right.data, right.size};
  return lockstep_compare_text(first, second);
}

/* Finds each level's link to its first entry that is not below the key. Returns the key's entry. */
static inline lockstep_memory_entry* lockstep_memory_seek(lockstep_context* context,
                                                          lockstep_bytes key,
                                                          lockstep_memory_entry** links[]) {
  lockstep_memory_entry** next = ((lockstep_memory_host*)context)->first;
  for (int level = LOCKSTEP_MEMORY_LEVELS - 1; level >= 0; --level) {
    while (next[level] && lockstep_memory_order(next[level]->key, key) < 0) {
      next = next[level]->next;
    }
    links[level] = &next[level];
  }
  return next[0] && !lockstep_memory_order(next[0]->key, key) ? next[0] : NULL;
}

static inline lockstep_bytes lockstep_memory_get(lockstep_context* context, lockstep_bytes key) {
  lockstep_memory_entry** links[LOCKSTEP_MEMORY_LEVELS];
  const lockstep_memory_entry* const entry = lockstep_memory_seek(context, key, links);
  const lockstep_bytes none = {NULL, 0};
  return entry ? entry->value : none;
}

static inline lockstep_bytes lockstep_memory_next_key(lockstep_context* context,
                                                      lockstep_bytes after) {
  lockstep_memory_entry** links[LOCKSTEP_MEMORY_LEVELS];
  const lockstep_memory_entry* const same = lockstep_memory_seek(context, after, links);
  const lockstep_memory_entry* const entry = same && after.data ? same->next[0] : *links[0];
  const lockstep_bytes none = {NULL, 0};
  return entry ? entry->key : none;
}

/* Takes an entry out of the links that were found for its key. */
static inline void lockstep_memory_unlink(lockstep_memory_entry* entry,
                                          lockstep_memory_entry** links[]) {
  for (int level = 0; entry && level < LOCKSTEP_MEMORY_LEVELS && *links[level] == entry; ++level) {
    *links[level] = entry->next[level];
  }
  free(entry);
}

static inline void lockstep_memory_erase(lockstep_context* context, lockstep_bytes key) {
  lockstep_memory_entry** links[LOCKSTEP_MEMORY_LEVELS];
  lockstep_memory_unlink(lockstep_memory_seek(context, key, links), links);
}

static inline void lockstep_memory_put(lockstep_context* context, lockstep_bytes key,
                                       lockstep_bytes value) {
  lockstep_memory_host* const host = (lockstep_memory_host*)context;
  host->seed = host->seed * 6364136223846793005U + 1442695040888963407U;
  const size_t levels = 1 + (size_t)__builtin_clzll(host->seed | 1ULL << 25) / 2;
  lockstep_memory_entry* const entry = (lockstep_memory_entry*)malloc(
      sizeof *entry + levels * sizeof(void*) + key.size + value.size);
  if (!entry) lockstep_memory_exhausted(context, "the key-value map");
  entry->next = (lockstep_memory_entry**)(entry + 1);
  char* const bytes = (char*)(entry->next + levels);
  entry->key.data = __builtin_memcpy(bytes, key.data, key.size);
  entry->key.size = key.size;
  entry->value.data = __builtin_memcpy(bytes + key.size, value.data, value.size);
  entry->value.size = value.size;

  lockstep_memory_entry** links[LOCKSTEP_MEMORY_LEVELS];
  lockstep_memory_unlink(lockstep_memory_seek(context, key, links), links);
  for (size_t level = 0; level < levels; ++level) {
    entry->next[level] = *links[level];
    *links[level] = entry;
  }
}

static inline lockstep_context* lockstep_memory_context(lockstep_memory_host* host) {
  /* clang-format off */
  static const lockstep_host functions = {
      LOCKSTEP_ABI_VERSION, sizeof(lockstep_host), NULL, NULL, lockstep_memory_scratch, NULL,
      lockstep_memory_get, lockstep_memory_put, lockstep_memory_erase, lockstep_memory_next_key,
      NULL, NULL, lockstep_memory_exhausted};
  /* clang-format on */
  host->context.host = &functions;
  return &host->context;
}

/* Leaves the host empty. */
static inline void lockstep_memory_free(lockstep_memory_host* host) {
  lockstep_memory_release(&host->scratch);
  while (host->first[0]) {
    lockstep_memory_entry* const entry = host->first[0];
    host->first[0] = entry->next[0];
    free(entry);
  }
  __builtin_memset(host, 0, sizeof *host);
}

#endif
