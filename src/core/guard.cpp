#include "core/guard.h"

#include <fmt/core.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include <atomic>
#include <bit>
#include <csetjmp>
#include <exception>
#include <new>

#include "base/error.h"
#include "core/exits.h"
#include "core/sanitizer.h"

namespace lockstep {
namespace {

constexpr int ticks_a_second = 4;
constexpr size_t signal_stack_bytes = size_t{256} << 10;
constexpr std::array handled = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGVTALRM};

// Signal handlers read and write this, so it is plain data.
struct ThreadState {
  sigjmp_buf escape;
  std::optional<Fault>* fault;  // Of the call under way, or null.
  volatile uint64_t heartbeat;
  uint64_t heartbeat_seen;
  volatile sig_atomic_t idle_ticks;
  volatile sig_atomic_t in_host;
  volatile sig_atomic_t signal;
  const void* address;
  bool near_stack;
  std::array<const void*, 24> frames;
  volatile size_t frame_count;
};

thread_local ThreadState state;
std::mutex containment_mutex;
std::array<struct sigaction, handled.size()> previous_actions;
std::atomic<TrapHandler> trap_handler = nullptr;

bool overdue() { return state.idle_ticks >= hang_seconds * ticks_a_second; }

void record_frames() {
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void*) {
        int exact = 0;
        const auto* address = reinterpret_cast<const char*>(
            _Unwind_GetIPInfo(frame, &exact));  // NOLINT(performance-no-int-to-ptr)
        // A return address belongs to the line after the call.
        state.frames[state.frame_count] = exact != 0 || address == nullptr ? address : address - 1;
        state.frame_count = state.frame_count + 1;
        return state.frame_count < state.frames.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      nullptr);
}

bool is_near_stack_pointer([[maybe_unused]] const void* address, [[maybe_unused]] void* context) {
#ifdef __x86_64__
  const auto pointer =
      static_cast<uintptr_t>(static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RSP]);
  return reinterpret_cast<uintptr_t>(address) - pointer + 4096 < size_t{1} << 16;
#else
  return false;
#endif
}

// A call of an address that holds no code leaves nothing to unwind from, so this undoes it.
void return_from_bad_call([[maybe_unused]] const void* address, [[maybe_unused]] void* context) {
#ifdef __x86_64__
  greg_t* const registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  if (registers[REG_RIP] != reinterpret_cast<greg_t>(address)) return;
  registers[REG_RIP] = *std::bit_cast<const greg_t*>(registers[REG_RSP]) - 1;
  registers[REG_RSP] += sizeof(greg_t);
#endif
}

void on_signal(int signal, siginfo_t* info, void* context) {
  if (const TrapHandler first = trap_handler;
      signal == SIGTRAP && first != nullptr && first(context)) {
    return;
  }
  if (signal == SIGVTALRM) {
    const bool stuck = state.fault != nullptr && state.heartbeat == state.heartbeat_seen;
    state.heartbeat_seen = state.heartbeat;
    state.idle_ticks = stuck ? state.idle_ticks + 1 : 0;
    if (!overdue() || state.in_host != 0) return;
  } else if (state.fault == nullptr) {
    // Not the core's doing: the program's own handler, or the default, takes it.
    for (size_t index = 0; index < handled.size(); ++index) {
      if (handled[index] == signal) sigaction(signal, &previous_actions[index], nullptr);
    }
    raise(signal);
    return;
  }
  // A ruined stack can make the unwinder fault too. The first signal is the one that counts.
  if (state.signal == 0) {
    state.signal = signal;
    state.address = info->si_addr;
    state.near_stack = is_near_stack_pointer(info->si_addr, context);
    if (signal == SIGSEGV) return_from_bad_call(info->si_addr, context);
    if (state.frame_count == 0) record_frames();
  }
  siglongjmp(state.escape, 1);
}

Fault hang() {
  return {Fault::Kind::hang,
          fmt::format("does not return within {} seconds of processor time", hang_seconds)};
}

