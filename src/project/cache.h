#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace lockstep {

// In hexadecimal.
std::string sha256(std::string_view bytes);

// A list of strings, none of which holds a null character.
using Fields = std::vector<std::string>;

// Build results on disk: files named by their content, and records named by a key.
//
// There are no locks. Each entry appears by one rename and is checked whenever it is read, so one
// that is damaged, or was trimmed away, is a miss and is written again.
class Cache {
 public:
  static constexpr uint64_t default_limit_bytes = uint64_t{256} << 20;

  Cache();

  // Returns the file's name, which is its SHA-256 and the extension.
  std::string store_file(std::string_view content, std::string_view extension) const;
  bool has_file(const std::string& name) const;
  std::filesystem::path path_of(const std::string& name) const { return folder_ / name; }

  void store_record(const Fields& key, const Fields& record) const;
  std::optional<Fields> find_record(const Fields& key) const;

  // For a compiler's output.
  TemporaryFolder scratch() const;

  // Removes the entries that were used longest ago, down to the limit, and what killed runs left
  // behind. It spares whatever another run may be about to load, and looks once a minute at most.
  void trim(uint64_t limit_bytes = default_limit_bytes) const;

 private:
  void create() const;

  std::filesystem::path folder_;
};

}  // namespace lockstep
