/* A model lists its settings once, as `#define SETTINGS(X) X(name, fallback) ...`. */
#ifndef SETTINGS_H
#define SETTINGS_H

#include <lockstep/model.h>

#define FIELD(name, fallback) uint32_t name;
#define DESCRIBE(name, fallback) LOCKSTEP_SETTING(Settings, name, fallback, 0, INT32_MAX),

#endif
