#include "journal/log_keeper.h"

#include <SQLiteCpp/Column.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <sys/file.h>

namespace lockstep {
namespace {

constexpr int64_t bytes_between_copies = 16 << 20;
constexpr int64_t log_bytes = 2 * bytes_between_copies;
constexpr int most_passes = 4;
constexpr int few_frames = 256;

// Through SQLite's own handles, since closing another would drop its locks.
sqlite3_file* file_of(Database& database, int which) {
  sqlite3_file* file = nullptr;
  sqlite3_file_control(database.handle(), "main", which, static_cast<void*>(&file));
  return file;
}

int open_lock(const std::filesystem::path& store) {
  const std::string path = std::filesystem::canonical(store).native() + "-server";
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0) fail_to("open", path, errno);
  return file;
}

}  // namespace

LogKeeper::LogKeeper(Database& database)
    : database_(database), lock_(open_lock(database.file())), background_(database.file()) {
  if (flock(lock_.number(), LOCK_EX | LOCK_NB) != 0) database.refuse("has another server already");
  background_.run("PRAGMA synchronous = FULL");
  database.run("PRAGMA cache_size = -65536");            // In KiB.
  database.run("PRAGMA journal_size_limit = 67108864");  // After a long read has made it grow.
  database.run("PRAGMA page_size", {}, [&](Database::Row& row) {
    frames_between_copies_ = bytes_between_copies / row.getColumn(0).getInt64();
  });
  const auto hook = [](void* self, sqlite3*, const char*, int frames) {
    static_cast<LogKeeper*>(self)->on_commit(frames);
    return SQLITE_OK;
  };
  sqlite3_wal_hook(database.handle(), hook, this);
  thread_ = std::jthread([this](const std::stop_token& stop) { copy_in_background(stop); });
}

LogKeeper::~LogKeeper() {
  sqlite3_wal_hook(database_.handle(), nullptr, nullptr);
  thread_.request_stop();
  thread_.join();
  if (phase_ == Phase::sync_failed) database_.claim(false);
}

void LogKeeper::preallocate() {
  sqlite3_file* const log = file_of(database_, SQLITE_FCNTL_JOURNAL_POINTER);
  const std::string zeros(64 << 10, '\0');
  sqlite3_int64 size = 0;
  if (log->pMethods->xFileSize(log, &size) != SQLITE_OK) return;
  for (sqlite3_int64 end = size; end < log_bytes; end += zeros.size()) {
    if (log->pMethods->xWrite(log, zeros.data(), zeros.size(), end) == SQLITE_OK) continue;
    // A disk this full has better uses for the room.
    log->pMethods->xTruncate(log, size);
    return;
  }
}

void LogKeeper::on_commit(int frames) {
  ++syncs_;
  if (frames < frames_.exchange(frames)) frames_at_last_copy_ = 0;
  if (frames - frames_at_last_copy_ < frames_between_copies_ || phase_ != Phase::resting) return;
  frames_at_last_copy_ = frames;
  phase_ = Phase::copying;
  rings_ += 1;
  rings_.notify_one();
}

// Any failure but that of a sync leaves the log whole, and the next copy tries again.
void LogKeeper::copy(Database& database) {
  ++checkpoints_;
  try {
    database.run("PRAGMA wal_checkpoint(PASSIVE)");
  } catch (const SyncFailed&) {
    phase_ = Phase::sync_failed;
  } catch (const Error&) {
    return;
  }
}

void LogKeeper::copy_in_background(const std::stop_token& stop) {
  const std::stop_callback wake(stop, [this] {
    rings_ += 1;
    rings_.notify_one();
  });
  for (uint32_t heard = 0; rings_.wait(heard), heard = rings_, !stop.stop_requested();) {
    for (int pass = 0; pass < most_passes && phase_ == Phase::copying; ++pass) {
      const int frames = frames_;
      copy(background_);
      // A copy that the writer has outrun leaves this to the last one, which is the writer's.
      sqlite3_file* const store = file_of(background_, SQLITE_FCNTL_FILE_POINTER);
      if (store->pMethods->xSync(store, SQLITE_SYNC_NORMAL) != SQLITE_OK) {
        phase_ = Phase::sync_failed;
      }
      if (frames_ - frames < few_frames) break;
    }
    if (phase_ == Phase::copying) phase_ = Phase::copied;
  }
}

void LogKeeper::between_transactions() {
  if (phase_ == Phase::copied) {
    phase_ = Phase::resting;
    copy(database_);
  }
  if (phase_ == Phase::sync_failed) database_.distrust(0);
}

}  // namespace lockstep
