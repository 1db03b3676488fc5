#include <SQLiteCpp/Column.h>
#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "journal/database.h"
#include "journal/journal.h"
#include "journal/log_keeper.h"

namespace lockstep {
namespace {

using Blob = Database::Blob;
using Row = Database::Row;

// The first two statements of `layout` write these.
constexpr int64_t application_id = 0x4c4b5354;  // "LKST"
constexpr int64_t format_version = 1;

constexpr const char* layout[] = {
    "PRAGMA application_id = 0x4c4b5354", "PRAGMA user_version = 1",
    "CREATE TABLE facts(name TEXT PRIMARY KEY, text TEXT NOT NULL)",
    "CREATE TABLE entries(key BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID",
    "CREATE TABLE history(number INTEGER PRIMARY KEY, time_ms INTEGER, handler TEXT,"
    " arguments TEXT, caller TEXT, role TEXT, ending TEXT, result TEXT, moves TEXT,"
    " compensations TEXT, answers TEXT)",
    // An id's mentions are a chain from its newest, so they are added and removed in order, and a
    // call touches one page at random for them. `stays` says that the id had moved by then.
    "CREATE TABLE mentions(number INTEGER, instance TEXT, previous INTEGER, stays INTEGER,"
    " PRIMARY KEY(number, instance)) WITHOUT ROWID",
    "CREATE TABLE instances(id TEXT PRIMARY KEY, newest INTEGER, changed_ms INTEGER,"
    " has_moved INTEGER) WITHOUT ROWID",
    "CREATE TABLE pending(id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, name TEXT,"
    " arguments BLOB, due_ms INTEGER, origin INTEGER, created_ms INTEGER, attempts INTEGER,"
    " lease INTEGER, error TEXT)",
    "CREATE INDEX pending_by_name ON pending(name, arguments, kind)",
    "CREATE INDEX commands_by_time ON pending(name, due_ms) WHERE kind = 'command'",
    "CREATE INDEX deadlines_by_time ON pending(due_ms) WHERE kind = 'deadline'",
    "CREATE TABLE receipts(number INTEGER PRIMARY KEY, key BLOB UNIQUE, request TEXT,"
    " time_ms INTEGER, status INTEGER, headers TEXT, body TEXT)"};

std::string text_at(Row& row, int column) { return row.getColumn(column).getString(); }
int64_t number_at(Row& row, int column) { return row.getColumn(column).getInt64(); }

std::string_view name_of(Pending::Kind kind) {
  return kind == Pending::Kind::command ? "command" : "deadline";
}

Pending pending_at(Row& row) {
  using enum Pending::Kind;
  return {text_at(row, 1) == name_of(command) ? command : deadline,
          number_at(row, 0),
          text_at(row, 2),
          text_at(row, 3),
          number_at(row, 4),
          number_at(row, 5),
          number_at(row, 6),
          number_at(row, 7),
          number_at(row, 8),
          text_at(row, 9)};
}

HistoryRow history_at(Row& row) {
  return {number_at(row, 0),
          number_at(row, 1),
          text_at(row, 2),
          text_at(row, 3),
          Identity{text_at(row, 4), text_at(row, 5)},
          text_at(row, 6),
          text_at(row, 7),
          text_at(row, 8),
          text_at(row, 9),
          text_at(row, 10)};
}

// The least text above all that begin with `prefix`.
std::string end_of(std::string_view prefix) {
  std::string end(prefix);
  CHECK(!end.empty());
  ++end.back();
  return end;
}

class SqliteJournal : public Journal {
 public:
  explicit SqliteJournal(const std::filesystem::path& file) : database_(file) {
    // Of two that turn a new file to WAL at once, one is told at once that it is locked.
    const auto deadline = std::chrono::steady_clock::now() + lock_patience;
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
      try {
        // Each call writes a few whole pages to the log, for a few bytes in each.
        if (is_blank()) database_.run("PRAGMA page_size = 2048");
        database_.run("PRAGMA journal_mode = WAL");
        break;
      } catch (const Locked&) {
        if (std::chrono::steady_clock::now() > deadline) throw;
      }
    }
    database_.run("PRAGMA synchronous = FULL");
    database_.claim();
  }

