#include "base/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <random>
#include <system_error>

#include "base/error.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

// Returns an errno value, or zero.
int write_in_place(const fs::path& path, int flags, std::string_view content) {
  const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666));
  if (file.number() < 0) return errno;
  while (!content.empty()) {
    const ssize_t count = write(file.number(), content.data(), content.size());
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) content.remove_prefix(count);
  }
  return 0;
}

int replace(const fs::path& path, std::string_view content) {
  const fs::path draft = path.parent_path() / fmt::format(".draft-{:x}", std::random_device()());
  int code = write_in_place(draft, O_EXCL, content);
  if (code == 0 && rename(draft.c_str(), path.c_str()) != 0) code = errno;
  if (code != 0) unlink(draft.c_str());
  return code;
}

fs::path system_temporary_folder() {
  std::error_code problem;
  fs::path folder = fs::temp_directory_path(problem);
  if (problem) fail_to("use", "$TMPDIR", problem.value());
  return folder;
}

}  // namespace

FileDescriptor::~FileDescriptor() {
  if (number_ >= 0) close(number_);
}

std::string FileDescriptor::read_rest(const fs::path& name) const {
  std::string content;
  std::array<char, 32768> block;
  while (const ssize_t count = read(number_, block.data(), block.size())) {
    if (count < 0 && errno != EINTR) fail_to("read", name, errno);
    if (count > 0) content.append(block.data(), count);
  }
  return content;
}

void fail_to(std::string_view action, const fs::path& path, int code) {
  throw Error(fmt::format("cannot {} `{}`: {}", action, path.string(),
                          std::generic_category().message(code)));
}

std::string read_file(const fs::path& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.number() < 0) fail_to("read", path, errno);
  return file.read_rest(path);
}

void write_file(const fs::path& path, std::string_view content) {
  // Renaming would replace a link or a device instead of writing to it.
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  const bool in_place = fs::exists(status) && !fs::is_regular_file(status);
  const int code = in_place ? write_in_place(path, O_TRUNC, content) : replace(path, content);
  if (code != 0) fail_to("write", path, code);
}

TemporaryFolder::TemporaryFolder() : TemporaryFolder(system_temporary_folder()) {}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::string name = parent / "lockstep-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) fail_to("make a folder in", parent, errno);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace lockstep
