/* The built-in functions on lists and maps. A map is the list of its entries, sorted by key.
 *
 * Values share their blocks, so a change makes a copy, with two exceptions. A list that ends where
 * its block's items do grows in place. And a variable that is changed has a mark, its `owner`,
 * which it leaves on the copies that it makes, and it may change those again. Compiled code sets
 * the mark to 0 before any list inside the variable can be seen from elsewhere. A null `owner`
 * means that the list is in no such variable. */
#ifndef LOCKSTEP_SUPPORT_LISTS_H
#define LOCKSTEP_SUPPORT_LISTS_H

#include "encoding.h"

static inline char* lockstep_item_at(lockstep_items list, size_t item_size, int64_t index) {
  return (char*)list.items + (size_t)index * item_size;
}

/* Adds `added` uninitialised items at the end. With `changing`, the others may be written too. */
LOCKSTEP_SUPPORT lockstep_items lockstep_reserve(lockstep_run* run, uint64_t* owner,
                                                 size_t item_size, lockstep_items list,
                                                 int64_t added, bool changing) {
  const size_t size = (size_t)list.count * item_size;
  const size_t needed = size + (size_t)added * item_size;
  const lockstep_room* const room = list.room;
  const bool owned = room && owner && *owner && room->owner == *owner;
  const bool writable = owned || (room && !changing && room->end == (const char*)list.items + size);
  if (!writable || (size_t)(room->limit - (const char*)list.items) < needed) {
    const size_t spare = needed - size + (added && (writable || !room) ? size : 0);
    if (owner && !*owner) *owner = ++run->owners;
    list.items = lockstep_copy(run, list.items, size, spare);
    list.room = lockstep_allocate(run, sizeof *list.room);
    *list.room = (lockstep_room){NULL, (const char*)list.items + size + spare, owner ? *owner : 0};
  }
  list.room->end = (const char*)list.items + needed;
  list.count += added;
  return list;
}

/* Before an element is assigned. */
static inline void lockstep_own(lockstep_run* run, uint64_t* owner, size_t item_size,
                                lockstep_items* list) {
  if (!*owner || !list->room || list->room->owner != *owner) {
    *list = lockstep_reserve(run, owner, item_size, *list, 0, true);
  }
}

LOCKSTEP_SUPPORT lockstep_items lockstep_append(lockstep_run* run, uint64_t* owner,
                                                size_t item_size, lockstep_items list,
                                                const void* items, int64_t count) {
  if (!count) return list;
  list = lockstep_reserve(run, owner, item_size, list, count, false);
  __builtin_memmove(lockstep_item_at(list, item_size, list.count - count), items,
                    (size_t)count * item_size);
  return list;
}

LOCKSTEP_SUPPORT lockstep_items lockstep_list_concat(lockstep_run* run, size_t item_size,
                                                     size_t count, const lockstep_items* parts) {
  lockstep_items whole = parts[0];
  for (size_t i = 1; i < count; ++i) {
    whole = lockstep_append(run, NULL, item_size, whole, parts[i].items, parts[i].count);
  }
  return whole;
}

static inline lockstep_items lockstep_list_of(lockstep_run* run, size_t item_size, int64_t count,
                                              const void* items) {
  return (lockstep_items){lockstep_copy(run, items, (size_t)count * item_size, 0), count, NULL};
}

/* Counted from the end if it is negative, and clamped. */
static inline int64_t lockstep_position(int64_t position, int64_t length) {
  if (position < 0) position += length;
  return position < 0 ? 0 : position > length ? length : position;
}

LOCKSTEP_SUPPORT lockstep_items lockstep_list_slice(size_t item_size, lockstep_items list,
                                                    int64_t first, int64_t end) {
  first = lockstep_position(first, list.count);
  end = lockstep_position(end, list.count);
  if (first >= end) return (lockstep_items){0};
  return (lockstep_items){lockstep_item_at(list, item_size, first), end - first, list.room};
}

LOCKSTEP_SUPPORT int64_t lockstep_list_index_of(const lockstep_shape* element, lockstep_items list,
                                                const void* item) {
  for (int64_t i = 0; i < list.count; ++i) {
    if (!lockstep_compare(element, lockstep_item_at(list, element->size, i), item)) return i;
  }
  return -1;
}

LOCKSTEP_SUPPORT lockstep_items lockstep_reverse(lockstep_run* run, size_t item_size,
                                                 lockstep_items list) {
  const lockstep_items reversed = lockstep_list_of(run, item_size, list.count, list.items);
  for (int64_t i = 0; i < list.count; ++i) {
    __builtin_memcpy(lockstep_item_at(reversed, item_size, i),
                     lockstep_item_at(list, item_size, list.count - 1 - i), item_size);
  }
  return reversed;
}