Fault fault_of_signal() {
  switch (state.signal) {
    case SIGVTALRM: return hang();
    case SIGABRT: return {Fault::Kind::crash, "aborts"};
    case SIGFPE: return {Fault::Kind::crash, "divides by zero, or overflows in a division"};
    case SIGILL:
    case SIGTRAP:
      return {Fault::Kind::crash, "traps, as compiled code does at undefined behaviour"};
    default:
      if (state.near_stack) return {Fault::Kind::crash, "overflows its stack"};
      const bool null = reinterpret_cast<uintptr_t>(state.address) < 4096;
      return {Fault::Kind::crash,
              null ? "crashes with a segmentation fault on a null or wild pointer"
                   : "crashes with a segmentation fault",
              {},
              state.address};
  }
}

// Kept apart from its caller, whose variables then survive the jump.
[[gnu::noinline]] void attempt(void (*body)(void*), void* data) {
  if (sigsetjmp(state.escape, 0) == 0) body(data);
}

}  // namespace

GuardedThread::GuardedThread()
    : signal_stack_(std::make_unique_for_overwrite<char[]>(signal_stack_bytes)) {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGVTALRM;
  event._sigev_un._tid = gettid();
  CHECK(timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer_) == 0);
  const timespec tick = {0, 1'000'000'000 / ticks_a_second};
  const itimerspec schedule = {tick, tick};
  CHECK(timer_settime(timer_, 0, &schedule, nullptr) == 0);
  const stack_t stack = {signal_stack_.get(), 0, signal_stack_bytes};
  CHECK(sigaltstack(&stack, &previous_stack_) == 0);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : handled) sigaddset(&signals, signal);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

GuardedThread::~GuardedThread() {
  timer_delete(timer_);
  sigaltstack(&previous_stack_, nullptr);
}

Containment::Containment() : turn_(containment_mutex) {
  link_exits();
  listen_to_sanitizer();
  struct sigaction action = {};
  action.sa_sigaction = on_signal;
  // Nothing is blocked during the handler, so leaving it by a jump needs no system call.
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART;
  for (size_t index = 0; index < handled.size(); ++index) {
    sigaction(handled[index], &action, &previous_actions[index]);
  }
  thread_.emplace();
}

Containment::~Containment() {
  thread_.reset();
  for (size_t index = 0; index < handled.size(); ++index) {
    sigaction(handled[index], &previous_actions[index], nullptr);
  }
}

std::optional<Fault> call_guarded(void (*body)(void*), void* data) {
  CHECK(state.fault == nullptr);
  std::optional<Fault> fault;
  restart_hang_clock();
  state.in_host = 0;
  state.signal = 0;
  state.frame_count = 0;
  state.fault = &fault;
  try {
    attempt(body, data);
  } catch (const std::bad_alloc&) {
    // Cores do not allocate, so this came from a host function.
    state.fault = nullptr;
    throw;
  } catch (const std::exception& error) {
    condemn(Fault::Kind::crash, fmt::format("throws an exception: {}", error.what()));
    state.frame_count = 0;
  } catch (...) {
    condemn(Fault::Kind::crash, "throws an exception");
    state.frame_count = 0;
  }
  state.fault = nullptr;
  if (!fault && state.signal != 0) fault = fault_of_signal();
  if (fault) fault->frames.assign(state.frames.begin(), state.frames.begin() + state.frame_count);
  return fault;
}

volatile uint64_t& heartbeat() { return state.heartbeat; }

void restart_hang_clock() {
  state.heartbeat = state.heartbeat + 1;
  state.idle_ticks = 0;
}

bool in_guarded_call() { return state.fault != nullptr; }

void condemn(Fault::Kind kind, std::string what) {
  CHECK(in_guarded_call());
  if (state.fault->has_value()) return;
  *state.fault = {kind, std::move(what)};
  record_frames();
}

void abandon(Fault::Kind kind, std::string what) {
  condemn(kind, std::move(what));
  siglongjmp(state.escape, 1);
}

HostSection::HostSection() {
  state.in_host = 1;
  if (overdue()) abandon(Fault::Kind::hang, std::move(hang().what));
}

HostSection::~HostSection() { state.in_host = 0; }

void set_trap_handler(TrapHandler handler) { trap_handler = handler; }

}  // namespace lockstep
