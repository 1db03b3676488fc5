// The durable host: a program, its store and HTTP. docs/serving.md is its manual.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "net/http.h"
#include "runtime/answers.h"
#include "serve/access.h"

namespace lockstep::serve {

struct Settings {
  std::string address = "127.0.0.1";
  uint16_t port = 7400;
  std::filesystem::path store;
  Access access;
  net::Limits limits;
  int64_t ask_timeout_ms = 60'000;
  int64_t backoff_ms = 1000;
  int64_t history_rows = 1'000'000;
  int64_t keys_ms = 86'400'000;
  // Answers questions in place of workers, on threads of its own. It must give up when told to.
  std::function<std::string(const OutsideCall&, const std::function<bool()>& is_unwanted)> ask;
};

// Returns after SIGINT or SIGTERM. Throws an Error if it cannot start, or after a failed sync.
void run_server(const ir::Program& program, Entries entries, const Settings& settings,
                const std::function<void(const std::string& url)>& on_ready);

}  // namespace lockstep::serve
