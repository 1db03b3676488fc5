/* Slots and lifecycles, over the host's key-value map. */
#ifndef LOCKSTEP_SUPPORT_STORE_H
#define LOCKSTEP_SUPPORT_STORE_H

#include "transaction.h"

typedef struct lockstep_slot {
  lockstep_text name;
  const lockstep_shape* key;
  const lockstep_shape* value;
  bool counted;          /* Its length is stored. */
  const char* complaint; /* For stored data that does not fit. */
} lockstep_slot;

/* Puts the stored key of an entry in the buffer, or that of the length if `key` is null. */
LOCKSTEP_SUPPORT void lockstep_write_key(lockstep_run* run, const lockstep_slot* slot,
                                         const void* key) {
  lockstep_write_text(run, slot->name);
  lockstep_write_byte(run, !key);
  if (key) lockstep_encode(run, slot->key, key);
}

static inline lockstep_bytes lockstep_stored(lockstep_run* run, const lockstep_slot* slot,
                                             const void* key) {
  lockstep_write_key(run, slot, key);
  return lockstep_get(run->store, lockstep_borrow(run));
}

/* Null data erases the entry. */
LOCKSTEP_SUPPORT int lockstep_change_slot(lockstep_run* run, const lockstep_slot* slot,
                                          const void* key, lockstep_bytes value) {
  lockstep_write_key(run, slot, key);
  return lockstep_change_entry(run, lockstep_bytes_of(lockstep_written(run)), value);
}

/* `found` has the optional `shape`. */
LOCKSTEP_SUPPORT bool lockstep_load(lockstep_run* run, const lockstep_slot* slot, const void* key,
                                    const lockstep_shape* shape, void* found) {
  const lockstep_bytes stored = lockstep_stored(run, slot, key);
  __builtin_memset(found, 0, shape->size);
  return !stored.data ||
         lockstep_decode(run, stored, slot->value, lockstep_present(shape, slot->value, found),
                         slot->complaint);
}

/* `entry` is the shape of a key with its value. */
LOCKSTEP_SUPPORT bool lockstep_scan(lockstep_run* run, const lockstep_slot* slot,
                                    const lockstep_shape* entry, lockstep_items* map) {
  lockstep_write_text(run, slot->name);
  lockstep_write_byte(run, 0);
  const lockstep_bytes prefix = lockstep_bytes_of(lockstep_written(run));
  /* A key with no bytes, such as `()`, is stored at the prefix itself. */
  lockstep_bytes key = {"", 0};
  const bool is_bare =
      lockstep_read_value(run, &key, slot->key, lockstep_allocate(run, entry->size)) &&
      lockstep_get(run->store, prefix).data;
  *map = (lockstep_items){0};
  for (key = is_bare ? prefix : lockstep_next_key(run->store, prefix);
       key.data && key.size >= prefix.size && !__builtin_memcmp(key.data, prefix.data, prefix.size);
       key = lockstep_next_key(run->store, key)) {
    char* const item = lockstep_grow(run, map, entry->size);
    const lockstep_bytes own = {lockstep_at(key.data, prefix.size), key.size - prefix.size};
    if (!lockstep_decode(run, own, slot->key, item, slot->complaint) ||
        !lockstep_decode(run, lockstep_get(run->store, key), slot->value,
                         item + entry->fields[1].offset, slot->complaint)) {
      return false;
    }
  }
  return true;
}

/* Of a slot that is counted. */
LOCKSTEP_SUPPORT bool lockstep_size(lockstep_run* run, const lockstep_slot* slot, int64_t* size) {
  static const lockstep_shape length = {
      .kind = LOCKSTEP_SHAPE_INTEGER, .size = sizeof *size, .least = 1, .most = INT64_MAX - 1};
  const lockstep_bytes stored = lockstep_stored(run, slot, NULL);
  *size = 0;
  return !stored.data || lockstep_decode(run, stored, &length, size, slot->complaint);
}

/* A null `value` erases the entry. */
LOCKSTEP_SUPPORT bool lockstep_store(lockstep_run* run, const lockstep_slot* slot, const void* key,
                                     const void* value) {
  const lockstep_bytes none = {NULL, 0};
  const int gained = lockstep_change_slot(run, slot, key,
                                          value ? lockstep_encoded(run, slot->value, value) : none);
  if (!gained || !slot->counted) return true;
  int64_t size;
  if (!lockstep_size(run, slot, &size)) return false;
  size += gained;
  if (size < 0) return lockstep_bad_data(run, slot->complaint);
  lockstep_encode_integer(run, size);
  const lockstep_bytes length = lockstep_bytes_of(lockstep_written(run));
  lockstep_change_slot(run, slot, NULL, size ? length : none);
  return true;
}

