#pragma once

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <variant>

#include "base/error.h"

namespace lockstep {

inline constexpr std::chrono::seconds lock_patience{5};

class Locked : public Error {
 public:
  using Error::Error;
};

// One connection to SQLite. It prepares each statement once, and turns each failure into an Error
// that names the cause.
class Database {
 public:
  struct Blob {
    std::string_view bytes;
  };
  using Parameter = std::variant<int64_t, std::string_view, Blob>;
  using Row = const SQLite::Statement;

  // Makes the file and its folder if they are missing.
  explicit Database(std::filesystem::path file);

  // `sql` is one statement, and a literal.
  void run(const char* sql, std::initializer_list<Parameter> parameters = {},
           const std::function<void(Row&)>& visit = {});

  // Whether closing the connection moves the log into the file, and removes it.
  void claim(bool is_ours = true);

  // As `Journal::back_up`.
  void copy_to(const std::filesystem::path& file);

  // Throws SyncFailed. From now on, closing the connection leaves the log as it is.
  [[noreturn]] void distrust(int system_code);

  sqlite3* handle() const { return connection_->getHandle(); }

  void roll_back() noexcept { connection_->tryExec("ROLLBACK"); }
  int64_t last_row() const { return connection_->getLastInsertRowid(); }
  const std::filesystem::path& file() const { return file_; }

  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  [[noreturn]] void explain(const SQLite::Exception& failure, int system_code);

  std::filesystem::path file_;
  std::optional<SQLite::Database> connection_;
  std::unordered_map<const char*, SQLite::Statement> statements_;
};

}  // namespace lockstep
