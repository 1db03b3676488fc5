#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace lockstep {

// Owns an open file, or a negative number.
class FileDescriptor {
 public:
  explicit FileDescriptor(int number) : number_(number) {}
  ~FileDescriptor();
  FileDescriptor(const FileDescriptor&) = delete;
  FileDescriptor& operator=(const FileDescriptor&) = delete;

  int number() const { return number_; }

  // From the current position to the end. `name` is for the Error.
  std::string read_rest(const std::filesystem::path& name) const;

 private:
  int number_;
};

// Throws the Error "cannot ACTION `PATH`: REASON", where `code` is an errno value.
[[noreturn]] void fail_to(std::string_view action, const std::filesystem::path& path, int code);

std::string read_file(const std::filesystem::path& path);

// Readers see the old file or the whole new one, even if this process is killed. A link, a device
// or a pipe, such as /dev/stdout, is written in place.
void write_file(const std::filesystem::path& path, std::string_view content);

// A new private folder, removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  explicit TemporaryFolder(const std::filesystem::path& parent);
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace lockstep
