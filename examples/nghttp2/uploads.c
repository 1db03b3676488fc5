/* Debian's nghttp2 as it is shipped, at both ends of one HTTP/2 connection. The client uploads two
 * bodies and may cancel the first, while the server may shrink its flow-control window. */
#include <lockstep/hosted.h>
#include <nghttp2/nghttp2.h>
#include <stdlib.h>
#include <string.h>

enum { CLIENT, SERVER };
enum { UPLOADS = 2 };

typedef struct Settings {
  uint32_t body;   /* Bytes in each upload. */
  uint32_t window; /* The server's, for each stream, until it shrinks to 1. */
} Settings;

typedef enum Request { UPLOAD, CANCEL_FIRST, SHRINK_WINDOW } Request;

typedef struct Upload {
  uint8_t bytes; /* Sent by the client, or received by the server. */
  bool started;
  bool cancelled;
  bool answered;
} Upload;

typedef struct Endpoint {
  Upload uploads[UPLOADS];
  int32_t window;   /* The initial size that the server's settings give, as the client knows it. */
  uint32_t error;   /* The code of a reset or a GOAWAY that nobody asked for. */
  uint32_t garbled; /* Bytes that arrived out of place. */
} Endpoint;

static nghttp2_session* session;

static void must(ssize_t result) {
  if (result < 0) abort();
}

static Upload* upload_of(Endpoint* endpoint, int32_t stream) {
  return &endpoint->uploads[stream / 2];
}

static nghttp2_nv header(const char* name, const char* value) {
  return (nghttp2_nv){(uint8_t*)name, (uint8_t*)value, strlen(name), strlen(value)};
}

/* ---- What the library calls ------------------------------------------------------------------ */

static ssize_t read_body(nghttp2_session* self, int32_t stream, uint8_t* into, size_t room,
                         uint32_t* flags, nghttp2_data_source* source, void* endpoint) {
  const Settings* settings = lockstep_current()->settings;
  Upload* upload = upload_of(endpoint, stream);
  size_t count = 0;
  while (count < room && upload->bytes < settings->body) into[count++] = upload->bytes++;
  if (upload->bytes == settings->body) *flags |= NGHTTP2_DATA_FLAG_EOF;
  return count;
}

static int on_data(nghttp2_session* self, uint8_t flags, int32_t stream, const uint8_t* bytes,
                   size_t count, void* data) {
  Endpoint* endpoint = data;
  for (size_t i = 0; i < count; ++i) {
    endpoint->garbled += bytes[i] != upload_of(endpoint, stream)->bytes++;
  }
  return 0;
}

static int on_frame(nghttp2_session* self, const nghttp2_frame* frame, void* data) {
  Endpoint* endpoint = data;
  const uint8_t type = frame->hd.type;
  if (type == NGHTTP2_GOAWAY) endpoint->error = frame->goaway.error_code;
  if (type == NGHTTP2_RST_STREAM && frame->rst_stream.error_code != NGHTTP2_CANCEL) {
    endpoint->error = frame->rst_stream.error_code;
  }
  if (type > NGHTTP2_HEADERS || !(frame->hd.flags & NGHTTP2_FLAG_END_STREAM)) return 0;
  upload_of(endpoint, frame->hd.stream_id)->answered = true;
  const nghttp2_nv status = header(":status", "204");
  if (type == NGHTTP2_DATA) must(nghttp2_submit_response(self, frame->hd.stream_id, &status, 1, 0));
  return 0;
}

/* ---- Events ---------------------------------------------------------------------------------- */

static void set_window(uint32_t bytes) {
  const nghttp2_settings_entry entry = {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, bytes};
  must(nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, &entry, 1));
}

static void start(const lockstep_context* context, Endpoint* endpoint) {
  nghttp2_session_callbacks* callbacks = NULL;
  must(nghttp2_session_callbacks_new(&callbacks));
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
  must(context->node == CLIENT ? nghttp2_session_client_new(&session, callbacks, endpoint)
                               : nghttp2_session_server_new(&session, callbacks, endpoint));
  nghttp2_session_callbacks_del(callbacks);
  set_window(((const Settings*)context->settings)->window);
}