  void begin() override {
    if (keeper_) keeper_->between_transactions();
    database_.run("BEGIN IMMEDIATE");
    try {
      if (!is_blank()) return;
      for (const char* statement : layout) database_.run(statement);
    } catch (const Error&) {
      roll_back();
      throw;
    }
  }

  void begin_reading() override {
    if (is_blank()) database_.refuse("is empty");
    database_.run("BEGIN");
  }

  void commit() override { database_.run("COMMIT"); }
  void roll_back() noexcept override { database_.roll_back(); }
  std::string name() const override { return database_.file(); }

  std::optional<std::string> fact(std::string_view name) override {
    return one_text("SELECT text FROM facts WHERE name = ?", {name});
  }

  void set_fact(std::string_view name, std::string_view text) override {
    database_.run("REPLACE INTO facts VALUES(?, ?)", {name, text});
  }

  std::optional<std::string> get(std::string_view key) override {
    return one_text("SELECT value FROM entries WHERE key = ?", {Blob{key}});
  }

  std::optional<std::string> next_key(std::string_view prefix, std::string_view after) override {
    const std::string above = std::string(after) + '\0';
    auto key = one_text("SELECT key FROM entries WHERE key >= ? ORDER BY key LIMIT 1",
                        {Blob{std::max<std::string_view>(prefix, above)}});
    return key && key->starts_with(prefix) ? key : std::nullopt;
  }

  void write(const Writes& writes) override {
    for (const auto& [key, value] : writes) {
      if (value) {
        database_.run("REPLACE INTO entries VALUES(?, ?)", {Blob{key}, Blob{*value}});
      } else {
        database_.run("DELETE FROM entries WHERE key = ?", {Blob{key}});
      }
    }
  }

  std::vector<StoredEntry> entries(std::string_view prefix, std::string_view least,
                                   uint32_t limit) override {
    std::vector<StoredEntry> found;
    database_.run("SELECT key, value FROM entries WHERE key >= ? AND key < ? ORDER BY key LIMIT +?",
                  {Blob{std::max(prefix, least)}, Blob{end_of(prefix)}, limit},
                  [&](Row& row) { found.push_back({text_at(row, 0), text_at(row, 1)}); });
    return found;
  }

  int64_t record(const HistoryRow& row, const std::map<std::string, Mention>& ids) override {
    database_.run("INSERT INTO history VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                  {row.time_ms, row.handler, row.arguments, row.caller.id, row.caller.role,
                   row.ending, row.result, row.moves, row.compensations, row.answers});
    const int64_t number = database_.last_row();
    for (const auto& [id, mention] : ids) {
      int64_t previous = 0;
      int64_t changed_ms = 0;
      int64_t has_moved = 0;
      database_.run("SELECT newest, changed_ms, has_moved FROM instances WHERE id = ?", {id},
                    [&](Row& found) {
                      previous = number_at(found, 0);
                      changed_ms = number_at(found, 1);
                      has_moved = number_at(found, 2);
                    });
      if (mention != Mention::turned_down) changed_ms = row.time_ms;
      if (mention == Mention::moved) has_moved = 1;
      database_.run("REPLACE INTO instances VALUES(?, ?, ?, ?)",
                    {id, number, changed_ms, has_moved});
      database_.run("INSERT INTO mentions VALUES(?, ?, ?, ?)", {number, id, previous, has_moved});
    }
    return number;
  }

  std::vector<HistoryRow> history(const HistoryPage& page) override {
    if (page.after) {
      return all("SELECT * FROM history WHERE number > ? ORDER BY number LIMIT ?",
                 {*page.after, page.limit}, history_at);
    }
    std::vector<HistoryRow> rows =
        page.instance ? history_of(*page.instance, page)
                      : all("SELECT * FROM history WHERE number < ? ORDER BY number DESC LIMIT ?",
                            {page.before, page.limit}, history_at);
    std::ranges::reverse(rows);
    return rows;
  }

  std::optional<int64_t> changed_ms(std::string_view instance) override {
    return one_number("SELECT changed_ms FROM instances WHERE id = ? AND changed_ms", {instance});
  }

  std::optional<StoredReceipt> receipt(std::string_view key) override {
    std::optional<StoredReceipt> found;
    database_.run("SELECT * FROM receipts WHERE key = ?", {Blob{key}}, [&](Row& row) {
      found = {text_at(row, 2), number_at(row, 3), number_at(row, 4), text_at(row, 5),
               text_at(row, 6)};
    });
    return found;
  }

