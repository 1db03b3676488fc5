#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep {

inline constexpr size_t max_source_bytes = size_t{16} << 20;

// Bytes `begin` up to `end` of one file's text.
struct Span {
  uint32_t file = 0;
  uint32_t begin = 0;
  uint32_t end = 0;
  auto operator<=>(const Span&) const = default;
};

// Both count from 1. A column counts characters.
struct Position {
  uint32_t line = 0;
  uint32_t column = 0;
};

struct SourceFile {
  std::filesystem::path path;  // Absolute.
  std::string label;           // How messages and `#line` name it: relative to the first file.
  std::string text;            // With no byte-order mark, and "\n" for every line ending.
  std::vector<uint32_t> line_starts;
};

// The files of one program. Their text never moves, so views into it last.
class Sources {
 public:
  // `bytes` are as they were saved. Throws an Error past `max_source_bytes`.
  uint32_t add(const std::filesystem::path& path, std::string_view bytes);

  const SourceFile& operator[](uint32_t file) const { return files_[file]; }
  uint32_t size() const { return files_.size(); }

  std::string_view text_of(Span span) const;
  Position position_of(Span span) const;
  std::string place_of(Span span) const;  // "shop.lks:14:38"

  // The lines from " --> place" to the carets under the span, with `label` after them.
  std::string excerpt(Span span, std::string_view label = {}) const;

 private:
  std::deque<SourceFile> files_;
};

}  // namespace lockstep
