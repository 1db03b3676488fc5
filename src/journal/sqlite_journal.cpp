#include <SQLiteCpp/Column.h>
#include <fmt/core.h>

#include <thread>

#include "journal/database.h"
#include "journal/journal.h"

namespace lockstep {
namespace {

using Blob = Database::Blob;
using Row = Database::Row;

// The first two statements of `layout` write these.
constexpr int64_t application_id = 0x4c4b5354;  // "LKST"
constexpr int64_t format_version = 1;

constexpr const char* layout[] = {
    "PRAGMA application_id = 0x4c4b5354",
    "PRAGMA user_version = 1",
    "CREATE TABLE facts(name TEXT PRIMARY KEY, text TEXT NOT NULL)",
    "CREATE TABLE entries(key BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID",
    "CREATE TABLE history(number INTEGER PRIMARY KEY, time_ms INTEGER, handler TEXT,"
    " arguments TEXT, caller TEXT, role TEXT, ending TEXT, result TEXT, moves TEXT,"
    " compensations TEXT, answers TEXT)",
    "CREATE TABLE mentions(instance TEXT, number INTEGER, PRIMARY KEY(instance, number))"
    " WITHOUT ROWID",
    "CREATE TABLE pending(id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, name TEXT,"
    " arguments BLOB, due_ms INTEGER, origin INTEGER)",
    "CREATE INDEX pending_by_name ON pending(kind, name, arguments)"};

std::string text_at(Row& row, int column) { return row.getColumn(column).getString(); }
int64_t number_at(Row& row, int column) { return row.getColumn(column).getInt64(); }

std::string_view name_of(Pending::Kind kind) {
  return kind == Pending::Kind::command ? "command" : "deadline";
}

class SqliteJournal : public Journal {
 public:
  explicit SqliteJournal(const std::filesystem::path& file) : database_(file) {
    // Of two that turn a new file to WAL at once, one is told at once that it is locked.
    const auto deadline = std::chrono::steady_clock::now() + lock_patience;
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
      try {
        is_blank();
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
    database_.run("BEGIN IMMEDIATE");
    try {
      if (!is_blank()) return;
      for (const char* statement : layout) database_.run(statement);
    } catch (const Error&) {
      roll_back();
      throw;
    }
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
    std::string end(prefix);
    CHECK(!end.empty());
    ++end.back();
    std::vector<StoredEntry> found;
    database_.run("SELECT key, value FROM entries WHERE key >= ? AND key < ? ORDER BY key LIMIT ?",
                  {Blob{std::max(prefix, least)}, Blob{end}, limit},
                  [&](Row& row) { found.push_back({text_at(row, 0), text_at(row, 1)}); });
    return found;
  }

  int64_t record(const HistoryRow& row, const std::set<std::string>& instances) override {
    database_.run("INSERT INTO history VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                  {row.time_ms, row.handler, row.arguments, row.caller.id, row.caller.role,
                   row.ending, row.result, row.moves, row.compensations, row.answers});
    const int64_t number = database_.last_row();
    for (const std::string& instance : instances) {
      database_.run("INSERT INTO mentions VALUES(?, ?)", {instance, number});
    }
    return number;
  }

  std::vector<HistoryRow> history_of(std::string_view instance, int64_t after,
                                     uint32_t limit) override {
    std::vector<HistoryRow> rows;
    database_.run(
        "SELECT history.* FROM mentions JOIN history USING(number)"
        " WHERE instance = ? AND mentions.number > ? ORDER BY mentions.number LIMIT ?",
        {instance, after, limit}, [&](Row& row) {
          rows.push_back({number_at(row, 0), number_at(row, 1), text_at(row, 2), text_at(row, 3),
                          Identity{text_at(row, 4), text_at(row, 5)}, text_at(row, 6),
                          text_at(row, 7), text_at(row, 8), text_at(row, 9), text_at(row, 10)});
        });
    return rows;
  }

  int64_t keep(const Pending& pending) override {
    database_.run("REPLACE INTO pending VALUES(nullif(?, 0), ?, ?, ?, ?, ?)",
                  {pending.id, name_of(pending.kind), pending.name, Blob{pending.arguments},
                   pending.due_ms, pending.origin});
    return database_.last_row();
  }

  void settle(int64_t id) override { database_.run("DELETE FROM pending WHERE id = ?", {id}); }

  std::optional<int64_t> find(Pending::Kind kind, std::string_view name,
                              std::string_view arguments) override {
    std::optional<int64_t> id;
    database_.run(
        "SELECT id FROM pending WHERE kind = ? AND name = ? AND arguments = ? ORDER BY id LIMIT 1",
        {name_of(kind), name, Blob{arguments}}, [&](Row& row) { id = number_at(row, 0); });
    return id;
  }

  std::vector<Pending> pending(int64_t after, uint32_t limit) override {
    using enum Pending::Kind;
    std::vector<Pending> found;
    database_.run("SELECT * FROM pending WHERE id > ? ORDER BY id LIMIT ?", {after, limit},
                  [&](Row& row) {
                    found.push_back({text_at(row, 1) == name_of(command) ? command : deadline,
                                     number_at(row, 0), text_at(row, 2), text_at(row, 3),
                                     number_at(row, 4), number_at(row, 5)});
                  });
    return found;
  }

  void clear() override {
    for (const char* statement : {"DELETE FROM facts", "DELETE FROM entries", "DELETE FROM history",
                                  "DELETE FROM mentions", "DELETE FROM pending"}) {
      database_.run(statement);
    }
  }

 private:
  std::optional<std::string> one_text(const char* sql,
                                      std::initializer_list<Database::Parameter> parameters) {
    std::optional<std::string> text;
    database_.run(sql, parameters, [&](Row& row) { text = text_at(row, 0); });
    return text;
  }

  // Whether nothing was ever put in the file. Throws an Error unless it is that or a store.
  bool is_blank() {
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
    return false;
  }

  Database database_;
};

}  // namespace

std::unique_ptr<Journal> open_sqlite_journal(const std::filesystem::path& file) {
  return std::make_unique<SqliteJournal>(file);
}

}  // namespace lockstep
