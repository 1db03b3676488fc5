#include "core/breakpoints.h"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <span>
#include <utility>

#include "core/guard.h"

namespace lockstep {
namespace {

#ifdef __x86_64__
constexpr bool supported = true;
#else
constexpr bool supported = false;
#endif
constexpr uint8_t breakpoint = 0xcc;

std::atomic<Breakpoints*> active = nullptr;

}  // namespace

Breakpoints::Breakpoints(std::set<const void*> instructions, ptrdiff_t mirror) : mirror_(mirror) {
  for (const void* instruction : std::vector(instructions.begin(), instructions.end())) {
    instructions.insert(static_cast<const char*>(instruction) + mirror);
  }
  for (const void* instruction : instructions) {
    addresses_.push_back(static_cast<uint8_t*>(const_cast<void*>(instruction)));
  }
  if (!supported || !protect(PROT_READ | PROT_WRITE | PROT_EXEC)) addresses_.clear();
  hit_ = std::vector<std::atomic<bool>>(addresses_.size());
  originals_.reserve(addresses_.size());
  for (uint8_t* address : addresses_) originals_.push_back(std::exchange(*address, breakpoint));
  active = this;
  set_trap_handler(on_trap);
}

Breakpoints::~Breakpoints() {
  set_trap_handler(nullptr);
  for (size_t index = 0; index < addresses_.size(); ++index) *addresses_[index] = originals_[index];
  protect(PROT_READ | PROT_EXEC);
}

bool Breakpoints::protect(int protection) const {
  if (addresses_.empty()) return false;
  const auto cover = [&](std::span<uint8_t* const> copy) {
    uint8_t* const first =
        copy.front() - (reinterpret_cast<uintptr_t>(copy.front()) % sysconf(_SC_PAGESIZE));
    return mprotect(first, copy.back() + 1 - first, protection) == 0;
  };
  const std::span all(addresses_);
  return mirror_ == 0 ? cover(all)
                      : cover(all.first(all.size() / 2)) && cover(all.last(all.size() / 2));
}

// Two threads may hit one breakpoint at once. Both then put back the same byte.
bool Breakpoints::on_trap([[maybe_unused]] void* context) {
#ifdef __x86_64__
  Breakpoints& self = *active;
  greg_t& counter = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP];
  const auto as_number = [](uint8_t* address) { return reinterpret_cast<greg_t>(address); };
  const auto found = std::ranges::lower_bound(self.addresses_, counter - 1, {}, as_number);
  if (found == self.addresses_.end() || as_number(*found) != counter - 1) return false;
  const size_t index = found - self.addresses_.begin();
  self.hit_[index] = true;
  if (self.originals_[index] == breakpoint) return false;
  std::atomic_ref(**found).store(self.originals_[index]);
  --counter;
#endif
  return supported;
}

bool Breakpoints::ran(const void* instruction) const {
  const auto hit = [&](const void* address) -> bool {
    return hit_.at(std::ranges::lower_bound(addresses_, address, std::less<>()) -
                   addresses_.begin());
  };
  return hit(instruction) || hit(static_cast<const char*>(instruction) + mirror_);
}

}  // namespace lockstep