static void serve(Endpoint* endpoint, Request request) {
  Upload* first = &endpoint->uploads[0];
  if (request == SHRINK_WINDOW) set_window(1);
  if (request == CANCEL_FIRST && first->started && !first->answered) {
    first->cancelled = true;
    must(nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, 1, NGHTTP2_CANCEL));
  }
  if (request != UPLOAD) return;
  const nghttp2_nv headers[] = {header(":method", "POST"), header(":scheme", "http"),
                                header(":authority", "a"), header(":path", "/")};
  const nghttp2_data_provider body = {.read_callback = read_body};
  const int32_t stream = nghttp2_submit_request(session, NULL, headers, 4, &body, NULL);
  must(stream);
  upload_of(endpoint, stream)->started = true;
}

static void step(lockstep_context* context, void* state, const lockstep_event* event) {
  Endpoint* endpoint = state;
  if (event->kind == LOCKSTEP_START) start(context, endpoint);
  if (event->kind == LOCKSTEP_REQUEST) serve(endpoint, *(const Request*)event->data);
  if (event->kind == LOCKSTEP_MESSAGE) {
    must(nghttp2_session_mem_recv(session, event->data, event->size));
  }
  const uint8_t* bytes = NULL;
  for (ssize_t count = 0; (count = nghttp2_session_mem_send(session, &bytes)) != 0;) {
    must(count);
    lockstep_send(context, 1 - context->node, bytes, count);
  }
  endpoint->window =
      nghttp2_session_get_remote_settings(session, NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE);
}

static void requests(lockstep_context* context) {
  static const Request all[] = {UPLOAD, UPLOAD, CANCEL_FIRST, SHRINK_WINDOW};
  for (size_t i = 0; i < sizeof all / sizeof *all; ++i) {
    lockstep_offer(context, all[i] == SHRINK_WINDOW ? SERVER : CLIENT, &all[i], sizeof *all);
  }
}

LOCKSTEP_HOSTED();

static const lockstep_core core = {
    .abi = LOCKSTEP_CORE_ABI,
    .name = "nghttp2",
    .settings = LOCKSTEP_SETTINGS(LOCKSTEP_SETTING(Settings, body, 3, 1, 255),
                                  LOCKSTEP_SETTING(Settings, window, 2, 1, 255)),
    .roles = LOCKSTEP_ROLES({.name = "client", .step = step, .state = LOCKSTEP_TYPE(Endpoint)},
                            {.name = "server", .step = step, .state = LOCKSTEP_TYPE(Endpoint)}),
    .requests = requests,
    .request = LOCKSTEP_TYPE(Request),
    .nodes = 2,
};

/* ---- Properties ------------------------------------------------------------------------------ */

/* However settings, data and resets cross on the wire, neither end blames the other. */
static bool no_protocol_error(const lockstep_world* world) {
  const Endpoint* endpoint = lockstep_state(world, world->subject);
  return endpoint->error == 0 ||
         lockstep_fail(world, "node %u is sent error %u", world->subject, endpoint->error);
}

static bool bodies_arrive_intact(const lockstep_world* world) {
  const Settings* settings = world->settings;
  const Endpoint* server = lockstep_state(world, SERVER);
  const Upload* upload = &server->uploads[world->subject];
  return server->garbled == 0 && (!upload->answered || upload->bytes == settings->body);
}

/* Flow control never leaves an upload waiting for a window that will not open. */
static bool no_upload_stalls(const lockstep_world* world) {
  const Endpoint* client = lockstep_state(world, CLIENT);
  const Upload* upload = &client->uploads[world->subject];
  return !upload->started || upload->cancelled || upload->answered ||
         lockstep_fail(world, "upload %u stalls after %u bytes, with a window of %d",
                       world->subject, upload->bytes, client->window);
}

static bool window_shrinks_midway(const lockstep_world* world) {
  const Endpoint* client = lockstep_state(world, CLIENT);
  const Settings* settings = world->settings;
  const uint8_t sent = client->uploads[0].bytes;
  return client->window == 1 && sent > 1 && sent < settings->body;
}

static uint32_t each_upload(const lockstep_world* world) { return UPLOADS; }

LOCKSTEP_MODEL(nghttp2, core,
               {LOCKSTEP_INVARIANT(no_protocol_error), .subjects = lockstep_each_node},
               {LOCKSTEP_INVARIANT(bodies_arrive_intact), .subjects = each_upload},
               {LOCKSTEP_WHEN_QUIESCENT(no_upload_stalls), .subjects = each_upload},
               {LOCKSTEP_WITNESS(window_shrinks_midway)});
