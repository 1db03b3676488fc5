#include "base/resources.h"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <limits>
#include <vector>

#include "base/error.h"

namespace lockstep {
namespace {

// This process's cgroup and those above it, since each may set a limit.
std::vector<std::filesystem::path> cgroup_folders() {
  std::vector<std::filesystem::path> folders = {"/sys/fs/cgroup"};
  std::ifstream file("/proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with("0::/")) continue;
    for (const auto& part : std::filesystem::path(line.substr(4))) {
      folders.push_back(folders.back() / part);
    }
  }
  return folders;
}

}  // namespace

uint32_t usable_cores() {
  cpu_set_t allowed;
  uint64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  for (const auto& folder : cgroup_folders()) {
    uint64_t quota = 0;
    uint64_t period = 0;
    if (std::ifstream(folder / "cpu.max") >> quota >> period && period != 0) {
      cores = std::min(cores, (quota + period - 1) / period);
    }
  }
  return std::max<uint32_t>(cores, 1);
}

uint64_t usable_memory_bytes() {
  uint64_t bytes = std::numeric_limits<uint64_t>::max();
  std::ifstream machine("/proc/meminfo");
  for (std::string word; machine >> word;) {
    uint64_t kib = 0;
    if (word == "MemAvailable:" && machine >> kib) bytes = (kib << 10) + resident_bytes();
  }
  uint64_t limit = 0;
  for (const auto& folder : cgroup_folders()) {
    if (std::ifstream(folder / "memory.max") >> limit) bytes = std::min(bytes, limit);
  }
  if (std::ifstream("/sys/fs/cgroup/memory/memory.limit_in_bytes") >> limit) {
    bytes = std::min(bytes, limit);
  }
  return bytes;
}

uint64_t resident_bytes() {
  uint64_t total = 0;
  uint64_t resident = 0;
  std::ifstream("/proc/self/statm") >> total >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

uint64_t parse_size(std::string_view text) {
  double number = 0;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), number);
  std::string unit;
  for (const char letter : std::string_view(end, text.end())) {
    if (letter != ' ') unit += static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  }
  const size_t power = unit.empty() ? 0 : std::string_view("BKMGT").find(unit[0]);
  const bool known =
      power != std::string_view::npos &&
      (unit.size() <= 1 || (power > 0 && (unit.substr(1) == "B" || unit.substr(1) == "IB")));
  const double bytes = known ? number * static_cast<double>(uint64_t{1} << (10 * power)) : 0;
  if (problem != std::errc() || !(bytes >= 1) || bytes > 1e18) {
    throw Error(fmt::format("memory must be a size such as 512M or 8G, not `{}`", text));
  }
  return static_cast<uint64_t>(bytes);
}

std::string size_text(uint64_t bytes) {
  const double mib = static_cast<double>(bytes) / (1 << 20);
  if (mib < 1) return fmt::format("{} bytes", bytes);
  return mib < 1024 ? fmt::format("{:.0f} MiB", mib) : fmt::format("{:.1f} GiB", mib / 1024);
}

}  // namespace lockstep
