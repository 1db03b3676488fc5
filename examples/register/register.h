/* One node keeps one value through crashes by shadow paging: write the spare page, wait, point the
 * head at it, wait, and only then acknowledge. */
#ifndef REGISTER_H
#define REGISTER_H

#include <lockstep/core.h>

/* A request is the value to write, which is never zero. The reply repeats it, or is REFUSED when
 * another write is under way. */
typedef uint32_t Word;
enum { REFUSED = 0 };

typedef struct RegisterSettings {
  uint32_t writes; /* Clients write the values 1 to `writes`, in any order. */
} RegisterSettings;

typedef enum Page { NO_PAGE, FIRST_PAGE, SECOND_PAGE } Page;

typedef struct RegisterDisk {
  Page head;     /* The page that holds the value. */
  Word pages[2]; /* From FIRST_PAGE. Zero until written. */
} RegisterDisk;

typedef enum RecordKind { WRITE_PAGE, MOVE_HEAD } RecordKind;

typedef struct RegisterRecord {
  RecordKind kind;
  Page page;
  Word value; /* MOVE_HEAD carries it too, for the acknowledgement. */
} RegisterRecord;

typedef enum Activity { READY, WRITING } Activity;

typedef struct Register {
  Page head;
  Activity activity;
} Register;

extern const lockstep_core register_core;

#endif
