#include "journal/database.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>
#include <unistd.h>

#include "base/files.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

// SQLite syncs the folder that holds its files, but not the entry of that folder in its parent.
void make_folder(const fs::path& folder) {
  std::error_code problem;
  if (fs::is_directory(folder, problem)) return;
  make_folder(folder.parent_path());
  fs::create_directory(folder, problem);
  if (problem) fail_to("make the store's folder", folder, problem.value());
  fsync(FileDescriptor(open(folder.parent_path().c_str(), O_RDONLY | O_CLOEXEC)).number());
}

void bind(SQLite::Statement& statement, int place, const Database::Parameter& parameter) {
  if (const auto* number = std::get_if<int64_t>(&parameter)) {
    statement.bind(place, *number);
  } else if (const auto* blob = std::get_if<Database::Blob>(&parameter)) {
    // A null pointer would be SQL's NULL.
    statement.bind(place, blob->bytes.empty() ? "" : blob->bytes.data(), blob->bytes.size());
  } else {
    statement.bind(place, std::string(std::get<std::string_view>(parameter)));
  }
}

}  // namespace

Database::Database(fs::path file) : file_(std::move(file)) {
  // An absolute path is never taken for a URI.
  const fs::path path = fs::absolute(file_);
  make_folder(path.parent_path());
  // SQLite takes a file of one byte for an empty one.
  if (std::error_code ignored; fs::file_size(path, ignored) == 1) {
    explain(SQLite::Exception("", SQLITE_NOTADB), 0);
  }
  try {
    connection_.emplace(path.native(),
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                        std::chrono::milliseconds(lock_patience).count());
  } catch (const SQLite::Exception& failure) {
    explain(failure, errno);
  }
  sqlite3_db_config(connection_->getHandle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
}

void Database::claim() {
  sqlite3_db_config(connection_->getHandle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
}

void Database::run(const char* sql, std::initializer_list<Parameter> parameters,
                   const std::function<void(Row&)>& visit) {
  errno = 0;
  try {
    SQLite::Statement& statement = statements_.try_emplace(sql, *connection_, sql).first->second;
    const auto reset = [](SQLite::Statement* used) { used->tryReset(); };
    const std::unique_ptr<SQLite::Statement, decltype(reset)> resets(&statement);
    for (int place = 1; const Parameter& parameter : parameters) {
      bind(statement, place++, parameter);
    }
    while (statement.executeStep()) {
      if (visit) visit(statement);
    }
  } catch (const SQLite::Exception& failure) {
    explain(failure, errno);
  }
}

void Database::refuse(std::string_view problem) const {
  throw Error(fmt::format("the store `{}` {}", file_.string(), problem));
}

void Database::explain(const SQLite::Exception& failure, int system_code) const {
  const auto reason = [](int code) { return std::generic_category().message(code); };
  switch (failure.getErrorCode() & 0xff) {
    case SQLITE_BUSY:
    case SQLITE_PROTOCOL:
      throw Locked(fmt::format("the store `{}` is locked by another process; gave up after {} s",
                               file_.string(), lock_patience.count()));
    case SQLITE_FULL: refuse("cannot be written: the disk is full");
    case SQLITE_NOTADB: refuse("is damaged, or is not a store at all; restore it or move it away");
    case SQLITE_CORRUPT:
    case SQLITE_ERROR:
      refuse(fmt::format("is damaged ({}); restore it or move it away", failure.what()));
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
      for (const fs::path& path : {fs::absolute(file_).parent_path(), file_}) {
        if (faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0 || errno == ENOENT) continue;
        refuse(
            fmt::format("cannot be written: `{}` is read-only ({})", path.string(), reason(errno)));
      }
      break;
    default: break;
  }
  if (system_code == ENOSPC || system_code == EDQUOT || system_code == EFBIG) {
    refuse(
        fmt::format("cannot be written: the disk is full or at a limit ({})", reason(system_code)));
  }
  refuse(fmt::format("cannot be used: {}{}", failure.what(),
                     system_code == 0 ? "" : " (" + reason(system_code) + ")"));
}

}  // namespace lockstep
