/* Debian's libraft 0.15 as it is shipped, with Lockstep for its network, disk and clock.
 * It needs the package libraft-dev. */
#ifndef ADAPTER_H
#define ADAPTER_H

#include <lockstep/hosted.h>

enum { MAX_ENTRIES = 4 };

typedef struct RaftSettings {
  uint32_t terms;      /* Nobody stands for election beyond this term. The first is term 1. */
  uint32_t candidates; /* Only the nodes below this number stand at all. */
  uint32_t heartbeats; /* That a leader may send in its term, after the first. */
  uint32_t writes;     /* Node n below this number is asked to append n + 1. */
} RaftSettings;

typedef struct Entry {
  uint8_t term;
  uint8_t value; /* Zero stands for the cluster's configuration. */
} Entry;

/* A node's own leaves out the configuration at index 1, so there `entries[0]` has index 2. */
typedef struct Log {
  uint8_t length;
  Entry entries[MAX_ENTRIES];
} Log;

typedef enum __attribute__((packed)) MessageType {
  APPEND = 1,
  APPENDED,
  ASK_VOTE,
  VOTE
} MessageType;

typedef struct Message {
  MessageType type;
  uint8_t term;
  uint8_t index;      /* The one before an append's entries, or else the sender's last. */
  uint8_t index_term; /* The term at that index. */
  uint8_t commit;
  uint8_t rejected;
  bool granted;
  Log log;
} Message;

typedef struct Disk {
  uint8_t term;
  uint8_t vote; /* A node's number plus one. */
  Log log;
} Disk;

typedef enum __attribute__((packed)) RecordType { SET_TERM, SET_VOTE, ADD, TRUNCATE } RecordType;

typedef struct Record {
  RecordType type;
  uint8_t number;
  Log log;
} Record;

typedef enum __attribute__((packed)) Role { UNAVAILABLE, FOLLOWER, CANDIDATE, LEADER } Role;

/* What properties and traces see of a node. */
typedef struct Server {
  Role role;
  uint8_t term;
  uint8_t commit;
  uint8_t heartbeats;
  Log log;
} Server;

typedef enum Timer { ELECTION, HEARTBEAT } Timer;

extern const lockstep_core libraft_core;

#endif
