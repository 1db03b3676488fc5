#include "base/process.h"

#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <future>

#include "base/error.h"
#include "base/files.h"
#include "base/resources.h"

namespace lockstep {
namespace {

// Holds one stream in a file in memory. Unlike a pipe it never fills, so nobody has to tend it
// while the child runs.
class Capture {
 public:
  explicit Capture(std::string program, std::string_view content = {})
      : program_(std::move(program)), file_(memfd_create("output", MFD_CLOEXEC)) {
    if (file_.number() < 0) fail_to("run", program_, errno);
    for (size_t done = 0; done < content.size();) {
      const ssize_t count = pwrite(file_.number(), &content[done], content.size() - done, done);
      if (count < 0) fail_to("run", program_, errno);
      done += count;
    }
  }

  int number() const { return file_.number(); }

  std::string text() const {
    lseek(file_.number(), 0, SEEK_SET);
    return file_.read_rest(program_);
  }

 private:
  std::string program_;
  FileDescriptor file_;
};

std::vector<std::string> environment_of(const Command& command) {
  std::vector<std::string> all = command.environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view inherited = *entry;
    const auto overrides = [&](const std::string& own) {
      return inherited.starts_with(own.substr(0, own.find('=') + 1));
    };
    if (std::ranges::none_of(command.environment, overrides)) all.emplace_back(inherited);
  }
  return all;
}

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

pid_t spawn(const Command& command, const Capture& output, const Capture& errors) {
  const Capture input(command.words[0], command.input);
  std::vector<std::string> words = command.words;
  std::vector<std::string> environment = environment_of(command);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.number(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.number(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.number(), STDERR_FILENO);
  if (!command.folder.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, command.folder.c_str());
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (command.is_unwanted) posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int code = posix_spawnp(&child, words[0].c_str(), &actions, &attributes,
                                null_terminated(words).data(), null_terminated(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) fail_to("run", words[0], code);
  return child;
}

void watch(pid_t child, const std::function<bool()>& is_unwanted) {
  const FileDescriptor process(syscall(SYS_pidfd_open, child, 0));
  pollfd ending{.fd = process.number(), .events = POLLIN};
  while (process.number() >= 0 && poll(&ending, 1, 20) <= 0) {
    if (is_unwanted()) kill(-child, SIGKILL);
  }
}

}  // namespace

Finished run_process(const Command& command) {
  CHECK(!command.words.empty());
  const Capture output(command.words[0]);
  const Capture errors(command.words[0]);
  const pid_t child = spawn(command, output, errors);
  if (command.is_unwanted) watch(child, command.is_unwanted);
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) fail_to("wait for", command.words[0], errno);
  }
  return {.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          .output = output.text(),
          .errors = errors.text()};
}

std::vector<Finished> run_processes(std::span<const Command> commands) {
  std::vector<Finished> results(commands.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < commands.size(); i = next++) results[i] = run_process(commands[i]);
  };
  std::vector<std::future<void>> others;
  while (others.size() + 1 < std::min<size_t>(commands.size(), usable_cores())) {
    others.push_back(std::async(std::launch::async, work));
  }
  work();
  for (auto& other : others) other.get();
  return results;
}

}  // namespace lockstep
