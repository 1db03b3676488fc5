/* The encoding that program.h defines. */
#ifndef LOCKSTEP_SUPPORT_ENCODING_H
#define LOCKSTEP_SUPPORT_ENCODING_H

#include "arena.h"

LOCKSTEP_SUPPORT void lockstep_encode_integer(lockstep_run* run, lockstep_wide number) {
  const unsigned char flip = number < 0 ? 0xff : 0;
  unsigned char bytes[sizeof number + 1];
  size_t first = sizeof bytes;
  for (lockstep_wide rest = number < 0 ? ~number : number; rest; rest >>= 8) {
    bytes[--first] = (unsigned char)rest ^ flip;
  }
  const size_t size = sizeof bytes - first;
  bytes[--first] = (unsigned char)(0x80 + size) ^ flip;
  lockstep_write(run, bytes + first, size + 1);
}

LOCKSTEP_SUPPORT void lockstep_encode_text(lockstep_run* run, lockstep_text text) {
  for (const char* zero;
       text.size && (zero = (const char*)__builtin_memchr(text.data, 0, text.size));) {
    const size_t size = (size_t)(zero - text.data) + 1;
    lockstep_write(run, text.data, size);
    lockstep_write_byte(run, 0xff);
    text.data += size;
    text.size -= size;
  }
  lockstep_write_text(run, text);
  lockstep_write(run, "\0", 2);
}

/* Adds to the buffer. What is no value of the shape gives bytes that do not decode. */
LOCKSTEP_SUPPORT void lockstep_encode(lockstep_run* run, const lockstep_shape* shape,
                                      const void* value) {
  switch (shape->kind) {
    case LOCKSTEP_SHAPE_INTEGER:
      lockstep_encode_integer(run, lockstep_integer_at(shape, value));
      return;
    case LOCKSTEP_SHAPE_TEXT: lockstep_encode_text(run, *(const lockstep_text*)value); return;
    case LOCKSTEP_SHAPE_SUM: {
      const uint32_t tag = lockstep_tag(value);
      lockstep_encode_integer(run, tag);
      if (tag < shape->count) lockstep_encode(run, shape->fields[tag].shape, value);
      return;
    }
    case LOCKSTEP_SHAPE_BOOL:
    case LOCKSTEP_SHAPE_OPTIONAL:
      lockstep_write(run, value, 1);
      if (!*(const char*)value) return;
      __attribute__((fallthrough));
    case LOCKSTEP_SHAPE_RECORD:
      for (uint32_t i = 0; i < shape->count; ++i) {
        lockstep_encode(run, shape->fields[i].shape, lockstep_at(value, shape->fields[i].offset));
      }
      return;
    default: {
      const bool marked = shape->kind != LOCKSTEP_SHAPE_ARRAY;
      const lockstep_items all = lockstep_elements(shape, value);
      for (int64_t i = 0; i < all.count; ++i) {
        lockstep_write(run, "\1", marked);
        lockstep_encode(run, shape->element,
                        lockstep_at(all.items, (size_t)i * shape->element->size));
      }
      lockstep_write(run, "", marked);
    }
  }
}

LOCKSTEP_SUPPORT lockstep_bytes lockstep_encoded(lockstep_run* run, const lockstep_shape* shape,
                                                 const void* value) {
  lockstep_encode(run, shape, value);
  return lockstep_bytes_of(lockstep_written(run));
}

/* ---- Reading. Each takes its bytes off the front, and accepts only the canonical ones. --------
 */

/* The next byte, or -1. */
LOCKSTEP_SUPPORT int lockstep_read_byte(lockstep_bytes* bytes) {
  if (!bytes->size) return -1;
  const unsigned char* const first = (const unsigned char*)bytes->data;
  bytes->data = first + 1;
  --bytes->size;
  return *first;
}

LOCKSTEP_SUPPORT bool lockstep_read_integer(lockstep_bytes* bytes, lockstep_wide* number) {
  const int head = lockstep_read_byte(bytes);
  const int flip = head < 0x80 ? 0xff : 0;
  const int size = (head ^ flip) - 0x80;
  if (head < 0 || size > 16 || (uint64_t)size > bytes->size) return false;
  lockstep_wide read = 0;
  for (int i = 0; i < size; ++i) {
    if (read >> 119) return false;
    read = read << 8 | (lockstep_read_byte(bytes) ^ flip);
    if (!read) return false;
  }
  *number = flip ? ~read : read;
  return true;
}

