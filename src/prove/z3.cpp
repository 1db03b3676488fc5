#include "prove/z3.h"

#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "base/resources.h"
#include "base/text.h"

namespace lockstep::proving {
namespace {

constexpr std::string_view end_of_reply = "lockstep-end\n";
constexpr size_t longest_reply = size_t{16} << 20;

}  // namespace

Installation find_z3() {
  const char* const folders = std::getenv("PATH");
  for (const auto folder :
       std::string_view(folders != nullptr ? folders : "") | std::views::split(':')) {
    const auto path = std::filesystem::path(folder.begin(), folder.end()) / "z3";
    struct stat file{};
    if (stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) &&
        access(path.c_str(), X_OK) == 0) {
      return {path, fmt::format("{} {} {}.{}", path.string(), file.st_size, file.st_mtim.tv_sec,
                                file.st_mtim.tv_nsec)};
    }
  }
  throw Error("`z3` is not on PATH; install it, for example with `apt install z3`");
}

std::string excerpt_of(std::string_view output) {
  std::string start(output.substr(0, std::min<size_t>(output.find_last_not_of('\n') + 1, 100)));
  for (char& byte : start) byte = (byte & 0x80) != 0 ? '?' : byte;
  return printable(start);
}

// A socket and not a pipe, so that writing to a child that has gone raises no signal.
void Z3::start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    fail_to("run", path_, errno);
  }
  socket_.emplace(ends[0]);
  const FileDescriptor theirs(ends[1]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_adddup2(&actions, theirs.number(), stream);
  }
  // The default solver for arithmetic ignores `rlimit` on non-linear formulas.
  const std::array<const char*, 5> words = {"z3", "-in", "-memory:2048", "smt.arith.solver=2"};
  const int code = posix_spawn(&child_, path_.c_str(), &actions, nullptr,
                               const_cast<char* const*>(words.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (code == 0) return;
  child_ = 0;
  fail_to("run", path_, code);
}

int Z3::stop() {
  if (child_ == 0) return 0;
  kill(child_, SIGKILL);
  int status = 0;
  while (waitpid(child_, &status, 0) < 0 && errno == EINTR) continue;
  child_ = 0;
  socket_.reset();
  return status;
}

void Z3::report_end(const std::string& output) {
  const int status = stop();
  throw Error(fmt::format("`{}` {} before it answered{}", path_.string(),
                          WIFEXITED(status)
                              ? fmt::format("exited with {}", WEXITSTATUS(status))
                              : fmt::format("was killed by signal {}", WTERMSIG(status)),
                          output.empty() ? "" : "; it printed `" + excerpt_of(output) + "`"));
}

std::optional<std::string> Z3::exchange(std::string commands) {
  if (child_ == 0) start();
  commands += "(echo \"lockstep-end\")\n";
  std::string_view unsent = commands;
  std::string reply;
  const Stopwatch watch;
  while (!reply.ends_with(end_of_reply)) {
    if (watch.seconds() > patience_seconds) {
      stop();
      return std::nullopt;
    }
    pollfd ready{socket_->number(), static_cast<short>(unsent.empty() ? POLLIN : POLLIN | POLLOUT)};
    if (poll(&ready, 1, 1000) <= 0) continue;
    if (ready.revents == POLLOUT) {
      const ssize_t count =
          send(ready.fd, unsent.data(), unsent.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
      if (count > 0) unsent.remove_prefix(count);
      continue;
    }
    std::array<char, 16384> buffer;
    const ssize_t count = recv(ready.fd, buffer.data(), buffer.size(), 0);
    if (count <= 0 && reply == out_of_memory) return stop(), reply;
    if (count <= 0) report_end(reply);
    reply.append(buffer.data(), count);
    if (reply.size() > longest_reply) return stop(), reply;
  }
  return reply.erase(reply.size() - end_of_reply.size());
}

}  // namespace lockstep::proving
