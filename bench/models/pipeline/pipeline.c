/* One node moves jobs through the stages of a pipeline; each busy stage has a timer. The node holds
 * the whole world, so no step is ever taken twice: this is the worst case for a step cache. */
#include <lockstep/model.h>

enum { MAX_STAGES = 8, WORK_MS = 10 };

typedef struct Settings {
  uint8_t stages;
  uint8_t jobs;
} Settings;

typedef struct Pipeline {
  uint8_t waiting[MAX_STAGES]; /* Jobs that reach the last stage are done. */
} Pipeline;

static void work_if_busy(lockstep_context* context, const Pipeline* pipeline, uint32_t stage) {
  const Settings* const settings = context->settings;
  if (stage + 1 < settings->stages && pipeline->waiting[stage] > 0) {
    lockstep_arm(context, stage, WORK_MS);
  }
}

static void step(lockstep_context* context, void* state, const lockstep_event* event) {
  const Settings* const settings = context->settings;
  Pipeline* const pipeline = state;
  if (event->kind == LOCKSTEP_START) {
    pipeline->waiting[0] = settings->jobs;
    work_if_busy(context, pipeline, 0);
  } else if (event->kind == LOCKSTEP_TIMER) {
    const uint32_t stage = event->timer;
    pipeline->waiting[stage]--;
    work_if_busy(context, pipeline, stage);
    if (pipeline->waiting[stage + 1]++ == 0) work_if_busy(context, pipeline, stage + 1);
  }
}

static const lockstep_core core = {
    .abi = LOCKSTEP_CORE_ABI,
    .name = "pipeline",
    .settings = LOCKSTEP_SETTINGS(LOCKSTEP_SETTING(Settings, stages, 4, 2, MAX_STAGES),
                                  LOCKSTEP_SETTING(Settings, jobs, 4, 1, UINT8_MAX)),
    .roles = LOCKSTEP_ROLES({.name = "worker", .step = step, .state = LOCKSTEP_TYPE(Pipeline)}),
    .nodes = 1,
};

static bool no_job_is_lost(const lockstep_world* world) {
  const Settings* const settings = world->settings;
  const Pipeline* const pipeline = lockstep_state(world, 0);
  uint32_t jobs = 0;
  for (uint32_t stage = 0; stage < MAX_STAGES; stage++) jobs += pipeline->waiting[stage];
  return jobs == settings->jobs;
}

LOCKSTEP_MODEL(pipeline, core, {LOCKSTEP_INVARIANT(no_job_is_lost)});
