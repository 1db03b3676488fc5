#pragma once

#include <cerrno>
#include <map>
#include <string>
#include <string_view>

#include "core/hosted_object.h"
#include "core/junk.h"
#include "hosted/heap.h"

// What the stand-ins for a library's imports share.
namespace lockstep::hosted {

// The call under way.
struct Visit {
  enum class Phase : uint8_t { step, forget, key };

  Heap* heap = nullptr;
  HostedLayout::Ledger* ledger = nullptr;
  HostedSettings settings = {};
  lockstep_context context = {};       // The node's, whose address never changes.
  lockstep_context* caller = nullptr;  // The one that takes its effects and makes its choices.
  Side side = Side::first;
  Phase phase = Phase::step;
  int error_number = 0;
  const void* site = nullptr;  // Of the import that is being served.
  std::string key;
};

// Null unless this thread is running a node.
extern constinit thread_local Visit* running;

// These abandon the guarded call if it is of a property, or may not act.
Visit& visit();
lockstep_context* caller();

// Runs host code for the node, and then covers its frames with junk.
template <class Body>
[[gnu::always_inline]] inline void serve(const void* site, const Body& body) {
  descend(256, [&] {
    const HostSection section;
    if (running != nullptr) {
      running->site = site;
      errno = running->error_number;
    }
    body();
    if (running != nullptr) running->error_number = errno;
  });
  if (running != nullptr) soil_stack(6144, junk_of(running->side));
}

#define LOCKSTEP_STAND_IN [[gnu::zero_call_used_regs("all-gpr")]]

template <auto Function, class Result, class... Arguments>
LOCKSTEP_STAND_IN Result served(Arguments... arguments) {
  if constexpr (std::is_void_v<Result>) {
    serve(__builtin_return_address(0), [&] { Function(arguments...); });
  } else {
    Result result = {};
    serve(__builtin_return_address(0), [&] { result = Function(arguments...); });
    return result;
  }
}

template <auto Function, class Result, class... Arguments>
constexpr auto served_as(Result (* /*signature*/)(Arguments...)) {
  return &served<Function, Result, Arguments...>;
}

// What takes the place of each import, by name.
class StandIns {
 public:
  // `names` are separated by spaces. The function is called as it is, so it may call the node back.
  template <class Function>
  void add_bare(std::string_view names, Function* function) {
    add_address(names, reinterpret_cast<const void*>(function));
  }

  template <auto Function>
  void add(std::string_view names) {
    add_bare(names, served_as<Function>(Function));
  }

  std::map<std::string_view, const void*> by_name;

 private:
  void add_address(std::string_view names, const void* address);
};

// From the node's heap. Null if the environment chooses that it fails.
void* allocate(const char* call, uint64_t size, uint64_t alignment = 1);

void add_allocation(StandIns& table);
void add_surroundings(StandIns& table);
void add_text(StandIns& table);

const StandIns& stand_ins();

// Null unless the import is captured.
const void* stand_in_for(std::string_view name);

// For the node's context.
extern const lockstep_host host_of_nodes;

}  // namespace lockstep::hosted
