#include "cli/terminal.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "base/error.h"
#include "report/report.h"

namespace lockstep {
namespace {

std::atomic<bool> interrupted = false;
bool progress_shown = false;

bool is_terminal(int file) {
  const char* const kind = std::getenv("TERM");
  return isatty(file) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

void clear_progress() {
  if (std::exchange(progress_shown, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace

void attach_terminal(Request& request) {
  struct sigaction action = {};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  request.interrupted = &interrupted;
  if (!is_terminal(STDERR_FILENO)) return;
  request.on_progress = [](const Progress& progress) {
    progress_shown = true;
    std::fprintf(stderr, "\r%s\x1b[K", progress_text(progress).c_str());
  };
}

bool was_interrupted() { return interrupted; }

void print(std::string_view text) {
  clear_progress();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error("cannot write the report to standard output");
  }
}

int print_outcome(const Outcome& outcome, bool json) {
  const bool failed = outcome.verdict == Verdict::error;
  if (failed) {
    clear_progress();
    std::fputs(report_text(outcome, false).c_str(), stderr);
  }
  if (json) {
    print(report_json(outcome));
  } else if (!failed) {
    print(report_text(outcome, is_terminal(STDOUT_FILENO) && std::getenv("NO_COLOR") == nullptr));
  }
  return static_cast<int>(outcome.verdict);
}

}  // namespace lockstep
