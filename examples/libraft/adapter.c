#include "adapter.h"

#include <raft.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NODES = 5, ENTRY_BYTES = 96, ELECTION_MS = 1000, HEARTBEAT_MS = 100, NOW_MS = 1000000 };

static const char* const addresses[MAX_NODES] = {"0", "1", "2", "3", "4"};

/* A send or an append that has yet to be reported as done. */
typedef struct Pending {
  struct Pending* next;
  void* request;
} Pending;

/* Each node has its own copy of these. */
static struct raft raft;
static struct raft_io io;
static raft_io_tick_cb tick;
static raft_io_recv_cb receive;
static Pending* sends;
static Pending* appends;
static const Disk* boot_disk;
static bool armed[HEARTBEAT + 1];

static void push(Pending** queue, void* request) {
  while (*queue) queue = &(*queue)->next;
  *queue = calloc(1, sizeof **queue);
  (*queue)->request = request;
}

static void* pop(Pending** queue) {
  const Pending first = **queue;
  free(*queue);
  *queue = first.next;
  return first.request;
}

/* ---- Entries --------------------------------------------------------------------------------- */

static void add_to(Log* log, Entry entry) {
  if (log->length == MAX_ENTRIES) lockstep_out_of_room(lockstep_current(), "the log");
  log->entries[log->length++] = entry;
}

static Log log_of(const struct raft_entry* entries, size_t count) {
  Log log = {0};
  for (const struct raft_entry* entry = entries; count-- > 0; ++entry) {
    const bool is_command = entry->type == RAFT_COMMAND;
    add_to(&log, (Entry){entry->term, is_command ? *(uint8_t*)entry->buf.base : 0});
  }
  return log;
}

static struct raft_buffer buffer_of(uint8_t value) {
  struct raft_buffer buffer = {NULL, 8};
  if (value != 0) {
    buffer.base = raft_calloc(1, buffer.len);
    *(uint8_t*)buffer.base = value;
    return buffer;
  }
  struct raft_configuration cluster;
  raft_configuration_init(&cluster);
  for (uint32_t node = 0; node < lockstep_current()->nodes; ++node) {
    raft_configuration_add(&cluster, node + 1, addresses[node], RAFT_VOTER);
  }
  raft_configuration_encode(&cluster, &buffer);
  raft_configuration_close(&cluster);
  return buffer;
}

/* The library takes entries in batches, each of which is one allocation. */
static void fill(struct raft_entry* entries, const Log* log) {
  char(*const batch)[ENTRY_BYTES] = log->length ? raft_calloc(log->length, sizeof *batch) : NULL;
  for (uint32_t i = 0; i < log->length; ++i) {
    const Entry entry = log->entries[i];
    const struct raft_buffer buffer = buffer_of(entry.value);
    entries[i].term = entry.term;
    entries[i].type = entry.value ? RAFT_COMMAND : RAFT_CHANGE;
    entries[i].buf = (struct raft_buffer){memcpy(batch[i], buffer.base, buffer.len), buffer.len};
    entries[i].batch = batch;
    raft_free(buffer.base);
  }
}

/* ---- What the library calls ------------------------------------------------------------------ */

static int io_init(struct raft_io* self, raft_id id, const char* address) { return 0; }

static int io_load(struct raft_io* self, raft_term* term, raft_id* vote,
                   struct raft_snapshot** snapshot, raft_index* start, struct raft_entry** entries,
                   size_t* count) {
  *term = boot_disk->term ? boot_disk->term : 1;
  *vote = boot_disk->vote;
  *snapshot = NULL;
  *start = 1;
  *count = 1 + boot_disk->log.length;
  *entries = raft_calloc(*count, sizeof **entries);
  fill(*entries, &(Log){1, {{.term = 1}}});
  fill(*entries + 1, &boot_disk->log);
  return 0;
}

static int io_start(struct raft_io* self, unsigned interval, raft_io_tick_cb on_tick,
                    raft_io_recv_cb on_message) {
  tick = on_tick;
  receive = on_message;
  return 0;
}

static int write_now(RecordType type, uint8_t number) {
  const Record record = {type, number};
  lockstep_write_now(&record, sizeof record);
  return 0;
}

static int io_set_term(struct raft_io* self, raft_term term) { return write_now(SET_TERM, term); }
static int io_set_vote(struct raft_io* self, raft_id vote) { return write_now(SET_VOTE, vote); }

