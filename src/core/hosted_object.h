#pragma once

#include <lockstep/hosted.h>

#include <array>
#include <ctime>
#include <functional>
#include <span>
#include <string_view>

#include "core/guard.h"

namespace lockstep {

// What the link adds to a hosted model, as hosted/link_text.cpp writes it.
struct HostedLayout {
  // Each refused import names this many bytes of the fence, where any access faults.
  static constexpr size_t fence_bytes = 256;

  struct Import {
    const char* name;
    const void* target;
  };
  // It lies among the globals, so each node has its own.
  struct Ledger {
    uint64_t clock_ms;
    uint64_t failed_allocations;
    char* token;  // Of `strtok`.
    tm date;      // Of `gmtime`.
  };
  using Constructor = void (*)();

  const Constructor* constructors;
  const Constructor* constructors_end;
  Ledger* ledger;
  std::array<void*, 3> streams;  // Room for cout, cerr and clog.
  char* fence;
  const char* const* refused;
  uint64_t refused_count;
  Import* captured;
  uint64_t captured_count;
};

// The settings that every hosted model has, after its own.
struct HostedSettings {
  static constexpr uint32_t offset = 4088;

  uint32_t allocation_failures;
  uint32_t random_outcomes;
};

// The shared object of a hosted model, which is loaded twice. Steps run in the first copy. All else
// runs in a sealed one, whose globals fault, so a property cannot read those of some other node.
class HostedObject {
 public:
  // Null for a pure model. The object lasts as long as the process.
  static const HostedObject* of(const lockstep_model& descriptor);

  // Points the captured imports of both copies at their stand-ins.
  void bind(const std::function<const void*(std::string_view)>& stand_in) const;

  bool imports(std::string_view name) const;

  // Puts a fault at a fence or a seal into words, and moves its frames to the first copy.
  void explain(Fault& fault) const;

  const HostedLayout& layout;
  const lockstep_hosting& hosting;
  std::span<uint64_t> globals;
  ptrdiff_t seal_offset = 0;  // From the first copy to the sealed one.

 private:
  HostedObject(void* handle, const char* path);

  std::span<char> image_;
};

}  // namespace lockstep
