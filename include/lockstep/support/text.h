/* The built-in functions on text. Positions count characters. */
#ifndef LOCKSTEP_SUPPORT_TEXT_H
#define LOCKSTEP_SUPPORT_TEXT_H

#include "lists.h"

/* POSIX has it, and <string.h> hides it from strict C11. */
void* memmem(const void* haystack, size_t haystack_size, const void* needle, size_t needle_size);

static inline bool lockstep_begins_character(char byte) { return (byte & 0xc0) != 0x80; }

static inline lockstep_text lockstep_between(lockstep_text text, size_t first, size_t end) {
  return (lockstep_text){first < end ? text.data + first : "", first < end ? end - first : 0};
}

LOCKSTEP_SUPPORT int64_t lockstep_text_length(lockstep_text text) {
  int64_t length = 0;
  for (size_t at = 0; at < text.size; ++at) length += lockstep_begins_character(text.data[at]);
  return length;
}

/* The offset that lies `characters` after offset `at`. */
LOCKSTEP_SUPPORT size_t lockstep_skip(lockstep_text text, size_t at, int64_t characters) {
  for (; characters > 0 && at < text.size; --characters) {
    for (++at; at < text.size && !lockstep_begins_character(text.data[at]);) ++at;
  }
  return at;
}

/* The first offset of `part` from `at` on, or SIZE_MAX. */
LOCKSTEP_SUPPORT size_t lockstep_find(lockstep_text text, size_t at, lockstep_text part) {
  if (!part.size) return at;
  const char* const found =
      at < text.size ? memmem(text.data + at, text.size - at, part.data, part.size) : NULL;
  return found ? (size_t)(found - text.data) : SIZE_MAX;
}

/* A long result is given room to grow, so that adding to a text in a loop takes linear time. */
LOCKSTEP_SUPPORT lockstep_text lockstep_text_concat(lockstep_run* run, size_t count,
                                                    const lockstep_text* parts) {
  lockstep_room* const open = run->arena.open_texts;
  lockstep_text whole = parts[0];
  size_t added = 0;
  for (size_t i = 1; i < count; ++i) added += parts[i].size;
  if (!added) return whole;
  size_t at = 0;
  while (at + 1 < LOCKSTEP_OPEN_TEXTS && (!whole.size || open[at].end != whole.data + whole.size)) {
    ++at;
  }
  lockstep_room room = open[at];
  const bool is_long = whole.size >= 128;
  if (!is_long || room.end != whole.data + whole.size || (size_t)(room.limit - room.end) <= added) {
    const size_t spare = added + (is_long ? whole.size : 0);
    whole.data = lockstep_copy(run, whole.data, whole.size, spare);
    room = (lockstep_room){whole.data + whole.size, whole.data + whole.size + spare, 0};
  }
  for (size_t i = 1; i < count; ++i) {
    if (parts[i].size) __builtin_memcpy((char*)room.end, parts[i].data, parts[i].size);
    room.end += parts[i].size;
  }
  if (is_long) {
    __builtin_memmove(open + 1, open, at * sizeof *open);
    open[0] = room;
  }
  return (lockstep_text){whole.data, whole.size + added};
}

LOCKSTEP_SUPPORT int64_t lockstep_text_index_of(lockstep_text text, lockstep_text part) {
  const size_t at = lockstep_find(text, 0, part);
  return at == SIZE_MAX ? -1 : lockstep_text_length(lockstep_between(text, 0, at));
}

static inline bool lockstep_text_contains(lockstep_text text, lockstep_text part) {
  return lockstep_find(text, 0, part) != SIZE_MAX;
}

static inline bool lockstep_starts_with(lockstep_text text, lockstep_text part) {
  return part.size <= text.size &&
         !lockstep_compare_text(lockstep_between(text, 0, part.size), part);
}

static inline bool lockstep_ends_with(lockstep_text text, lockstep_text part) {
  return part.size <= text.size &&
         !lockstep_compare_text(lockstep_between(text, text.size - part.size, text.size), part);
}

LOCKSTEP_SUPPORT lockstep_text lockstep_text_slice(lockstep_text text, int64_t first, int64_t end) {
  const int64_t length = first < 0 || end < 0 ? lockstep_text_length(text) : INT64_MAX;
  first = lockstep_position(first, length);
  const size_t at = lockstep_skip(text, 0, first);
  return lockstep_between(text, at,
                          lockstep_skip(text, at, lockstep_position(end, length) - first));
}

static inline bool lockstep_is_space(char byte) {
  return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

LOCKSTEP_SUPPORT lockstep_text lockstep_trim(lockstep_text text) {
  size_t first = 0;
  size_t end = text.size;
  while (first < end && lockstep_is_space(text.data[first])) ++first;
  while (first < end && lockstep_is_space(text.data[end - 1])) --end;
  return lockstep_between(text, first, end);
}

/* Changes the case of the 26 letters from `first` on. */
LOCKSTEP_SUPPORT lockstep_text lockstep_change_case(lockstep_run* run, lockstep_text text,
                                                    char first) {
  char* const changed = lockstep_copy(run, text.data, text.size, 0);
  for (size_t at = 0; at < text.size; ++at) {
    if (changed[at] >= first && changed[at] < first + 26) changed[at] ^= 'a' ^ 'A';
  }
  return (lockstep_text){changed, text.size};
}

LOCKSTEP_SUPPORT lockstep_items lockstep_split(lockstep_run* run, lockstep_text text,
                                               lockstep_text separator) {
  lockstep_items parts = {0};
  for (size_t at = 0; separator.size ? at <= text.size : at < text.size;) {
    size_t end = separator.size ? lockstep_find(text, at, separator) : lockstep_skip(text, at, 1);
    if (end == SIZE_MAX) end = text.size;
    *(lockstep_text*)lockstep_grow(run, &parts, sizeof text) = lockstep_between(text, at, end);
    at = end + separator.size;
  }
  return parts;
}

LOCKSTEP_SUPPORT lockstep_text lockstep_join(lockstep_run* run, lockstep_items parts,
                                             lockstep_text separator) {
  for (int64_t i = 0; i < parts.count; ++i) {
    if (i) lockstep_write_text(run, separator);
    lockstep_write_text(run, ((const lockstep_text*)parts.items)[i]);
  }
  return lockstep_written(run);
}

/* An empty `old` is found nowhere. */
static inline lockstep_text lockstep_replace(lockstep_run* run, lockstep_text text,
                                             lockstep_text old, lockstep_text replacement) {
  return old.size ? lockstep_join(run, lockstep_split(run, text, old), replacement) : text;
}

/* Fills `found`, an absent `Int?`, if the text is digits after an optional sign. */
LOCKSTEP_SUPPORT void* lockstep_parse(lockstep_text text, const lockstep_shape* shape,
                                      void* found) {
  const bool negative = text.size && text.data[0] == '-';
  size_t at = negative || (text.size && text.data[0] == '+');
  if (at == text.size) return found;
  int64_t number = 0;
  for (; at < text.size; ++at) {
    const int digit = text.data[at] - '0';
    if (digit < 0 || digit > 9 || __builtin_mul_overflow(number, 10, &number) ||
        __builtin_add_overflow(number, negative ? -digit : digit, &number)) {
      return found;
    }
  }
  *(int64_t*)lockstep_present(shape, NULL, found) = number;
  return found;
}

#endif