  void keep_receipt(std::string_view key, const StoredReceipt& receipt) override {
    database_.run("INSERT INTO receipts VALUES(NULL, ?, ?, ?, ?, ?, ?)",
                  {Blob{key}, receipt.request, receipt.time_ms, receipt.status, receipt.headers,
                   receipt.body});
  }

  bool forget(int64_t rows, int64_t time_ms, uint32_t limit) override {
    const int64_t oldest = *one_number("SELECT min(number) FROM history");
    const int64_t newest = *one_number("SELECT max(number) FROM history");
    const int64_t end = rows == 0 ? 0 : std::min(newest - rows + 1, oldest + limit);
    if (end > oldest) {
      database_.run(
          "DELETE FROM instances WHERE id IN (SELECT instance FROM mentions"
          " WHERE number < ?1 AND NOT stays) AND newest < ?1 AND NOT has_moved",
          {end});
      database_.run("DELETE FROM mentions WHERE number < ?", {end});
      database_.run("DELETE FROM history WHERE number < ?", {end});
    }
    const auto first = one_number("SELECT time_ms FROM receipts ORDER BY number LIMIT 1");
    const bool has_expired = first && *first < time_ms;
    if (has_expired) {
      database_.run(
          "DELETE FROM receipts WHERE number < (SELECT min(number) FROM receipts) + ?"
          " AND time_ms < ?",
          {limit, time_ms});
    }
    return has_expired || end == oldest + limit;
  }

