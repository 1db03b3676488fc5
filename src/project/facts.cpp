#include "project/facts.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <ctime>
#include <thread>

#include "base/error.h"
#include "base/files.h"
#include "project/cache.h"

namespace lockstep {
namespace {

using std::chrono::nanoseconds;
using namespace std::chrono_literals;

nanoseconds since_epoch(const timespec& time) {
  return std::chrono::seconds(time.tv_sec) + nanoseconds(time.tv_nsec);
}

nanoseconds read_clock(clockid_t clock) {
  timespec time = {};
  clock_gettime(clock, &time);
  return since_epoch(time);
}

std::string content_of(const char* path) {
  try {
    return sha256(read_file(path));
  } catch (const Error&) {
    return std::string(Facts::absent);
  }
}

std::string presence_of(const char* path) {
  struct stat status = {};
  if (stat(path, &status) != 0) return std::string(Facts::absent);
  return S_ISDIR(status.st_mode) ? "folder" : "file";
}

}  // namespace

const std::string& Facts::answer(const Question& question) {
  const auto [entry, is_new] = answers_.try_emplace(question);
  if (is_new) {
    const char* path = question.c_str() + 1;
    switch (static_cast<Aspect>(question[0])) {
      case Aspect::content: entry->second = content_of(path); break;
      case Aspect::presence: entry->second = presence_of(path); break;
      case Aspect::stamp: entry->second = stamp_of(path); break;
    }
  }
  return entry->second;
}

std::string stamp_of(const std::filesystem::path& program) {
  struct stat status = {};
  if (stat(program.c_str(), &status) != 0) return std::string(Facts::absent);
  return fmt::format("{} {} {}", status.st_ino, status.st_size,
                     since_epoch(status.st_ctim).count());
}

nanoseconds dividing_moment() {
  // Files are stamped by the coarse clock, which lags the fine one by a few milliseconds. The wait
  // is bounded in case somebody sets the time back.
  const nanoseconds called = read_clock(CLOCK_REALTIME);
  for (int naps = 0; naps < 100 && read_clock(CLOCK_REALTIME_COARSE) <= called; ++naps) {
    std::this_thread::sleep_for(250us);
  }
  return read_clock(CLOCK_REALTIME_COARSE);
}

bool changed_since(const std::string& path, nanoseconds moment) {
  for (const auto look : {&stat, &lstat}) {
    struct stat status = {};
    if (look(path.c_str(), &status) != 0) return true;
    // Some file systems round down to whole seconds, or to even ones.
    const nanoseconds rounding = status.st_ctim.tv_nsec == 0 ? 2s : 0s;
    if (since_epoch(status.st_ctim) + rounding >= moment) return true;
  }
  return false;
}

}  // namespace lockstep
