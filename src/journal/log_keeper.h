#pragma once

#include <atomic>
#include <thread>

#include "base/files.h"
#include "journal/database.h"
#include "journal/journal.h"

namespace lockstep {

// Looks after the write-ahead log of a server's connection, so that a commit is one sync of blocks
// that exist already.
//
// Another thread copies the log into the store while commits go on. The log starts again from its
// beginning only if it has all been copied when a transaction begins, so the writer itself copies
// the little that came last.
class LogKeeper {
 public:
  // Throws an Error if the store has another server.
  explicit LogKeeper(Database& database);
  ~LogKeeper();

  // Inside a transaction that writes.
  void preallocate();
  void between_transactions();

  JournalCounts counts() const { return {syncs_, checkpoints_}; }

 private:
  enum class Phase : uint8_t { resting, copying, copied, sync_failed };

  void on_commit(int frames);
  void copy_in_background(const std::stop_token& stop);
  void copy(Database& database);

  Database& database_;
  FileDescriptor lock_;
  Database background_;
  int64_t frames_between_copies_ = 0;
  int64_t frames_at_last_copy_ = 0;
  uint64_t syncs_ = 0;
  std::atomic<uint64_t> checkpoints_ = 0;
  std::atomic<int> frames_ = 0;
  std::atomic<Phase> phase_ = Phase::resting;
  std::atomic<uint32_t> rings_ = 0;  // Each wakes the thread.
  std::jthread thread_;
};

}  // namespace lockstep