  int64_t keep(const Pending& pending) override {
    database_.run(
        "REPLACE INTO pending VALUES(nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        {pending.id, name_of(pending.kind), pending.name, Blob{pending.arguments}, pending.due_ms,
         pending.origin, pending.created_ms, pending.attempts, pending.lease, pending.error});
    return database_.last_row();
  }

  void settle(int64_t id) override { database_.run("DELETE FROM pending WHERE id = ?", {id}); }

  std::optional<int64_t> find(Pending::Kind kind, std::string_view name,
                              std::string_view arguments) override {
    // With a bare `kind`, SQLite would plan again for each value, to see if a partial index fits.
    return one_number(
        "SELECT id FROM pending WHERE name = ? AND arguments = ? AND kind = ? || '' "
        "ORDER BY id LIMIT 1",
        {name, Blob{arguments}, name_of(kind)});
  }

  std::vector<Pending> pending(int64_t after, uint32_t limit) override {
    return all("SELECT * FROM pending WHERE id > ? ORDER BY id LIMIT ?", {after, limit},
               pending_at);
  }

  std::optional<Pending> pending_with(int64_t id) override {
    std::optional<Pending> found;
    database_.run("SELECT * FROM pending WHERE id = ?", {id},
                  [&](Row& row) { found = pending_at(row); });
    return found;
  }

  std::vector<Pending> pending_like(Pending::Kind kind, std::string_view name,
                                    std::string_view prefix, uint32_t limit) override {
    return all(
        "SELECT * FROM pending WHERE name = ? AND arguments >= ? AND arguments < ?"
        " AND kind = ? || '' LIMIT +?",
        {name, Blob{prefix}, Blob{end_of(prefix)}, name_of(kind), limit}, pending_at);
  }

  void each_failing(int64_t attempts, const std::function<void(const Pending&)>& visit) override {
    database_.run("SELECT * FROM pending WHERE attempts >= ?", {attempts},
                  [&](Row& row) { visit(pending_at(row)); });
  }

  int64_t count(Pending::Kind kind) override {
    return *one_number(kind == Pending::Kind::command
                           ? "SELECT count(*) FROM pending WHERE kind = 'command'"
                           : "SELECT count(*) FROM pending WHERE kind = 'deadline'");
  }

  void update(const Pending& pending) override {
    database_.run("UPDATE pending SET due_ms = ?, attempts = ?, lease = ?, error = ? WHERE id = ?",
                  {pending.due_ms, pending.attempts, pending.lease, pending.error, pending.id});
  }

  std::vector<Due> due(std::optional<std::string_view> command, int64_t time_ms,
                       uint32_t limit) override {
    return all(
        command ? "SELECT id, due_ms FROM pending WHERE kind = 'command' AND name = ?1"
                  " AND due_ms <= ?2 ORDER BY due_ms, id LIMIT +?3"
                : "SELECT id, due_ms FROM pending WHERE kind = 'deadline'"
                  " AND due_ms <= ?2 ORDER BY due_ms, id LIMIT +?3",
        {command.value_or(""), time_ms, limit},
        +[](Row& row) { return Due{number_at(row, 0), number_at(row, 1)}; });
  }

  void clear() override {
    for (const char* statement :
         {"DELETE FROM facts", "DELETE FROM entries", "DELETE FROM history", "DELETE FROM mentions",
          "DELETE FROM instances", "DELETE FROM pending", "DELETE FROM receipts"}) {
      database_.run(statement);
    }
  }

  void start_serving() override {
    keeper_.emplace(database_);
    Transaction transaction(*this);
    keeper_->preallocate();
    transaction.commit();
  }

  void rewrite() override {
    database_.run("PRAGMA wal_checkpoint(PASSIVE)");
    // A reader can hold a checkpoint back, but any write syncs the whole log.
    Transaction transaction(*this);
    set_fact("starts", fact("starts") == "odd" ? "even" : "odd");
    transaction.commit();
  }

  JournalCounts counts() const override { return keeper_->counts(); }

  void back_up(const std::filesystem::path& file) override {
    if (is_blank()) database_.refuse("is empty");
    database_.copy_to(file);
  }

 private:
  using Parameters = std::initializer_list<Database::Parameter>;

  template <class Item>
  std::vector<Item> all(const char* sql, Parameters parameters, Item (*item_at)(Row&)) {
    std::vector<Item> items;
    database_.run(sql, parameters, [&](Row& row) { items.push_back(item_at(row)); });
    return items;
  }

  // Newest first.
  std::vector<HistoryRow> history_of(std::string_view id, const HistoryPage& page) {
    const auto previous = [&](int64_t number) {
      return one_number("SELECT previous FROM mentions WHERE number = ? AND instance = ?",
                        {number, id});
    };
    std::vector<HistoryRow> rows;
    auto number = previous(page.before);
    if (!number) number = one_number("SELECT newest FROM instances WHERE id = ?", {id});
    for (; number && rows.size() < page.limit; number = previous(*number)) {
      database_.run("SELECT * FROM history WHERE number = ?1 AND ?1 < ?2", {*number, page.before},
                    [&](Row& row) { rows.push_back(history_at(row)); });
    }
    return rows;
  }

  std::optional<int64_t> one_number(const char* sql, Parameters parameters = {}) {
    std::optional<int64_t> number;
    database_.run(sql, parameters, [&](Row& row) { number = number_at(row, 0); });
    return number;
  }

  std::optional<std::string> one_text(const char* sql, Parameters parameters) {
    std::optional<std::string> text;
    database_.run(sql, parameters, [&](Row& row) { text = text_at(row, 0); });
    return text;
  }

  // Whether nothing was ever put in the file. Throws an Error unless it is that or a store.
  bool is_blank() {
    if (has_layout_) return false;
    int64_t owner = 0;
    int64_t version = 0;
    bool has_tables = false;
    // One statement, so that all three are of one moment.
    database_.run(
        "SELECT application_id, user_version, EXISTS(SELECT 1 FROM sqlite_schema)"
        " FROM pragma_application_id, pragma_user_version",
        {}, [&](Row& row) {
          owner = number_at(row, 0);
          version = number_at(row, 1);
          has_tables = number_at(row, 2) != 0;
        });
    if (owner == 0 && version == 0 && !has_tables) return true;
    if (owner != application_id) database_.refuse("is a database of some other program");
    if (version != format_version) {
      database_.refuse(fmt::format("has format version {}, and this Lockstep reads version {}{}",
                                   version, format_version,
                                   version > format_version ? "; use a newer one" : ""));
    }
    has_layout_ = true;
    return false;
  }

  Database database_;
  bool has_layout_ = false;
  std::optional<LogKeeper> keeper_;
};

}  // namespace

std::unique_ptr<Journal> open_sqlite_journal(const std::filesystem::path& file) {
  return std::make_unique<SqliteJournal>(file);
}

}  // namespace lockstep
