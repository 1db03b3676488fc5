/* A counter on node 0 that answers an addition only once node 1 has a copy. */
#include "settings.h"

#define SETTINGS(X)                                                    \
  X(reads_copy, 0) /* Node 1 answers reads too. */                     \
  X(answers_early, 0)                                                  \
  X(forgets_ids, 0) /* A retry is added again. */                      \
  X(refuses, 0)     /* 1 refuses the second addition, 2 everything. */ \
  X(adds_refused, 0)                                                   \
  X(silent, 0)
typedef struct Settings {
  SETTINGS(FIELD)
} Settings;

typedef enum Operation { READ, ADD_FIRST, ADD_SECOND } Operation;
typedef int32_t Answer;
enum { REFUSED = -1 };

typedef struct Copy {
  uint64_t token;
  Answer total;
  Answer answer;
} Copy;
typedef struct Tally {
  Answer total;
  Answer copied;
  Answer answers[3]; /* By operation. Zero until it is done. */
} Tally;

static void answer(lockstep_context* context, uint64_t token, Answer value) {
  if (!((const Settings*)context->settings)->silent) {
    lockstep_reply(context, token, &value, sizeof value);
  }
}

static void on_request(lockstep_context* context, Tally* self, Operation operation,
                       uint64_t token) {
  const Settings* settings = context->settings;
  if (settings->refuses == 2 || (settings->refuses && operation == ADD_SECOND)) {
    if (settings->adds_refused) self->copied = ++self->total;
    answer(context, token, REFUSED);
  } else if (operation == READ) {
    answer(context, token, self->copied);
  } else {
    if (self->answers[operation] == 0 || settings->forgets_ids) {
      self->answers[operation] = ++self->total;
    }
    const Copy copy = {token, self->total, self->answers[operation]};
    lockstep_send(context, 1, &copy, sizeof copy);
    if (settings->answers_early) answer(context, token, copy.answer);
    if (settings->answers_early) self->copied = self->total;
  }
}

static void step(lockstep_context* context, void* state, const lockstep_event* event) {
  Tally* self = state;
  if (event->kind == LOCKSTEP_REQUEST) {
    on_request(context, self, *(const Operation*)event->data, event->token);
  }
  if (event->kind != LOCKSTEP_MESSAGE) return;
  const Copy* copy = event->data;
  if (copy->total > self->copied) self->copied = copy->total;
  if (context->node == 1) {
    lockstep_send(context, 0, copy, sizeof *copy);
  } else {
    answer(context, copy->token, copy->answer);
  }
}

static void requests(lockstep_context* context) {
  const Settings* settings = context->settings;
  for (Operation operation = READ; operation <= ADD_SECOND; ++operation) {
    lockstep_offer(context, operation == READ && settings->reads_copy, &operation,
                   sizeof operation);
  }
}

static void perform(const void* settings, void* object, const void* request, void* reply) {
  (void)settings;
  *(Answer*)object += *(const Operation*)request != READ;
  *(Answer*)reply = *(Answer*)object;
}

static bool is_refusal(const void* reply) { return *(const Answer*)reply == REFUSED; }

static const lockstep_sequential counter = {LOCKSTEP_TYPE(Answer), perform, is_refusal};

static const lockstep_core core = {
    .abi = LOCKSTEP_CORE_ABI,
    .name = "tally",
    .settings = LOCKSTEP_SETTINGS(SETTINGS(DESCRIBE)),
    .roles = LOCKSTEP_ROLES({.step = step, .state = LOCKSTEP_TYPE(Tally)}),
    .requests = requests,
    .message = LOCKSTEP_TYPE(Copy),
    .request = LOCKSTEP_TYPE(Operation),
    .reply = LOCKSTEP_TYPE(Answer),
    .nodes = 2,
};

LOCKSTEP_MODEL(tally, core, {LOCKSTEP_LINEARIZABLE("linearizable", &counter)});
