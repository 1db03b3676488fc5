#include "base/options.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace lockstep {
namespace {

constexpr std::array<std::string_view, 4> networks = {"tcp", "fifo", "bag", "set"};
constexpr std::array<std::string_view, 2> crash_rules = {"prefix", "subset"};
constexpr std::array<std::string_view, 2> fairnesses = {"weak", "strong"};

template <class Enum>
Enum parse_name(std::string_view key, std::string_view value,
                std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, value);
  if (found == names.end()) {
    throw Error(unknown_name(key, value, std::vector<std::string>(names.begin(), names.end())));
  }
  return static_cast<Enum>(found - names.begin());
}

template <class T>
void take_if_said(std::optional<T>& mine, const std::optional<T>& theirs) {
  if (theirs) mine = theirs;
}

}  // namespace

const std::vector<std::string>& Options::keys() {
  static const std::vector<std::string> all = {"nodes",   "network",     "drops",   "dups",
                                               "crashes", "crash_keeps", "retries", "fairness"};
  return all;
}

void Options::set(std::string_view key, std::string_view value) {
  const auto budget = [&] { return parse_integer(key, value, 0, max_budget); };
  if (key == "nodes") {
    nodes = parse_integer(key, value, 1, max_nodes);
  } else if (key == "network") {
    network = parse_name<Network>(key, value, networks);
  } else if (key == "drops") {
    drops = budget();
  } else if (key == "dups") {
    dups = budget();
  } else if (key == "crashes") {
    crashes = budget();
  } else if (key == "crash_keeps") {
    crash_keeps = parse_name<CrashKeeps>(key, value, crash_rules);
  } else if (key == "retries") {
    retries = budget();
  } else if (key == "fairness") {
    fairness = parse_name<Fairness>(key, value, fairnesses);
  } else {
    throw Error(unknown_name("key", key, keys()));
  }
}

void Options::override_with(const Options& other) {
  take_if_said(nodes, other.nodes);
  take_if_said(network, other.network);
  take_if_said(drops, other.drops);
  take_if_said(dups, other.dups);
  take_if_said(crashes, other.crashes);
  take_if_said(crash_keeps, other.crash_keeps);
  take_if_said(retries, other.retries);
  take_if_said(fairness, other.fairness);
  for (const auto& [name, value] : other.settings) settings[name] = value;
  if (!other.properties.empty()) properties = other.properties;
  if (!other.prefix.empty()) prefix = other.prefix;
}

std::string_view name_of(Network network) { return networks.at(static_cast<size_t>(network)); }
std::string_view name_of(CrashKeeps keeps) { return crash_rules.at(static_cast<size_t>(keeps)); }
std::string_view name_of(Fairness fairness) { return fairnesses.at(static_cast<size_t>(fairness)); }

}  // namespace lockstep