static int io_append(struct raft_io* self, struct raft_io_append* request,
                     const struct raft_entry* entries, unsigned count, raft_io_append_cb done) {
  const Record record = {ADD, 0, log_of(entries, count)};
  lockstep_persist(lockstep_current(), &record, sizeof record);
  request->cb = done;
  push(&appends, request);
  return 0;
}

static int io_truncate(struct raft_io* self, raft_index index) {
  const Record record = {TRUNCATE, index};
  lockstep_persist(lockstep_current(), &record, sizeof record);
  return 0;
}

static int io_send(struct raft_io* self, struct raft_io_send* request,
                   const struct raft_message* sent, raft_io_send_cb done) {
  /* A node that has lost its leader while it was writing addresses the answer to nobody. */
  if (sent->server_id == 0) return RAFT_NOCONNECTION;
  Message message = {sent->type};
  if (message.type == APPEND) {
    const struct raft_append_entries* body = &sent->append_entries;
    message = (Message){APPEND,
                        body->term,
                        body->prev_log_index,
                        body->prev_log_term,
                        body->leader_commit,
                        .log = log_of(body->entries, body->n_entries)};
  } else if (message.type == APPENDED) {
    const struct raft_append_entries_result* body = &sent->append_entries_result;
    message = (Message){APPENDED, body->term, body->last_log_index, .rejected = body->rejected};
  } else if (message.type == ASK_VOTE) {
    const struct raft_request_vote* body = &sent->request_vote;
    message = (Message){ASK_VOTE, body->term, body->last_log_index, body->last_log_term};
  } else {
    assert(message.type == VOTE);
    const struct raft_request_vote_result* body = &sent->request_vote_result;
    message = (Message){VOTE, body->term, .granted = body->vote_granted};
  }
  lockstep_send(lockstep_current(), sent->server_id - 1, &message, sizeof message);
  request->cb = done;
  push(&sends, request);
  return 0;
}

static raft_time io_time(struct raft_io* self) { return NOW_MS; }
static int io_random(struct raft_io* self, int least, int most) { return least; }

static int fsm_apply(struct raft_fsm* self, const struct raft_buffer* command, void** result) {
  *result = NULL;
  return 0;
}

/* ---- Events ---------------------------------------------------------------------------------- */

static void start(lockstep_context* context, const Disk* disk) {
  static struct raft_fsm fsm = {.version = 1, .apply = fsm_apply};
  if (context->nodes > MAX_NODES) lockstep_out_of_room(context, "the table of addresses");
  io = (struct raft_io){.version = 1,
                        .init = io_init,
                        .load = io_load,
                        .start = io_start,
                        .set_term = io_set_term,
                        .set_vote = io_set_vote,
                        .send = io_send,
                        .append = io_append,
                        .truncate = io_truncate,
                        .time = io_time,
                        .random = io_random};
  boot_disk = disk;
  if (raft_init(&raft, &io, &fsm, context->node + 1, addresses[context->node])) abort();
  raft_set_election_timeout(&raft, ELECTION_MS);
  raft_set_heartbeat_timeout(&raft, HEARTBEAT_MS);
  if (raft_start(&raft)) abort();
  boot_disk = NULL;
}

static void deliver(uint32_t from, const Message* message) {
  struct raft_message whole = {message->type, from + 1, addresses[from]};
  if (message->type == APPEND) {
    const unsigned count = message->log.length;
    struct raft_entry* const entries = count ? raft_calloc(count, sizeof *entries) : NULL;
    fill(entries, &message->log);
    whole.append_entries = (struct raft_append_entries){
        message->term, message->index, message->index_term, message->commit, entries, count};
  } else if (message->type == APPENDED) {
    whole.append_entries_result =
        (struct raft_append_entries_result){message->term, message->rejected, message->index};
  } else if (message->type == ASK_VOTE) {
    whole.request_vote =
        (struct raft_request_vote){message->term, from + 1, message->index, message->index_term};
  } else {
    whole.request_vote_result =
        (struct raft_request_vote_result){message->term, message->granted, raft_tribool_false};
  }
  receive(&io, &whole);
}

/* A clock that moved would make every state new. So it stands still, and a timer that fires makes
 * what the library is waiting for lie far enough in the past. */
static void fire(Server* server, Timer timer) {
  armed[timer] = false;
  if (timer == ELECTION) {
    raft.election_timer_start = 0;
  } else {
    ++server->heartbeats;
    for (uint32_t i = 0; i < raft.configuration.n; ++i) raft.leader_state.progress[i].last_send = 0;
  }
  tick(&io);
}

