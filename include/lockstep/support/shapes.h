/* A shape describes a C type, so that one function can serve values of every type. */
#ifndef LOCKSTEP_SUPPORT_SHAPES_H
#define LOCKSTEP_SUPPORT_SHAPES_H

#include "values.h"

enum lockstep_shape_kind {
  LOCKSTEP_SHAPE_BOOL,
  LOCKSTEP_SHAPE_INTEGER,
  LOCKSTEP_SHAPE_TEXT,
  LOCKSTEP_SHAPE_OPTIONAL, /* A bool, and then its one field. */
  LOCKSTEP_SHAPE_RECORD,
  LOCKSTEP_SHAPE_SUM, /* A 32-bit tag. Each case is a field: a record that lies over the whole. */
  LOCKSTEP_SHAPE_ARRAY,
  LOCKSTEP_SHAPE_LIST,
  LOCKSTEP_SHAPE_MAP /* A list of records of a key and a value. */
};

typedef struct lockstep_shape lockstep_shape;

typedef struct lockstep_field {
  lockstep_text name;
  size_t offset;
  const lockstep_shape* shape;
  bool omissible;
} lockstep_field;

struct lockstep_shape {
  enum lockstep_shape_kind kind;
  bool unnamed;   /* A tuple, or a sum that is shown as its content. */
  uint32_t count; /* Of fields, or of an array's elements. */
  size_t size;
  const lockstep_field* fields;
  const lockstep_shape* element;
  lockstep_wide least;
  lockstep_wide most;
};

static inline const void* lockstep_at(const void* value, size_t offset) {
  return (const char*)value + offset;
}

static inline uint32_t lockstep_tag(const void* sum) {
  uint32_t tag;
  __builtin_memcpy(&tag, sum, sizeof tag);
  return tag;
}

/* The elements of an array, a list or a map. */
static inline lockstep_items lockstep_elements(const lockstep_shape* shape, const void* value) {
  const lockstep_items array = {value, shape->count, NULL};
  return shape->kind == LOCKSTEP_SHAPE_ARRAY ? array : *(const lockstep_items*)value;
}

LOCKSTEP_SUPPORT lockstep_wide lockstep_integer_at(const lockstep_shape* shape, const void* value) {
  const bool is_signed = shape->least < 0; /* Values that are never negative read alike. */
  switch (shape->size) {
    case 1: return is_signed ? (int)*(const int8_t*)value : (int)*(const uint8_t*)value;
    case 2: return is_signed ? (int)*(const int16_t*)value : (int)*(const uint16_t*)value;
    case 4: return is_signed ? (int64_t)*(const int32_t*)value : (int64_t)*(const uint32_t*)value;
    case 8:
      return is_signed ? (lockstep_wide)(*(const int64_t*)value)
                       : (lockstep_wide)(*(const uint64_t*)value);
    default: return *(const lockstep_wide*)value;
  }
}

LOCKSTEP_SUPPORT void lockstep_set_integer(size_t size, void* value, lockstep_wide number) {
  const size_t low = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? sizeof number - size : 0;
  __builtin_memcpy(value, lockstep_at(&number, low), size);
}

/* Turns zero bytes into the value that the type starts as, which differs if a range lacks 0. */
LOCKSTEP_SUPPORT void* lockstep_zero(const lockstep_shape* shape, void* value) {
  if (shape->kind == LOCKSTEP_SHAPE_INTEGER) {
    if (shape->least > 0) lockstep_set_integer(shape->size, value, shape->least);
    if (shape->most < 0) lockstep_set_integer(shape->size, value, shape->most);
  } else if (shape->kind == LOCKSTEP_SHAPE_SUM) {
    lockstep_zero(shape->fields->shape, value);
  } else if (shape->kind == LOCKSTEP_SHAPE_RECORD) {
    for (uint32_t i = 0; i < shape->count; ++i) {
      lockstep_zero(shape->fields[i].shape, (char*)value + shape->fields[i].offset);
    }
  } else if (shape->kind == LOCKSTEP_SHAPE_ARRAY) {
    for (uint32_t i = 0; i < shape->count; ++i) {
      lockstep_zero(shape->element, (char*)value + i * shape->element->size);
    }
  }
  return value;
}

#define LOCKSTEP_ORDER(left, right) (((left) > (right)) - ((left) < (right)))

LOCKSTEP_SUPPORT int lockstep_compare_text(lockstep_text left, lockstep_text right) {
  const size_t shared = left.size < right.size ? left.size : right.size;
  const int order = shared ? __builtin_memcmp(left.data, right.data, shared) : 0;
  return order ? order : LOCKSTEP_ORDER(left.size, right.size);
}

/* Negative, zero or positive, in the order of the values' encodings. */
LOCKSTEP_SUPPORT int lockstep_compare(const lockstep_shape* shape, const void* left,
                                      const void* right) {
  const lockstep_field* field = shape->fields;
  int order = 0;
  switch (shape->kind) {
    case LOCKSTEP_SHAPE_BOOL:
    case LOCKSTEP_SHAPE_INTEGER: {
      const lockstep_wide first = lockstep_integer_at(shape, left);
      const lockstep_wide second = lockstep_integer_at(shape, right);
      return LOCKSTEP_ORDER(first, second);
    }
    case LOCKSTEP_SHAPE_TEXT:
      return lockstep_compare_text(*(const lockstep_text*)left, *(const lockstep_text*)right);
    case LOCKSTEP_SHAPE_SUM:
      order = LOCKSTEP_ORDER(lockstep_tag(left), lockstep_tag(right));
      return order ? order : lockstep_compare(field[lockstep_tag(left)].shape, left, right);
    case LOCKSTEP_SHAPE_OPTIONAL:
      order = *(const bool*)left - *(const bool*)right;
      if (!*(const bool*)left) return order;
      __attribute__((fallthrough));
    case LOCKSTEP_SHAPE_RECORD:
      for (uint32_t i = 0; !order && i < shape->count; ++i) {
        order = lockstep_compare(field[i].shape, lockstep_at(left, field[i].offset),
                                 lockstep_at(right, field[i].offset));
      }
      return order;
    default: {
      const lockstep_items first = lockstep_elements(shape, left);
      const lockstep_items second = lockstep_elements(shape, right);
      for (int64_t i = 0; !order && i < first.count && i < second.count; ++i) {
        const size_t offset = (size_t)i * shape->element->size;
        order = lockstep_compare(shape->element, lockstep_at(first.items, offset),
                                 lockstep_at(second.items, offset));
      }
      return order ? order : LOCKSTEP_ORDER(first.count, second.count);
    }
  }
}

/* Makes `found` present, and returns where its content goes. Its shape is `optional`, which is
 * `content` itself if that is optional. */
static inline void* lockstep_present(const lockstep_shape* optional, const lockstep_shape* content,
                                     void* found) {
  if (optional == content) return found;
  *(bool*)found = true;
  return (char*)found + optional->fields->offset;
}

#endif
