#include "project/cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <nettle/sha2.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>

#include "base/error.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

// Changes whenever an entry of the same name would mean something else.
constexpr std::string_view version = "builds-v1";

constexpr time_t trim_interval_seconds = 60;
constexpr time_t in_use_seconds = 600;
constexpr time_t abandoned_seconds = 86400;

fs::path cache_root() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return fs::path(value != nullptr ? value : "");
  };
  if (const fs::path own = variable("LOCKSTEP_CACHE"); !own.empty()) return own;
  if (const fs::path xdg = variable("XDG_CACHE_HOME"); xdg.is_absolute()) return xdg / "lockstep";
  if (const fs::path home = variable("HOME"); !home.empty()) return home / ".cache/lockstep";
  throw Error("there is no place for the build cache; set LOCKSTEP_CACHE or HOME");
}

std::string packed(const Fields& fields) {
  std::string bytes;
  for (const std::string& field : fields) bytes.append(field).push_back('\0');
  return bytes;
}

Fields unpacked(std::string_view bytes) {
  Fields fields;
  for (size_t end = 0; (end = bytes.find('\0')) != std::string_view::npos;) {
    fields.emplace_back(bytes.substr(0, end));
    bytes.remove_prefix(end + 1);
  }
  return fields;
}

std::string record_name(const Fields& key) { return sha256(packed(key)) + ".record"; }

// The time of modification serves as the time of last use.
std::optional<std::string> use_entry(const fs::path& path) {
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  try {
    return read_file(path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void write_entry(const fs::path& path, std::string_view content) {
  std::error_code ignored;
  if (!fs::is_regular_file(fs::symlink_status(path, ignored))) fs::remove_all(path, ignored);
  write_file(path, content);
}

}  // namespace

// Nettle adds a tenth as much to the start of a process as libcrypto, which matters on a cache hit.
std::string sha256(std::string_view bytes) {
  sha256_ctx context;
  std::array<uint8_t, SHA256_DIGEST_SIZE> digest;
  sha256_init(&context);
  sha256_update(&context, bytes.size(), reinterpret_cast<const uint8_t*>(bytes.data()));
  sha256_digest(&context, digest.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

Cache::Cache() : folder_(fs::absolute(cache_root()) / version) {}

void Cache::create() const {
  std::error_code problem;
  fs::create_directories(folder_.parent_path(), problem);
  // Private, since Lockstep runs the code that it finds here.
  if (!problem) mkdir(folder_.c_str(), S_IRWXU);
  if (!problem && faccessat(AT_FDCWD, folder_.c_str(), W_OK | X_OK, AT_EACCESS) != 0) {
    problem.assign(errno, std::generic_category());
  }
  if (problem) {
    throw Error(fmt::format(
        "cannot write the build cache `{}`: {}; set LOCKSTEP_CACHE to a folder that you can write",
        folder_.parent_path().string(), problem.message()));
  }
}

std::string Cache::store_file(std::string_view content, std::string_view extension) const {
  std::string name = sha256(content).append(extension);
  // A sound file stays, since another process may have it loaded.
  if (use_entry(path_of(name)) != content) {
    create();
    write_entry(path_of(name), content);
  }
  return name;
}

bool Cache::has_file(const std::string& name) const {
  const auto content = use_entry(path_of(name));
  return content && name.starts_with(sha256(*content));
}

void Cache::store_record(const Fields& key, const Fields& record) const {
  const std::string name = record_name(key);
  const std::string body = packed(record);
  create();
  write_entry(path_of(name), sha256(name + body) + body);
}

std::optional<Fields> Cache::find_record(const Fields& key) const {
  constexpr size_t checksum_size = 2 * SHA256_DIGEST_SIZE;
  const std::string name = record_name(key);
  const auto content = use_entry(path_of(name));
  if (!content || content->size() < checksum_size) return std::nullopt;
  const std::string body = content->substr(checksum_size);
  if (!content->starts_with(sha256(name + body))) return std::nullopt;
  return unpacked(body);
}

TemporaryFolder Cache::scratch() const {
  create();
  return TemporaryFolder(folder_);
}

void Cache::trim(uint64_t limit_bytes) const {
  const time_t now = std::time(nullptr);
  const fs::path marker = path_of("trimmed");
  struct stat status = {};
  if (stat(marker.c_str(), &status) == 0 &&
      std::abs(now - status.st_mtime) < trim_interval_seconds) {
    return;
  }
  write_entry(marker, "");

  struct Entry {
    time_t age_seconds;
    uint64_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code ignored;
  for (const fs::path& path : fs::directory_iterator(folder_, ignored)) {
    if (lstat(path.c_str(), &status) != 0) continue;
    const time_t age_seconds = now - status.st_mtime;
    if (!S_ISDIR(status.st_mode)) {
      entries.push_back({age_seconds, static_cast<uint64_t>(status.st_blocks) * S_BLKSIZE, path});
    } else if (age_seconds > abandoned_seconds) {
      fs::remove_all(path, ignored);
    }
  }
  std::ranges::sort(entries, {}, &Entry::age_seconds);
  uint64_t total_bytes = 0;
  for (const Entry& entry : entries) {
    total_bytes += entry.bytes;
    if (total_bytes > limit_bytes && entry.age_seconds > in_use_seconds) {
      fs::remove(entry.path, ignored);
    }
  }
}

}  // namespace lockstep