static void applied(struct raft_apply* request, int status, void* result) { free(request); }

static void submit(uint8_t value) {
  struct raft_apply* const request = calloc(1, sizeof *request);
  const struct raft_buffer command = buffer_of(value);
  if (raft_apply(&raft, request, &command, 1, applied) == 0) return;
  raft_free(command.base);
  free(request);
}

static void show(Server* server) {
  *server = (Server){raft_state(&raft), raft.current_term, raft.commit_index,
                     raft_state(&raft) == RAFT_LEADER ? server->heartbeats : 0};
  for (raft_index index = 2; index <= raft_last_index(&raft); ++index) {
    const struct raft_entry* entry =
        &raft.log.entries[(raft.log.front + index - 1) % raft.log.size];
    add_to(&server->log, log_of(entry, 1).entries[0]);
  }
}

static void set_timer(lockstep_context* context, Timer timer, uint64_t delay_ms, bool wanted) {
  if (wanted && !armed[timer]) lockstep_arm(context, timer, delay_ms);
  if (!wanted && armed[timer]) lockstep_cancel(context, timer);
  armed[timer] = wanted;
}

static void step(lockstep_context* context, void* state, const lockstep_event* event) {
  const RaftSettings* settings = context->settings;
  Server* server = state;
  switch (event->kind) {
    case LOCKSTEP_START: start(context, event->data); break;
    case LOCKSTEP_MESSAGE: deliver(event->peer, event->data); break;
    case LOCKSTEP_TIMER: fire(server, event->timer); break;
    case LOCKSTEP_REQUEST: submit(*(const uint8_t*)event->data); break;
    case LOCKSTEP_WRITTEN:
      if (((const Record*)event->data)->type == ADD) {
        struct raft_io_append* const request = pop(&appends);
        request->cb(request, 0);
      }
      break;
    default: break;
  }
  while (sends) {
    struct raft_io_send* const request = pop(&sends);
    if (request->cb) request->cb(request, 0);
  }
  show(server);
  const bool leads = server->role == LEADER;
  set_timer(context, ELECTION, ELECTION_MS,
            !leads && server->term < settings->terms && context->node < settings->candidates);
  set_timer(context, HEARTBEAT, HEARTBEAT_MS, leads && server->heartbeats < settings->heartbeats);
}

static void apply(lockstep_context* context, void* bytes, const void* data, uint32_t size) {
  Disk* disk = bytes;
  const Record* record = data;
  if (record->type == SET_TERM) *disk = (Disk){record->number, 0, disk->log};
  if (record->type == SET_VOTE) disk->vote = record->number;
  while (record->type == TRUNCATE && disk->log.length + 1 >= record->number) {
    disk->log.entries[--disk->log.length] = (Entry){0};
  }
  for (uint32_t i = 0; i < record->log.length; ++i) {
    if (disk->log.length == MAX_ENTRIES) lockstep_out_of_room(context, "the log");
    disk->log.entries[disk->log.length++] = record->log.entries[i];
  }
}

static void requests(lockstep_context* context) {
  const RaftSettings* settings = context->settings;
  for (uint32_t node = 0; node < settings->writes; ++node) {
    const uint8_t value = node + 1;
    lockstep_offer(context, node, &value, sizeof value);
  }
}

/* The text of the last error is only for people. */
static void forget(void) { memset(raft.errmsg, 0, sizeof raft.errmsg); }

LOCKSTEP_HOSTED(.forget = forget);

const lockstep_core libraft_core = {
    .abi = LOCKSTEP_CORE_ABI,
    .name = "libraft",
    .settings = LOCKSTEP_SETTINGS(LOCKSTEP_SETTING(RaftSettings, terms, 2, 1, 100),
                                  LOCKSTEP_SETTING(RaftSettings, candidates, 3, 0, MAX_NODES),
                                  LOCKSTEP_SETTING(RaftSettings, heartbeats, 0, 0, 100),
                                  LOCKSTEP_SETTING(RaftSettings, writes, 0, 0, MAX_NODES)),
    .roles = LOCKSTEP_ROLES({
        .name = "server",
        .step = step,
        .apply = apply,
        .state = LOCKSTEP_TYPE(Server),
        .disk = LOCKSTEP_TYPE(Disk),
        .record = LOCKSTEP_TYPE(Record),
        .timer = LOCKSTEP_TYPE(Timer),
    }),
    .requests = requests,
    .message = LOCKSTEP_TYPE(Message),
    .request = LOCKSTEP_TYPE(uint8_t),
};
