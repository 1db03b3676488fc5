/* One node that counts the requests it has served, and forgets them when it crashes. */
#ifndef COUNTER_H
#define COUNTER_H

#include <lockstep/core.h>

typedef struct Counter {
  uint32_t requests_served;
} Counter;

extern const lockstep_core counter_core;

#endif
