/* Drives handshake.lks over a loopback socket, against a peer that is busy the first time.
 *
 *   lockstep build . -o out && cc -Iout main.c out/handshake.o -o handshake && ./handshake */
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "handshake.h"

enum { BUSY = -1, PATIENCE_MS = 5000 };

static struct sockaddr_in loopback(uint16_t port) {
  return (struct sockaddr_in){
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

/* A message is one number. */
static bool send_number(int descriptor, int32_t number) {
  const uint32_t message = htonl((uint32_t)number);
  return send(descriptor, &message, sizeof message, MSG_NOSIGNAL) == sizeof message;
}

static bool receive_number(int descriptor, int32_t* number) {
  uint32_t message = 0;
  const bool received = poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, PATIENCE_MS) == 1 &&
                        recv(descriptor, &message, sizeof message, MSG_WAITALL) == sizeof message;
  *number = (int32_t)ntohl(message);
  return received;
}

/* ---- The machine's boundaries ---------------------------------------------------------------- */

handshake_Dial handshake_dial(uint16_t port) {
  const struct sockaddr_in address = loopback(port);
  const int descriptor = socket(AF_INET, SOCK_STREAM, 0);
  puts("dial");
  if (connect(descriptor, (const struct sockaddr*)&address, sizeof address) == 0) {
    return (handshake_Dial){handshake_Dial_Connected, .as.Connected.descriptor = descriptor};
  }
  close(descriptor);
  return (handshake_Dial){.tag = handshake_Dial_Refused};
}

handshake_Reply handshake_greet(int32_t descriptor, int64_t challenge) {
  int32_t answer = 0;
  printf("greet %d\n", (int)challenge);
  if (!send_number(descriptor, (int32_t)challenge) || !receive_number(descriptor, &answer)) {
    return (handshake_Reply){.tag = handshake_Reply_Silence};
  }
  if (answer == BUSY) return (handshake_Reply){.tag = handshake_Reply_Busy};
  return (handshake_Reply){handshake_Reply_Welcome, .as.Welcome.answer = answer};
}

void handshake_hang_up(int32_t descriptor) {
  puts("hang up");
  close(descriptor);
}

void handshake_wait(int64_t delay_ms) {
  printf("wait %d ms\n", (int)delay_ms);
  poll(NULL, 0, (int)delay_ms);
}

/* ---- The peer -------------------------------------------------------------------------------- */

static void serve(int listener) {
  for (int call = 0; call < 2 && poll(&(struct pollfd){listener, POLLIN, 0}, 1, PATIENCE_MS) == 1;
       ++call) {
    const int descriptor = accept(listener, NULL, NULL);
    int32_t challenge = 0;
    if (receive_number(descriptor, &challenge)) {
      send_number(descriptor, call ? challenge + 1 : BUSY);
    }
    close(descriptor);
  }
}

/* Starts the peer in a child process, and returns its port. */
static uint16_t start_peer(void) {
  struct sockaddr_in address = loopback(0);
  socklen_t size = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  pid_t child = -1;
  if (bind(listener, (struct sockaddr*)&address, size) || listen(listener, 1) ||
      getsockname(listener, (struct sockaddr*)&address, &size) || (child = fork()) < 0) {
    perror("cannot start the peer");
    exit(1);
  }
  if (!child) {
    serve(listener);
    exit(0);
  }
  close(listener);
  return ntohs(address.sin_port);
}

int main(void) {
  lockstep_runtime runtime = {0};
  handshake_Link link = {.port = start_peer()};
  handshake_Outcome outcome = {0};
  if (!handshake_Link_open(&runtime, &link, 41, &outcome)) {
    fprintf(stderr, "%s: %s\n", runtime.failure.place, runtime.failure.detail);
  }
  const bool agreed = outcome.tag == handshake_Outcome_Agreed;
  if (agreed) printf("agreed on %d\n", (int)outcome.as.Agreed.answer);
  if (link.descriptor.present) close(link.descriptor.value);
  lockstep_runtime_free(&runtime);
  wait(NULL);
  return agreed ? 0 : 1;
}
