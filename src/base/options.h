#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep {

enum class Network : uint8_t { tcp, fifo, bag, set };
enum class CrashKeeps : uint8_t { prefix, subset };
enum class Fairness : uint8_t { weak, strong };

inline constexpr uint32_t max_nodes = 64;
inline constexpr uint32_t max_budget = 1'000'000;

// What a user says about the worlds to search, in a manifest, on the command line, in a trace or
// through the library. What is left unsaid takes its default once the model is known.
struct Options {
  std::optional<uint32_t> nodes;
  std::optional<Network> network;
  std::optional<uint32_t> drops;
  std::optional<uint32_t> dups;
  std::optional<uint32_t> crashes;
  std::optional<CrashKeeps> crash_keeps;
  std::optional<uint32_t> retries;
  std::optional<Fairness> fairness;
  std::map<std::string, int64_t> settings;  // The model's own.
  std::vector<std::string> properties;      // Empty means all.
  std::vector<std::string> prefix;          // Moves to make first, in the words of a trace.

  // The keys that `set` takes: "nodes", "network", "crash_keeps" and so on.
  static const std::vector<std::string>& keys();

  // Throws an Error for an unknown key or a bad value.
  void set(std::string_view key, std::string_view value);

  // Takes whatever `other` says.
  void override_with(const Options& other);
};

std::string_view name_of(Network network);
std::string_view name_of(CrashKeeps keeps);
std::string_view name_of(Fairness fairness);

}  // namespace lockstep
