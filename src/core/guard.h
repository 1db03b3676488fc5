#pragma once

#include <array>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace lockstep {

// How a call into a user's code went wrong.
struct Fault {
  enum class Kind : uint8_t {
    crash,           // It faulted, asserted, threw or exited.
    misuse,          // It broke a rule of the ABI.
    nondeterminism,  // Two runs differed, or bytes depend on more than the inputs.
    sanitizer,
    hang,
    impurity,  // A hosted core reached an import that is refused.
    heap,      // It misused its heap.
    limit,     // It needs more than the checker, or the core itself, has room for.
  };

  Kind kind = Kind::crash;
  std::string what;                 // A predicate, such as "calls exit(0)".
  std::vector<const void*> frames;  // Code addresses, innermost first.
  const void* address = nullptr;    // The data address of a segmentation fault.
};

inline constexpr int hang_seconds = 3;

// Lets a thread make guarded calls.
class GuardedThread {
 public:
  GuardedThread();
  ~GuardedThread();
  GuardedThread(const GuardedThread&) = delete;
  GuardedThread& operator=(const GuardedThread&) = delete;

 private:
  std::unique_ptr<char[]> signal_stack_;
  stack_t previous_stack_{};
  timer_t timer_{};
};

// Installs the signal handlers, and guards the calling thread. One exists at a time.
class Containment {
 public:
  Containment();
  ~Containment();
  Containment(const Containment&) = delete;
  Containment& operator=(const Containment&) = delete;

 private:
  std::unique_lock<std::mutex> turn_;
  std::optional<GuardedThread> thread_;
};

std::optional<Fault> call_guarded(void (*body)(void*), void* data);

// Runs `body`, which calls a user's code, and survives whatever that does. A fault unwinds nothing,
// so no frame of `body` may own a resource.
template <class Body>
std::optional<Fault> guarded(Body body) {
  return call_guarded([](void* data) { (*static_cast<Body*>(data))(); }, &body);
}

// A guarded call hangs once it has used `hang_seconds` of processor time with no change in this
// counter. A body that makes many calls advances it between them.
volatile uint64_t& heartbeat();

// Forgives the time that the call has used so far.
void restart_hang_clock();

// Ends the guarded call from inside, as a host function must when it is misused.
[[noreturn]] void abandon(Fault::Kind kind, std::string what);

bool in_guarded_call();

// Makes the guarded call end in this fault, whatever else happens before it ends.
void condemn(Fault::Kind kind, std::string what);

// Marks host code that may hold the allocator's lock, where a hang must not be cut short.
class HostSection {
 public:
  HostSection();
  ~HostSection();
  HostSection(const HostSection&) = delete;
  HostSection& operator=(const HostSection&) = delete;
};

// Gets the first look at each SIGTRAP, and returns whether it was its own.
using TrapHandler = bool (*)(void* machine_context);
void set_trap_handler(TrapHandler handler);

}  // namespace lockstep