/* A merge sort, from the bottom up. */
LOCKSTEP_SUPPORT lockstep_items lockstep_sort(lockstep_run* run, const lockstep_shape* element,
                                              lockstep_items list) {
  const size_t size = element->size;
  lockstep_items from = lockstep_list_of(run, size, list.count, list.items);
  lockstep_items to = lockstep_list_of(run, size, list.count, list.items);
  for (int64_t width = 1; width < list.count; width *= 2) {
    for (int64_t out = 0; out < list.count;) {
      const int64_t middle = lockstep_position(out + width, list.count);
      const int64_t end = lockstep_position(middle + width, list.count);
      for (int64_t left = out, right = middle; out < end; ++out) {
        const bool takes_left =
            right == end ||
            (left < middle && lockstep_compare(element, lockstep_item_at(from, size, left),
                                               lockstep_item_at(from, size, right)) <= 0);
        __builtin_memcpy(lockstep_item_at(to, size, out),
                         lockstep_item_at(from, size, takes_left ? left++ : right++), size);
      }
    }
    const lockstep_items merged = to;
    to = from;
    from = merged;
  }
  return from;
}

/* ---- Maps. `entry` is the shape of a key with its value. ------------------------------------- */

/* The index of the key, or else ~ of the index that it would have. */
LOCKSTEP_SUPPORT int64_t lockstep_search(const lockstep_shape* entry, lockstep_items map,
                                         const void* key) {
  int64_t first = 0;
  for (int64_t end = map.count; first < end;) {
    const int64_t middle = first + (end - first) / 2;
    const int order =
        lockstep_compare(entry->fields[0].shape, lockstep_item_at(map, entry->size, middle), key);
    if (!order) return middle;
    if (order < 0) first = middle + 1;
    if (order > 0) end = middle;
  }
  return ~first;
}

/* Fills `found`, which is absent, if the map has the key. */
LOCKSTEP_SUPPORT void* lockstep_lookup(const lockstep_shape* entry, lockstep_items map,
                                       const void* key, const lockstep_shape* shape, void* found) {
  const lockstep_field* const value = &entry->fields[1];
  const int64_t index = lockstep_search(entry, map, key);
  if (index < 0) return found;
  __builtin_memcpy(lockstep_present(shape, value->shape, found),
                   lockstep_item_at(map, entry->size, index) + value->offset, value->shape->size);
  return found;
}

LOCKSTEP_SUPPORT lockstep_items lockstep_insert(lockstep_run* run, uint64_t* owner,
                                                const lockstep_shape* entry, lockstep_items map,
                                                const void* added) {
  const int64_t found = lockstep_search(entry, map, added);
  const int64_t index = found < 0 ? ~found : found;
  const int64_t moved = found < 0 ? map.count - index : 0;
  map = lockstep_reserve(run, owner, entry->size, map, found < 0, index < map.count);
  char* const place = lockstep_item_at(map, entry->size, index);
  __builtin_memmove(place + entry->size, place, (size_t)moved * entry->size);
  __builtin_memcpy(place, added, entry->size);
  return map;
}

LOCKSTEP_SUPPORT lockstep_items lockstep_remove(lockstep_run* run, uint64_t* owner,
                                                const lockstep_shape* entry, lockstep_items map,
                                                const void* key) {
  const int64_t index = lockstep_search(entry, map, key);
  if (index < 0) return map;
  map = lockstep_reserve(run, owner, entry->size, map, 0, true);
  char* const place = lockstep_item_at(map, entry->size, index);
  --map.count;
  __builtin_memmove(place, place + entry->size, (size_t)(map.count - index) * entry->size);
  return map;
}

/* The keys, which are field 0 of the entries, or the values. */
LOCKSTEP_SUPPORT lockstep_items lockstep_column(lockstep_run* run, const lockstep_shape* entry,
                                                lockstep_items map, size_t field) {
  const size_t size = entry->fields[field].shape->size;
  const lockstep_items column = {lockstep_allocate(run, (size_t)map.count * size), map.count, NULL};
  for (int64_t i = 0; i < map.count; ++i) {
    __builtin_memcpy(lockstep_item_at(column, size, i),
                     lockstep_item_at(map, entry->size, i) + entry->fields[field].offset, size);
  }
  return column;
}

#endif
