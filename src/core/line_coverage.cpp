#include "core/line_coverage.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <map>

namespace lockstep {
namespace {

#ifdef __x86_64__
constexpr bool supported = true;
#else
constexpr bool supported = false;
#endif
constexpr uint8_t breakpoint = 0xcc;

std::atomic<LineCoverage*> active = nullptr;

std::vector<const void*> entry_points(const Model& model) {
  std::vector<const void*> functions;
  for (const Role& role : model.roles) {
    if (role.step != nullptr) functions.push_back(reinterpret_cast<const void*>(role.step));
  }
  for (const auto& action : model.actions)
    functions.push_back(reinterpret_cast<const void*>(action.next));
  return functions;
}

}  // namespace

std::string line_list(const std::vector<SourceLine>& lines) {
  std::string text;
  for (size_t index = 0, places = 0; index < lines.size(); ++index, ++places) {
    if (places == 30) return fmt::format("{} and {} more", text, lines.size() - index);
    const auto& [file, first] = lines[index];
    const bool same_file = index > 0 && lines[index - 1].file == file;
    text += same_file ? ", " : (index > 0 ? "; " : "") + file + ":";
    while (index + 1 < lines.size() && lines[index + 1] == SourceLine{file, lines[index].line + 1})
      ++index;
    text += lines[index].line == first ? std::to_string(first)
                                       : fmt::format("{}-{}", first, lines[index].line);
  }
  return text;
}

LineCoverage::LineCoverage(const Model& model) {
  if (!supported) return;
  starts_ = model.debug.line_starts(entry_points(model), &model.descriptor);
  std::ranges::sort(starts_, {}, &LineStart::address);
  for (const LineStart& start : starts_) {
    auto* const address = static_cast<uint8_t*>(const_cast<void*>(start.address));
    if (addresses_.empty() || addresses_.back() != address) addresses_.push_back(address);
  }
  if (!protect(PROT_READ | PROT_WRITE | PROT_EXEC)) {
    starts_.clear();
    addresses_.clear();
  }
  hit_ = std::vector<std::atomic<bool>>(addresses_.size());
  originals_.reserve(addresses_.size());
  for (uint8_t* address : addresses_) originals_.push_back(std::exchange(*address, breakpoint));
  active = this;
  set_trap_handler(on_trap);
}

LineCoverage::~LineCoverage() {
  set_trap_handler(nullptr);
  for (size_t index = 0; index < addresses_.size(); ++index) *addresses_[index] = originals_[index];
  protect(PROT_READ | PROT_EXEC);
}

bool LineCoverage::protect(int protection) const {
  if (addresses_.empty()) return false;
  uint8_t* const first = addresses_.front() -
                         (reinterpret_cast<uintptr_t>(addresses_.front()) % sysconf(_SC_PAGESIZE));
  return mprotect(first, addresses_.back() + 1 - first, protection) == 0;
}

// Two threads may hit one breakpoint at once. Both then put back the same byte.
bool LineCoverage::on_trap([[maybe_unused]] void* context) {
#ifdef __x86_64__
  LineCoverage& self = *active;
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

LinesReached LineCoverage::result() const {
  std::map<SourceLine, bool> reached;
  size_t index = 0;
  for (const LineStart& start : starts_) {
    if (addresses_[index] != start.address) ++index;
    reached[start.source] |= hit_[index];
  }
  LinesReached lines = {!reached.empty(), reached.size()};
  for (const auto& [line, hit] : reached) {
    if (!hit) lines.missed.push_back(line);
  }
  return lines;
}

}  // namespace lockstep
