#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <unordered_map>

namespace lockstep {

// What a compile can depend on about a path. The letters appear in the cache.
enum class Aspect : char {
  content = 'c',   // The SHA-256 of a source or header.
  presence = 'p',  // Whether a place where a header was sought holds a file, a folder or nothing.
  stamp = 's',     // The identity of a program that is too large to hash.
};

// An aspect's letter and then an absolute path.
using Question = std::string;

inline Question question(Aspect aspect, const std::string& path) {
  return static_cast<char>(aspect) + path;
}

// Answers questions about the file system, looking once for each.
class Facts {
 public:
  static constexpr std::string_view absent = "absent";

  const std::string& answer(const Question& question);

 private:
  std::unordered_map<Question, std::string> answers_;
};

std::string stamp_of(const std::filesystem::path& program);

// Waits for the file system's clock to tick, and returns a time that is after every change made
// before the call, and not after any made once it has returned.
std::chrono::nanoseconds dividing_moment();

// Goes by the time of the last change of status, which no program can set back.
bool changed_since(const std::string& path, std::chrono::nanoseconds moment);

}  // namespace lockstep
