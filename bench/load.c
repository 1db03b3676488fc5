/* Runs workflows of three calls in a closed loop, each client on one connection to loopback, and
 * prints the time of each as JSON. Usage: load PORT CLIENTS SECONDS ID_PREFIX */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

enum { STEPS = 3, MOST_CLIENTS = 256 };

typedef struct {
  int socket;
  int step;
  long workflow;
  double began;
  size_t size;
  char answer[1024];
} Client;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void call(Client* client, const char* prefix) {
  static const char* const handlers[STEPS] = {"reserve", "charge", "ship"};
  static long workflows;
  if (client->step == 0) {
    client->workflow = workflows++;
    client->began = now();
  }
  char request[256];
  const int size =
      snprintf(request, sizeof request, "POST /%s/%.32s%09ld HTTP/1.1\r\nHost: localhost\r\n\r\n",
               handlers[client->step], prefix, client->workflow);
  if (write(client->socket, request, size) != size) err(1, "write");
  client->size = 0;
}

static int has_whole_answer(Client* client) {
  char* const answer = client->answer;
  const ssize_t size =
      read(client->socket, answer + client->size, sizeof client->answer - client->size - 1);
  if (size <= 0) errx(1, "the server hung up");
  answer[client->size += size] = '\0';
  const char* const end = strstr(answer, "\r\n\r\n");
  if (end == NULL) return 0;
  const char* const length = strcasestr(answer, "Content-Length:");
  if (length == NULL || strncmp(answer, "HTTP/1.1 200", 12) != 0) errx(1, "%s", answer);
  return strlen(end + 4) == strtoul(strchr(length, ':') + 1, NULL, 10);
}

int main(int argc, char** argv) {
  static Client clients[MOST_CLIENTS];
  if (argc != 5) errx(1, "usage: load PORT CLIENTS SECONDS ID_PREFIX");
  const struct sockaddr_in address = {
      AF_INET, htons(strtol(argv[1], NULL, 10)), {htonl(INADDR_LOOPBACK)}, {0}};
  long busy = strtol(argv[2], NULL, 10);
  if (busy > MOST_CLIENTS) errx(1, "at most %d clients", MOST_CLIENTS);
  const int watcher = epoll_create1(0);
  const double start = now();
  const double end = start + strtod(argv[3], NULL);
  for (Client* client = clients; client < clients + busy; ++client) {
    client->socket = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(client->socket, (const void*)&address, sizeof address) != 0) err(1, "connect");
    epoll_ctl(watcher, EPOLL_CTL_ADD, client->socket, &(struct epoll_event){EPOLLIN, {client}});
    call(client, argv[4]);
  }
  printf("{\"untimed\": 0, \"latencies\": [");
  for (const char* separator = ""; busy > 0;) {
    struct epoll_event events[MOST_CLIENTS];
    const int count = epoll_wait(watcher, events, MOST_CLIENTS, 30000);
    if (count <= 0) errx(1, "the server does not answer");
    for (int at = 0; at < count; ++at) {
      Client* const client = events[at].data.ptr;
      if (!has_whole_answer(client)) continue;
      client->step = (client->step + 1) % STEPS;
      if (client->step == 0) {
        printf("%s%.6f", separator, now() - client->began);
        separator = ",";
      }
      if (client->step != 0 || now() < end) {
        call(client, argv[4]);
      } else {
        --busy;
      }
    }
  }
  printf("], \"seconds\": %f}\n", now() - start);
  return 0;
}
