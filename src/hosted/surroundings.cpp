#include <sys/time.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <utility>

#include "hosted/serving.h"

// Clocks, random numbers, locks and the process, as a node that runs alone sees them.
namespace lockstep::hosted {
namespace {

int64_t milliseconds() { return static_cast<int64_t>(visit().ledger->clock_ms); }
int64_t microseconds() { return milliseconds() * 1000; }
int64_t nanoseconds() { return microseconds() * 1000; }

time_t seconds(time_t* copy) {
  if (copy != nullptr) *copy = milliseconds() / 1000;
  return milliseconds() / 1000;
}

int read_clock(clockid_t /*clock*/, timespec* now) {
  *now = {seconds(nullptr), milliseconds() % 1000 * 1'000'000};
  return 0;
}

int time_of_day(timeval* now) {
  if (now != nullptr) *now = {seconds(nullptr), milliseconds() % 1000 * 1000};
  return 0;
}

tm* date_of(const time_t* moment) { return gmtime_r(moment, &visit().ledger->date); }

// The outcomes spread over the whole range, and leave each remainder once, so that they differ
// whether the library scales the number or takes it modulo something.
int64_t random_number() {
  const int64_t outcomes = visit().settings.random_outcomes;
  if (outcomes == 1) return 0;
  const int64_t choice = lockstep_choose(caller(), outcomes);
  const int64_t near = choice * RAND_MAX / (outcomes - 1);
  return near - ((near - choice) % outcomes);
}

double random_fraction() { return static_cast<double>(random_number()) / (RAND_MAX + 1.0); }

uint32_t random_below(uint32_t limit) { return limit == 0 ? 0 : random_number() % limit; }

size_t random_bytes(char* bytes, size_t size) {
  const int64_t number = random_number();
  for (size_t index = 0; index < size; ++index) {
    bytes[index] = static_cast<char>(number >> (index % 4 * 8));
  }
  return size;
}

int entropy(char* bytes, size_t size) {
  random_bytes(bytes, size);
  return 0;
}

int64_t zero() { return 0; }
int64_t one() { return 1; }

int* error_number() {
  thread_local int outside_steps = 0;
  return running != nullptr ? &running->error_number : &outside_steps;
}

int once(int* done, void (*function)()) {
  if (std::exchange(*done, 1) == 0) function();
  return 0;
}

int guard_acquire(const char* guard) { return *guard == 0 ? 1 : 0; }
void guard_release(char* guard) { *guard = 1; }

using Comparison = int (*)(const void*, const void*, void*);

// Stable, and with no memory of its own, so that a fault in the comparison loses nothing.
void sort(char* items, size_t count, size_t size, Comparison compare, void* data) {
  for (size_t sorted = 1; sorted < count; ++sorted) {
    char* const next = items + (sorted * size);
    size_t low = 0;
    for (size_t high = sorted; low < high;) {
      const size_t middle = (low + high) / 2;
      if (compare(items + (middle * size), next, data) > 0) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    std::rotate(items + (low * size), next, next + size);
  }
}

}  // namespace

void add_surroundings(StandIns& table) {
  table.add<seconds>("time");
  table.add<microseconds>("clock");
  table.add<read_clock>("clock_gettime");
  table.add<time_of_day>("gettimeofday");
  table.add<nanoseconds>(
      "_ZNSt6chrono3_V212steady_clock3nowEv _ZNSt6chrono3_V212system_clock3nowEv");
  table.add<date_of>("gmtime localtime");
  table.add<gmtime_r>("gmtime_r localtime_r");
  table.add<strftime>("strftime");
  table.add<random_number>("rand rand_r random lrand48 arc4random");
  table.add<random_fraction>("drand48");
  table.add<random_below>("arc4random_uniform");
  table.add<random_bytes>("getrandom arc4random_buf");
  table.add<entropy>("getentropy");
  table.add_bare(
      "srand srandom srand48 getenv secure_getenv atexit __cxa_atexit __cxa_guard_abort "
      "_ZNSt8ios_base4InitC1Ev _ZNSt8ios_base4InitD1Ev pthread_mutex_init pthread_mutex_destroy "
      "pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock pthread_mutexattr_init "
      "pthread_mutexattr_settype pthread_mutexattr_destroy pthread_rwlock_init "
      "pthread_rwlock_destroy pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_rwlock_unlock",
      zero);
  table.add_bare("getpid pthread_self", one);
  table.add_bare("__errno_location", error_number);
  table.add_bare("pthread_once", once);
  table.add_bare("__cxa_guard_acquire", guard_acquire);
  table.add_bare("__cxa_guard_release", guard_release);
  table.add_bare("qsort qsort_r", sort);
}

}  // namespace lockstep::hosted
