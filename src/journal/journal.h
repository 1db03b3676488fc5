// The durable store of one program. It holds names and never the numbers of the IR, so it outlives
// a change of source.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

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
};

struct StoredEntry {
  std::string key;
  std::string value;
};

// Every member throws an Error that names the store and the cause. All but those of transactions
// themselves are for use inside one. One thread at a time may use it.
class Journal : public StoreReader {
 public:
  // Waits a few seconds for any other writer.
  virtual void begin() = 0;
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
  virtual int64_t record(const HistoryRow& row, const std::set<std::string>& instances) = 0;
  virtual std::vector<HistoryRow> history_of(std::string_view instance, int64_t after,
                                             uint32_t limit) = 0;

  // Returns its id, which is new unless it has one. It then replaces the one with that id.
  virtual int64_t keep(const Pending& pending) = 0;
  virtual void settle(int64_t id) = 0;
  // The id of the oldest that matches.
  virtual std::optional<int64_t> find(Pending::Kind kind, std::string_view name,
                                      std::string_view arguments) = 0;
  // In the order of their ids.
  virtual std::vector<Pending> pending(int64_t after, uint32_t limit) = 0;

  // Removes everything. The ids of what was pending are still not used again.
  virtual void clear() = 0;
};

// Rolls back unless it is committed. It may span any number of calls.
class Transaction {
 public:
  explicit Transaction(Journal& journal) : journal_(journal) { journal.begin(); }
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