LOCKSTEP_SUPPORT bool lockstep_read_text(lockstep_run* run, lockstep_bytes* bytes,
                                         lockstep_text* text) {
  int after = 0xff;
  while (after == 0xff) {
    const char* const first = (const char*)bytes->data;
    const char* const zero =
        bytes->size ? (const char*)__builtin_memchr(first, 0, bytes->size) : NULL;
    if (!zero) break;
    const size_t size = (size_t)(zero - first);
    bytes->data = zero + 1;
    bytes->size -= size + 1;
    after = lockstep_read_byte(bytes);
    lockstep_write(run, first, size + (after == 0xff));
  }
  *text = lockstep_written(run);
  return after == 0;
}

/* Adds an uninitialised item to a list that is being made, and that nothing else has seen. */
LOCKSTEP_SUPPORT void* lockstep_grow(lockstep_run* run, lockstep_items* list, size_t item_size) {
  const size_t size = (size_t)list->count * item_size;
  if (!(list->count & (list->count - 1))) {
    list->items = lockstep_copy(run, list->items, size, size ? size : item_size);
  }
  ++list->count;
  return (char*)list->items + size;
}

LOCKSTEP_SUPPORT bool lockstep_read_value(lockstep_run* run, lockstep_bytes* bytes,
                                          const lockstep_shape* shape, void* value);

LOCKSTEP_SUPPORT bool lockstep_read_items(lockstep_run* run, lockstep_bytes* bytes,
                                          const lockstep_shape* shape, lockstep_items* list) {
  const lockstep_shape* const element = shape->element;
  lockstep_bytes last_key = {NULL, 0};
  __builtin_memset(list, 0, sizeof *list);
  int mark;
  while ((mark = lockstep_read_byte(bytes)) == 1) {
    char* const item = (char*)lockstep_grow(run, list, element->size);
    if (shape->kind == LOCKSTEP_SHAPE_LIST) {
      if (!lockstep_read_value(run, bytes, element, item)) return false;
      continue;
    }
    lockstep_bytes key = *bytes;
    if (!lockstep_read_value(run, bytes, element->fields[0].shape, item)) return false;
    key.size -= bytes->size;
    /* No encoding begins with another of its type. */
    const size_t shared = key.size < last_key.size ? key.size : last_key.size;
    if (last_key.data && __builtin_memcmp(last_key.data, key.data, shared) >= 0) return false;
    last_key = key;
    const lockstep_field* const entry = &element->fields[1];
    if (!lockstep_read_value(run, bytes, entry->shape, item + entry->offset)) return false;
  }
  return mark == 0;
}

/* The value does not point into the bytes. */
LOCKSTEP_SUPPORT bool lockstep_read_value(lockstep_run* run, lockstep_bytes* bytes,
                                          const lockstep_shape* shape, void* value) {
  lockstep_wide number = 0;
  bool valid = true;
  switch (shape->kind) {
    case LOCKSTEP_SHAPE_INTEGER:
      valid = lockstep_read_integer(bytes, &number);
      lockstep_set_integer(shape->size, value, number);
      return valid && number >= shape->least && number <= shape->most;
    case LOCKSTEP_SHAPE_TEXT: return lockstep_read_text(run, bytes, (lockstep_text*)value);
    case LOCKSTEP_SHAPE_SUM:
      valid = lockstep_read_integer(bytes, &number) && number >= 0 && number < shape->count;
      lockstep_set_integer(sizeof(uint32_t), value, number);
      return valid && lockstep_read_value(run, bytes, shape->fields[(uint32_t)number].shape, value);
    case LOCKSTEP_SHAPE_BOOL:
    case LOCKSTEP_SHAPE_OPTIONAL: {
      const int flag = lockstep_read_byte(bytes);
      __builtin_memset(value, 0, shape->size);
      if (flag != 1) return flag == 0;
      *(bool*)value = true;
    }
      __attribute__((fallthrough));
    case LOCKSTEP_SHAPE_RECORD:
      for (uint32_t i = 0; valid && i < shape->count; ++i) {
        const lockstep_field* const field = &shape->fields[i];
        valid = lockstep_read_value(run, bytes, field->shape, (char*)value + field->offset);
      }
      return valid;
    case LOCKSTEP_SHAPE_ARRAY:
      for (uint32_t i = 0; valid && i < shape->count; ++i) {
        valid = lockstep_read_value(run, bytes, shape->element,
                                    (char*)value + i * shape->element->size);
      }
      return valid;
    default: return lockstep_read_items(run, bytes, shape, (lockstep_items*)value);
  }
}

/* Stops the step with `complaint` unless the bytes are one whole value. */
LOCKSTEP_SUPPORT bool lockstep_decode(lockstep_run* run, lockstep_bytes bytes,
                                      const lockstep_shape* shape, void* value,
                                      const char* complaint) {
  return (lockstep_read_value(run, &bytes, shape, value) && !bytes.size) ||
         lockstep_bad_data(run, complaint);
}

#endif
