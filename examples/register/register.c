#include "register.h"

static void reply(lockstep_context* context, uint64_t token, Word word) {
  lockstep_reply(context, token, &word, sizeof word);
}

static void persist(lockstep_context* context, RecordKind kind, Page page, Word value) {
  const RegisterRecord record = {.kind = kind, .page = page, .value = value};
  lockstep_persist(context, &record, sizeof record);
}

static void on_request(lockstep_context* context, Register* self, uint64_t token, Word value) {
  if (self->activity == WRITING) {
    reply(context, token, REFUSED);
    return;
  }
  const Page spare = self->head == FIRST_PAGE ? SECOND_PAGE : FIRST_PAGE;
  self->activity = WRITING;
  persist(context, WRITE_PAGE, spare, value);
  if (LOCKSTEP_BUG(no_barrier)) persist(context, MOVE_HEAD, spare, value);
}

static void on_written(lockstep_context* context, Register* self, const RegisterRecord* record) {
  switch (record->kind) {
    case WRITE_PAGE:
      /* A disk may reorder writes that are pending together, so the head waits for the page. */
      if (!LOCKSTEP_BUG(no_barrier)) persist(context, MOVE_HEAD, record->page, record->value);
      if (LOCKSTEP_BUG(early_ack)) reply(context, 0, record->value);
      break;
    case MOVE_HEAD:
      *self = (Register){.head = record->page, .activity = READY};
      if (!LOCKSTEP_BUG(early_ack)) reply(context, 0, record->value);
      break;
  }
}

static void step(lockstep_context* context, void* state, const lockstep_event* event) {
  Register* self = state;
  switch (event->kind) {
    case LOCKSTEP_START: self->head = ((const RegisterDisk*)event->data)->head; break;
    case LOCKSTEP_REQUEST:
      on_request(context, self, event->token, *(const Word*)event->data);
      break;
    case LOCKSTEP_WRITTEN: on_written(context, self, event->data); break;
    default: break;
  }
}

static void apply(lockstep_context* context, void* disk_bytes, const void* record_bytes,
                  uint32_t size) {
  (void)context;
  (void)size;
  RegisterDisk* disk = disk_bytes;
  const RegisterRecord* record = record_bytes;
  switch (record->kind) {
    case WRITE_PAGE: disk->pages[record->page - FIRST_PAGE] = record->value; break;
    case MOVE_HEAD: disk->head = record->page; break;
  }
}

static void requests(lockstep_context* context) {
  const RegisterSettings* settings = context->settings;
  for (Word value = 1; value <= settings->writes; ++value) {
    lockstep_offer(context, 0, &value, sizeof value);
  }
}

const lockstep_core register_core = {
    .abi = LOCKSTEP_CORE_ABI,
    .name = "register",
    .settings = LOCKSTEP_SETTINGS(LOCKSTEP_SETTING(RegisterSettings, writes, 2, 0, 1000)),
    .roles = LOCKSTEP_ROLES({
        .name = "register",
        .step = step,
        .apply = apply,
        .state = LOCKSTEP_TYPE(Register),
        .disk = LOCKSTEP_TYPE(RegisterDisk),
        .record = LOCKSTEP_TYPE(RegisterRecord),
    }),
    .requests = requests,
    .request = LOCKSTEP_TYPE(Word),
    .reply = LOCKSTEP_TYPE(Word),
    .nodes = 1,
};
