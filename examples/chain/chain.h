// Chain replication of a log. Node 0 takes writes, each node forwards an entry once it is on disk,
// and acknowledgements travel back from the tail.
#pragma once

#include <lockstep/core.hpp>

namespace chain {

using Value = uint8_t;
using Index = uint8_t;  // The first entry has index 1.

constexpr Index max_entries = 64;

struct Entry {
  Index index;
  Value value;
};

struct Log {
  Index length;
  Value values[max_entries];  // Zero past `length`.

  Entry at(Index index) const { return {index, values[index - 1]}; }
  bool is_next(Entry entry) const { return entry.index == length + 1; }
  void append(Value value) { values[length++] = value; }
};

enum class MessageType : uint8_t { entry, ack };

struct Message {
  MessageType type;
  Index index;  // An ack covers every entry up to this one.
  Value value;
};

struct Settings {
  uint32_t writes;  // Clients write the values 1 to `writes`, in any order.
};

struct Replica {
  using Settings = chain::Settings;
  using Message = chain::Message;
  using Request = Value;
  using Reply = Value;
  using Record = Entry;
  using Disk = Log;
  using Context = lockstep::Context<Replica>;

  static constexpr const char* role_name = "replica";
  static constexpr lockstep_setting settings[] = {
      LOCKSTEP_SETTING(Settings, writes, 2, 0, max_entries)};

  Log log;
  Index stable;  // Entries on this node's disk.
  Index acked;   // Entries known to be on the tail's disk.

  static void requests(lockstep::Clients<Replica> clients);
  static void apply(Log& disk, Entry entry);

  void on_start(Context context, const Log& disk);
  void on_request(Context context, Value value);
  void on_written(Context context, Entry entry);
  void on_message(Context context, uint32_t from, Message message);
  void on_reset(Context context, uint32_t peer) const;

 private:
  void accept(Context context, Value value);
  void acknowledge(Context context, Index index);
  void resend(Context context) const;
};

extern const lockstep_core core;

}  // namespace chain
