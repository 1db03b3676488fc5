/* Values as `print` and `to_string` show them. */
#ifndef LOCKSTEP_SUPPORT_PRINTING_H
#define LOCKSTEP_SUPPORT_PRINTING_H

#include "arena.h"

LOCKSTEP_SUPPORT void lockstep_show_integer(lockstep_run* run, lockstep_wide number) {
  char digits[40];
  size_t first = sizeof digits;
  lockstep_unsigned_wide rest = (lockstep_unsigned_wide)number;
  if (number < 0) rest = -rest;
  do {
    digits[--first] = (char)('0' + rest % 10);
  } while (rest /= 10);
  if (number < 0) digits[--first] = '-';
  lockstep_write(run, digits + first, sizeof digits - first);
}

LOCKSTEP_SUPPORT void lockstep_show_quoted(lockstep_run* run, lockstep_text text) {
  static const char special[] = "\"\\\b\f\n\r\t";
  lockstep_write_byte(run, '"');
  for (size_t at = 0; at < text.size; ++at) {
    const unsigned char byte = (unsigned char)text.data[at];
    const char* const found = __builtin_memchr(special, byte, sizeof special - 1);
    if (found) {
      lockstep_write(run, (const char[]){'\\', "\"\\bfnrt"[found - special]}, 2);
    } else if (byte < ' ') {
      lockstep_write_string(run, byte < 16 ? "\\u000" : "\\u001");
      lockstep_write(run, &"0123456789abcdef"[byte % 16], 1);
    } else {
      lockstep_write_byte(run, byte);
    }
  }
  lockstep_write_byte(run, '"');
}

LOCKSTEP_SUPPORT void lockstep_show(lockstep_run* run, const lockstep_shape* shape,
                                    const void* value, bool inside);

/* Writes `open` before the first field that is shown, and says whether there was one. */
LOCKSTEP_SUPPORT bool lockstep_show_fields(lockstep_run* run, const lockstep_shape* record,
                                           const void* value, const char* open, bool quoted) {
  bool any = false;
  for (uint32_t i = 0; i < record->count; ++i) {
    const lockstep_field* const field = &record->fields[i];
    const void* const part = lockstep_at(value, field->offset);
    if (field->omissible && !*(const bool*)part) continue;
    lockstep_write_string(run, any ? ", " : open);
    any = true;
    if (!record->unnamed) {
      if (quoted) lockstep_show_quoted(run, field->name);
      if (!quoted) lockstep_write_text(run, field->name);
      lockstep_write_string(run, ": ");
    }
    lockstep_show(run, field->shape, part, true);
  }
  return any;
}

LOCKSTEP_SUPPORT void lockstep_show_items(lockstep_run* run, const lockstep_shape* shape,
                                          lockstep_items all) {
  const lockstep_shape* const element = shape->element;
  const bool is_map = shape->kind == LOCKSTEP_SHAPE_MAP;
  lockstep_write_byte(run, is_map ? '{' : '[');
  for (int64_t i = 0; i < all.count; ++i) {
    const void* const item = lockstep_at(all.items, (size_t)i * element->size);
    if (i) lockstep_write_string(run, ", ");
    lockstep_show(run, is_map ? element->fields[0].shape : element, item, true);
    if (!is_map) continue;
    lockstep_write_string(run, ": ");
    lockstep_show(run, element->fields[1].shape, lockstep_at(item, element->fields[1].offset),
                  true);
  }
  lockstep_write_byte(run, is_map ? '}' : ']');
}

static inline void lockstep_show_record(lockstep_run* run, const lockstep_shape* shape,
                                        const void* value) {
  const bool any = lockstep_show_fields(run, shape, value, shape->unnamed ? "[" : "{", true);
  lockstep_write_string(run, shape->unnamed ? "]" : any ? "}" : "{}");
}

static inline void lockstep_show_case(lockstep_run* run, const lockstep_field* chosen,
                                      const void* value) {
  const bool positional = chosen->shape->unnamed;
  lockstep_write_text(run, chosen->name);
  if (lockstep_show_fields(run, chosen->shape, value, positional ? "(" : " { ", false)) {
    lockstep_write_string(run, positional ? ")" : " }");
  }
}

LOCKSTEP_SUPPORT void lockstep_show(lockstep_run* run, const lockstep_shape* shape,
                                    const void* value, bool inside) {
  const lockstep_field* content = NULL; /* What is shown in the value's place. */
  switch (shape->kind) {
    case LOCKSTEP_SHAPE_BOOL:
      lockstep_write_string(run, *(const bool*)value ? "true" : "false");
      return;
    case LOCKSTEP_SHAPE_INTEGER:
      lockstep_show_integer(run, lockstep_integer_at(shape, value));
      return;
    case LOCKSTEP_SHAPE_TEXT:
      if (inside) lockstep_show_quoted(run, *(const lockstep_text*)value);
      if (!inside) lockstep_write_text(run, *(const lockstep_text*)value);
      return;
    case LOCKSTEP_SHAPE_OPTIONAL:
      if (*(const bool*)value) content = shape->fields;
      break;
    case LOCKSTEP_SHAPE_RECORD:
      if (shape->unnamed && !shape->count) break;
      lockstep_show_record(run, shape, value);
      return;
    case LOCKSTEP_SHAPE_SUM:
      if (shape->unnamed) {
        content = shape->fields[lockstep_tag(value)].shape->fields;
        break;
      }
      lockstep_show_case(run, &shape->fields[lockstep_tag(value)], value);
      return;
    default: lockstep_show_items(run, shape, lockstep_elements(shape, value)); return;
  }
  if (content) {
    lockstep_show(run, content->shape, lockstep_at(value, content->offset), inside);
  } else {
    lockstep_write_string(run, inside ? "null" : "()");
  }
}

static inline lockstep_text lockstep_to_text(lockstep_run* run, const lockstep_shape* shape,
                                             const void* value) {
  lockstep_show(run, shape, value, false);
  return lockstep_written(run);
}

static inline lockstep_text lockstep_integer_text(lockstep_run* run, lockstep_wide number) {
  lockstep_show_integer(run, number);
  return lockstep_written(run);
}

#endif
