// The durable store of one program. It holds names and never the numbers of the IR, so it outlives
// a change of source.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "program/invoker.h"

namespace lockstep {

struct Identity {
  std::string id;
  std::string role;
};

// One call, as the history keeps it. Values are JSON, so they can be read under any later source.
struct HistoryRow {
  int64_t number = 0;  // From 1, in the order of the commits.
  int64_t time_ms = 0;
  std::string handler;
  std::string arguments;
  Identity caller;
  std::string ending;  // "done", "refused", "ignored" or "failed".
  std::string result;  // Unless done, an object with the `kind` and the `detail`.
  std::string moves;
  std::string compensations;
  std::string answers;
};

// A command that awaits its outcome, or a deadline that is armed.
struct Pending {
  enum class Kind : uint8_t { command, deadline };

  Kind kind = Kind::command;
  int64_t id = 0;         // Never changes, and is never given to another.
  std::string name;       // "Cell.command" or "Cell.handler".
  std::string arguments;  // Encoded.
  int64_t due_ms = 0;
  int64_t origin = 0;  // The history's row of the call that made it.
  int64_t created_ms = 0;
  int64_t attempts = 0;
  int64_t lease = 0;  // A digest of the latest, or 0.
  std::string error;  // Of the last attempt that failed.
};

// The answer to a request that must not be applied again.
struct StoredReceipt {
  std::string request;  // A digest.
  int64_t time_ms = 0;
  int64_t status = 0;
  std::string headers;
  std::string body;
};

// Up to `limit` rows, oldest first: those that follow `after`, or else those that precede `before`.
struct HistoryPage {
  std::optional<std::string> instance;  // Not with `after`.
  std::optional<int64_t> after;
  int64_t before = INT64_MAX;
  uint32_t limit = 100;
};

// How a call concerns an id.
enum class Mention : uint8_t { turned_down, done, moved };

struct JournalCounts {
  uint64_t syncs = 0;  // Commits that wrote.
  uint64_t checkpoints = 0;
};

// The disk may have dropped what was written. The journal must not be used again.
class SyncFailed : public Error {
 public:
  using Error::Error;
};

struct StoredEntry {
  std::string key;
  std::string value;
};

// Every member throws an Error that names the store and the cause. Those that write are for use
// inside a transaction. One thread at a time may use it.
class Journal : public StoreReader {
 public:
  // Waits a few seconds for any other writer.
  virtual void begin() = 0;
  // Sees the store as it was last synced, and holds nobody up.
  virtual void begin_reading() = 0;
  // The changes are on the disk when it returns.
  virtual void commit() = 0;
  virtual void roll_back() noexcept = 0;

  virtual std::string name() const = 0;  // For messages.

  // Texts that the store keeps about itself.
  virtual std::optional<std::string> fact(std::string_view name) = 0;
  virtual void set_fact(std::string_view name, std::string_view text) = 0;

  virtual void write(const Writes& writes) = 0;
  // In order: those from `least` on that begin with `prefix`, which ends in a byte below 255.
  virtual std::vector<StoredEntry> entries(std::string_view prefix, std::string_view least,
                                           uint32_t limit) = 0;

  // Returns the row's number.
  virtual int64_t record(const HistoryRow& row, const std::map<std::string, Mention>& ids) = 0;
  virtual std::vector<HistoryRow> history(const HistoryPage& page) = 0;
  // When a call on the id was last done. This outlives the history of an id that has moved.
  virtual std::optional<int64_t> changed_ms(std::string_view instance) = 0;

  virtual std::optional<StoredReceipt> receipt(std::string_view key) = 0;
  virtual void keep_receipt(std::string_view key, const StoredReceipt& receipt) = 0;

  // Removes up to `limit` of each: the history but for its newest `rows`, unless that is 0, and
  // receipts from before `time_ms`. Returns whether there may be more.
  virtual bool forget(int64_t rows, int64_t time_ms, uint32_t limit) = 0;

  // Returns its id, which is new unless it has one. It then replaces the one with that id.
  virtual int64_t keep(const Pending& pending) = 0;
  virtual void settle(int64_t id) = 0;
  // The id of the oldest that matches.
  virtual std::optional<int64_t> find(Pending::Kind kind, std::string_view name,
                                      std::string_view arguments) = 0;
  // In the order of their ids.
  virtual std::vector<Pending> pending(int64_t after, uint32_t limit) = 0;
  virtual std::optional<Pending> pending_with(int64_t id) = 0;
  // Those of one name whose arguments begin with `prefix`, which ends in a byte below 255.
  virtual std::vector<Pending> pending_like(Pending::Kind kind, std::string_view name,
                                            std::string_view prefix, uint32_t limit) = 0;
  virtual void each_failing(int64_t attempts, const std::function<void(const Pending&)>& visit) = 0;
  virtual int64_t count(Pending::Kind kind) = 0;
  // Writes its `due_ms`, `attempts`, `lease` and `error`.
  virtual void update(const Pending& pending) = 0;

  // Soonest first: the commands of one name, or all deadlines, that are due by `time_ms`.
  struct Due {
    int64_t id = 0;
    int64_t due_ms = 0;
  };
  virtual std::vector<Due> due(std::optional<std::string_view> command, int64_t time_ms,
                               uint32_t limit) = 0;

  // Removes everything. The ids of what was pending are still not used again.
  virtual void clear() = 0;

  // The rest are for use outside a transaction.

  // Becomes the store's one server, or throws, and tunes itself for many commits.
  virtual void start_serving() = 0;
  // Writes all that is committed afresh, and syncs it.
  virtual void rewrite() = 0;
  virtual JournalCounts counts() const = 0;  // Since `start_serving`.
  // Makes `file`, which must not exist, a whole store. It appears at once, and synced.
  virtual void back_up(const std::filesystem::path& file) = 0;
};

// Rolls back unless it is committed. It may span any number of calls.
class Transaction {
 public:
  enum class Mode : uint8_t { writing, reading };

  explicit Transaction(Journal& journal, Mode mode = Mode::writing) : journal_(journal) {
    mode == Mode::writing ? journal.begin() : journal.begin_reading();
  }
  ~Transaction() {
    if (open_) journal_.roll_back();
  }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  void commit() {
    journal_.commit();
    open_ = false;
  }

 private:
  Journal& journal_;
  bool open_ = true;
};

// Makes the file and its folder if they are missing. A file that is not a store in a known format
// is refused, and left as it is.
std::unique_ptr<Journal> open_sqlite_journal(const std::filesystem::path& file);

}  // namespace lockstep
