#include "search/growth.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "world/describe.h"

namespace lockstep {
namespace {

constexpr size_t sample_worlds = 64;

struct Extent {
  bool is_length = false;
  std::array<double, 2> largest = {};  // Early and late.

  double gain() const { return largest[1] - largest[0]; }
};

void measure(const Value& value, const std::string& path, bool late,
             std::map<std::string, Extent>& extents) {
  auto size = static_cast<double>(value.items.size());
  if (value.kind == Value::Kind::integer) {
    std::from_chars(value.text.data(), value.text.data() + value.text.size(), size);
  } else if (value.kind != Value::Kind::boolean && value.text.size() > 32) {
    size = static_cast<double>(value.text.size());
  }
  Extent& extent = extents[path];
  extent.is_length = value.kind != Value::Kind::integer;
  extent.largest.at(late ? 1 : 0) = std::max(extent.largest.at(late ? 1 : 0), std::abs(size));
  if (value.kind == Value::Kind::queue) return;
  for (size_t index = 0; index < std::min<size_t>(value.items.size(), 256); ++index) {
    const Value& item = value.items[index];
    measure(item,
            value.kind == Value::Kind::array ? fmt::format("{}[{}]", path, index)
                                             : (path.empty() ? "" : path + ".") + item.name,
            late, extents);
  }
}

}  // namespace

void GrowthLog::note(uint64_t depth, const Level& level) {
  const size_t count = samples_.size();
  if (count < 2 || 4 * samples_.back().depth >= 5 * samples_[count - 2].depth) {
    samples_.emplace_back();
  }
  Sample& sample = samples_.back();
  sample.depth = depth;
  sample.keys.clear();
  size_t total = 0;
  for (const Block& block : level) total += block.count;
  const size_t step = (total + sample_worlds - 1) / sample_worlds;
  size_t index = 0;
  for (const Block& block : level) {
    for (; index < block.count; index += step) {
      const Key key = block.keys().subspan(index * block.words, block.words);
      sample.keys.emplace_back(key.begin(), key.end());
    }
    index -= block.count;
  }
}

std::vector<std::string> GrowthLog::explain(const System& system, Space& space) const {
  if (samples_.size() < 3) return {};
  const uint64_t depth = samples_.back().depth;
  uint64_t early_depth = 0;
  std::map<std::string, Extent> extents;
  for (const Sample& sample : samples_) {
    if (16 * sample.depth < depth) continue;
    const bool late = 3 * sample.depth > 2 * depth;
    if (!late) early_depth = sample.depth;
    for (const auto& key : sample.keys) {
      measure(world_value(system, space.decode(key), max_queue_length), "", late, extents);
    }
  }
  // What was always zero before is more likely a late phase than a runaway.
  std::vector<std::pair<std::string, Extent>> growing;
  for (const auto& [path, extent] : extents) {
    if (extent.gain() > 0 && extent.largest[0] > 0 && path != "asked") {
      growing.emplace_back(path, extent);
    }
  }
  std::ranges::stable_sort(growing, std::greater(), [](const auto& entry) {
    const Extent& extent = entry.second;
    return std::pair(extent.is_length && extent.gain() > 1, extent.gain());
  });
  growing.resize(std::min<size_t>(growing.size(), 3));
  std::vector<std::string> lines;
  lines.reserve(growing.size());
  for (const auto& [path, extent] : growing) {
    lines.push_back(fmt::format("{}: {} {:.0f} by depth {}, and {:.0f} by depth {}", path,
                                extent.is_length ? "length" : "value", extent.largest[0],
                                early_depth, extent.largest[1], depth));
  }
  return lines;
}

}  // namespace lockstep
