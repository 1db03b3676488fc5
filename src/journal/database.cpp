#include "journal/database.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>
#include <unistd.h>

#include "base/files.h"
#include "journal/journal.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

void sync(const fs::path& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.number() < 0 || fsync(file.number()) == 0 || errno == EINVAL) return;
  fail_to("sync", path, errno);
}

// SQLite syncs the folder that holds its files, but not the entry of that folder in its parent.
void make_folder(const fs::path& folder) {
  std::error_code problem;
  if (fs::is_directory(folder, problem)) return;
  make_folder(folder.parent_path());
  fs::create_directory(folder, problem);
  if (problem) fail_to("make the store's folder", folder, problem.value());
  sync(folder.parent_path());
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
  // Counting its memory costs SQLite a lock for each allocation.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  // An absolute path is never taken for a URI.
  const fs::path path = fs::absolute(file_);
  make_folder(path.parent_path());
  // SQLite takes a file of one byte for an empty one.
  std::error_code ignored;
  if (fs::file_size(path, ignored) == 1) {
    explain(SQLite::Exception("", SQLITE_NOTADB), 0);
  }
  try {
    connection_.emplace(path.native(),
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                        std::chrono::milliseconds(lock_patience).count());
  } catch (const SQLite::Exception& failure) {
    explain(failure, errno);
  }
  // A log that was here already may be some other program's.
  claim(!fs::exists(path.native() + "-wal", ignored));
}

void Database::claim(bool is_ours) {
  sqlite3_db_config(connection_->getHandle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, is_ours ? 0 : 1,
                    nullptr);
}

void Database::copy_to(const fs::path& file) {
  const fs::path target = fs::absolute(file);
  if (std::error_code ignored; fs::exists(target, ignored)) fail_to("back up to", file, EEXIST);
  const TemporaryFolder folder(target.parent_path());
  const fs::path copy = folder.path() / "store.db";
  try {
    run("VACUUM INTO ?", {copy.native()});
  } catch (const Error& error) {
    throw Error(fmt::format("cannot back up to `{}`: {}", file.string(), error.what()));
  }
  sync(copy);
  if (rename(copy.c_str(), target.c_str()) != 0) fail_to("back up to", file, errno);
  sync(target.parent_path());
}

void Database::distrust(int system_code) {
  claim(false);
  throw SyncFailed(fmt::format("the store `{}` could not be synced: {}", file_.string(),
                               std::generic_category().message(system_code ? system_code : EIO)));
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

void Database::explain(const SQLite::Exception& failure, int system_code) {
  if (failure.getExtendedErrorCode() == SQLITE_IOERR_FSYNC) distrust(system_code);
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