/* ---- Lifecycles ------------------------------------------------------------------------------ */

typedef struct lockstep_lifecycle {
  uint32_t number;
  uint32_t initial;
  uint32_t state_count;
  const char* name;
  const lockstep_slot* slot;
  const lockstep_text* states;
  const uint32_t* by_name;     /* The states, sorted. */
  const uint32_t* first_edges; /* For each state, and one more: where its targets begin. */
  const uint32_t* targets;
} lockstep_lifecycle;

/* `state_count` if there is none. */
LOCKSTEP_SUPPORT uint32_t lockstep_state_named(const lockstep_lifecycle* lifecycle,
                                               lockstep_text name) {
  for (uint32_t first = 0, end = lifecycle->state_count; first < end;) {
    const uint32_t middle = first + (end - first) / 2;
    const int order = lockstep_compare_text(lifecycle->states[lifecycle->by_name[middle]], name);
    if (!order) return lifecycle->by_name[middle];
    if (order < 0) first = middle + 1;
    if (order > 0) end = middle;
  }
  return lifecycle->state_count;
}

/* Writes `words`, and then the name in backquotes. */
LOCKSTEP_SUPPORT void lockstep_write_name(lockstep_run* run, const char* words,
                                          const lockstep_text* name) {
  lockstep_write_string(run, words);
  lockstep_write_byte(run, '`');
  lockstep_write_text(run, *name);
  lockstep_write_byte(run, '`');
}

/* Writes why an instance in state `from` cannot move. `source` is null unless it is at fault. */
LOCKSTEP_SUPPORT void lockstep_explain_move(lockstep_run* run, const lockstep_lifecycle* lifecycle,
                                            const lockstep_text* id, uint32_t from,
                                            const lockstep_text* target,
                                            const lockstep_text* source) {
  lockstep_write_name(run, "", id);
  lockstep_write_name(run, " is in ", &lifecycle->states[from]);
  if (source) {
    lockstep_write_name(run, ", not ", source);
    lockstep_write_name(run, ", so it cannot go to ", target);
    return;
  }
  lockstep_write_name(run, ", which has no edge to ", target);
  const uint32_t first = lifecycle->first_edges[from];
  const uint32_t count = lifecycle->first_edges[from + 1] - first;
  lockstep_write_string(run, count ? "; it may go to: " : "; it is final");
  for (uint32_t i = 0; i < count; ++i) {
    if (i) lockstep_write_string(run, ", ");
    if (i == 20) {
      lockstep_write_string(run, "...");
      break;
    }
    lockstep_write_text(run, lifecycle->states[lifecycle->targets[first + i]]);
  }
}

/* `source` is null if the program does not say where the instance must be. */
LOCKSTEP_SUPPORT bool lockstep_move(lockstep_run* run, const lockstep_lifecycle* lifecycle,
                                    const lockstep_check* check, const lockstep_text* id,
                                    const lockstep_text* target, const lockstep_text* source) {
  const lockstep_slot* const slot = lifecycle->slot;
  const lockstep_bytes stored = lockstep_stored(run, slot, id);
  lockstep_text name = lifecycle->states[lifecycle->initial];
  if (stored.data && !lockstep_decode(run, stored, slot->value, &name, slot->complaint)) {
    return false;
  }
  const uint32_t from = lockstep_state_named(lifecycle, name);
  if (from == lifecycle->state_count) return lockstep_bad_data(run, slot->complaint);
  const uint32_t to = lockstep_state_named(lifecycle, *target);
  uint32_t edge = lifecycle->first_edges[from];
  while (edge < lifecycle->first_edges[from + 1] && lifecycle->targets[edge] != to) ++edge;
  if (source && !lockstep_compare_text(*source, name)) source = NULL;

  if (to == lifecycle->state_count) {
    lockstep_write_string(run, "lifecycle `");
    lockstep_write_string(run, lifecycle->name);
    lockstep_write_name(run, "` has no state ", target);
  } else if (source || edge == lifecycle->first_edges[from + 1]) {
    lockstep_explain_move(run, lifecycle, id, from, target, source);
  } else {
    lockstep_change_slot(run, slot, id, lockstep_encoded(run, slot->value, target));
    lockstep_change* const change =
        lockstep_record(run, LOCKSTEP_MOVE, lifecycle->number, lifecycle->name, NULL, id);
    change->act.from = from;
    change->act.to = to;
    change->from_name = lifecycle->states[from].data;
    change->to_name = lifecycle->states[to].data;
    return true;
  }
  return lockstep_raise_with(run, check, lockstep_written(run),
                             LOCKSTEP_TEXT("invalid_transition"));
}

#endif
