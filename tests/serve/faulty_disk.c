/* Preloaded, this becomes SQLite's default VFS. Each file stands for the kernel's cache of it.
 * NAME.marks has a byte for each page that the disk lacks, and NAME.undo what the disk has there,
 * so that test_crashes.py can cut the power once the process is dead. The first byte of the file
 * $DISK_FAULT is the present fault. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <fcntl.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, MOST_PAGES = 1 << 18, SYNC_MICROSECONDS = 300 };

/* As on Linux, a page that failed to sync stays in the cache, and no later sync writes it. */
enum { CLEAN, DIRTY, DROPPED };

enum { DISK_IS_FULL = 'f', NEXT_SYNC_FAILS = 's', SYNCS_ARE_IGNORED = 'i' };

/* It lies behind the real VFS's part of an open file. */
typedef struct {
  sqlite3_io_methods methods;
  const sqlite3_io_methods* real;
  char* marks;
  int undo;
} Tail;

static sqlite3_vfs* real_vfs;
static sqlite3_vfs faulty_vfs;
static volatile char* fault;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static Tail* tail_of(sqlite3_file* file) { return (Tail*)((char*)file + real_vfs->szOsFile); }

static int open_beside(const char* name, const char* suffix) {
  char* path = NULL;
  if (asprintf(&path, "%s%s", name, suffix) < 0) abort();
  const int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  free(path);
  return file;
}

static char* map_beside(const char* name, const char* suffix, size_t size) {
  const int file = open_beside(name, suffix);
  if (ftruncate(file, size) != 0) abort();
  char* const bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  return bytes;
}

static int write_file(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
  Tail* const tail = tail_of(file);
  const int is_full = *fault == DISK_IS_FULL;
  if (is_full) size /= 2;
  pthread_mutex_lock(&lock);
  for (sqlite3_int64 page = offset / PAGE; page * PAGE < offset + size; ++page) {
    if (page >= MOST_PAGES) abort();
    if (tail->marks[page] == CLEAN) {
      char old[PAGE];
      tail->real->xRead(file, old, PAGE, page * PAGE); /* Past the end it gives zeros. */
      if (pwrite(tail->undo, old, PAGE, page * PAGE) != PAGE) abort();
    }
    tail->marks[page] = DIRTY;
  }
  const int result = tail->real->xWrite(file, bytes, size, offset);
  pthread_mutex_unlock(&lock);
  return is_full ? SQLITE_FULL : result;
}

static int sync_file(sqlite3_file* file, int flags) {
  (void)flags;
  Tail* const tail = tail_of(file);
  usleep(SYNC_MICROSECONDS);
  if (*fault == SYNCS_ARE_IGNORED) return SQLITE_OK;
  pthread_mutex_lock(&lock);
  const int fails = *fault == NEXT_SYNC_FAILS;
  if (fails) *fault = 0;
  sqlite3_int64 size = 0;
  tail->real->xFileSize(file, &size);
  for (sqlite3_int64 page = 0; page * PAGE < size; ++page) {
    if (tail->marks[page] == DIRTY) tail->marks[page] = fails ? DROPPED : CLEAN;
  }
  pthread_mutex_unlock(&lock);
  return fails ? SQLITE_IOERR_FSYNC : SQLITE_OK;
}

static int close_file(sqlite3_file* file) {
  const Tail* const tail = tail_of(file);
  munmap(tail->marks, MOST_PAGES);
  close(tail->undo);
  return tail->real->xClose(file);
}

static int open_file(sqlite3_vfs* vfs, const char* name, sqlite3_file* file, int flags, int* out) {
  (void)vfs;
  const int result = real_vfs->xOpen(real_vfs, name, file, flags, out);
  if (result != SQLITE_OK || !(flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL))) return result;
  Tail* const tail = tail_of(file);
  *tail = (Tail){*file->pMethods, file->pMethods, map_beside(name, ".marks", MOST_PAGES),
                 open_beside(name, ".undo")};
  tail->methods.xWrite = write_file;
  tail->methods.xSync = sync_file;
  tail->methods.xClose = close_file;
  file->pMethods = &tail->methods;
  return SQLITE_OK;
}

__attribute__((constructor)) static void install(void) {
  unsetenv("LD_PRELOAD");
  fault = map_beside(getenv("DISK_FAULT"), "", 1);
  real_vfs = sqlite3_vfs_find(NULL);
  faulty_vfs = *real_vfs;
  faulty_vfs.zName = "faulty";
  faulty_vfs.szOsFile += sizeof(Tail);
  faulty_vfs.xOpen = open_file;
  sqlite3_vfs_register(&faulty_vfs, 1);
}
