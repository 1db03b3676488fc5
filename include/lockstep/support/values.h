/* The C types that all compiled programs share. Include "lockstep/program.h" before any header of
 * this folder. */
#ifndef LOCKSTEP_SUPPORT_VALUES_H
#define LOCKSTEP_SUPPORT_VALUES_H

#ifndef LOCKSTEP_PROGRAM_H
#error "include \"lockstep/program.h\" first"
#endif

/* Support code is most of what a small program compiles. So it is compiled only if it is used, only
 * once, and by GCC with few passes, which saves a third of the time. */
#if !defined(__OPTIMIZE__)
#define LOCKSTEP_SUPPORT static inline
#elif defined(__clang__)
#define LOCKSTEP_SUPPORT __attribute__((unused, noinline)) static
#else
#define LOCKSTEP_SUPPORT __attribute__((unused, noinline, optimize("Og"))) static
#endif

__extension__ typedef __int128 lockstep_wide;
__extension__ typedef unsigned __int128 lockstep_unsigned_wide;

typedef struct lockstep_unit {
  char nothing;
} lockstep_unit;

/* UTF-8. `data` may be null if `size` is 0. */
typedef struct lockstep_text {
  const char* data;
  size_t size;
} lockstep_text;

static inline lockstep_text lockstep_text_of(const char* string) {
  const lockstep_text text = {string, __builtin_strlen(string)};
  return text;
}

/* A string literal as an initialiser, and as a value. */
#define LOCKSTEP_CHARS(literal) {literal, sizeof(literal) - 1}
#define LOCKSTEP_TEXT(literal) ((lockstep_text)LOCKSTEP_CHARS(literal))

/* The block in which a list lies. No list reaches past `end`, so one that ends there may grow. */
typedef struct lockstep_room {
  const char* end;
  const char* limit;
  uint64_t owner; /* See lists.h. */
} lockstep_room;

/* Any list, or any map as its entries in order. `room` may be null. */
typedef struct __attribute__((may_alias)) lockstep_items {
  const void* items;
  int64_t count;
  lockstep_room* room;
} lockstep_items;

#endif
