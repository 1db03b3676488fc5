#include <fmt/core.h>

#include <cstdio>

#include "base/resources.h"
#include "cli/building.h"
#include "cli/calls.h"
#include "cli/commands.h"
#include "cli/systems.h"
#include "cli/terminal.h"
#include "serve/serve.h"
#include "serve/wire.h"

namespace lockstep {
namespace {

constexpr double default_verify_seconds = 30;

void take_flag(serve::Settings& settings, const std::string& name, const std::string& value) {
  const std::string flag = "--" + name;
  const auto time_ms = [&] {
    const int64_t given = serve::parse_time_ms(flag, value);
    if (given == 0) throw Error(fmt::format("`{}` must be more than 0", flag));
    return given;
  };
  if (name == "port") settings.port = parse_integer(flag, value, 0, UINT16_MAX);
  if (name == "host") settings.address = value == "localhost" ? "127.0.0.1" : value;
  if (name == "tokens") settings.access = serve::Access(std::filesystem::path(value));
  if (name == "ask-timeout") settings.ask_timeout_ms = time_ms();
  if (name == "backoff") settings.backoff_ms = time_ms();
  if (name == "keep-history") settings.history_rows = parse_integer(flag, value, 0, INT64_MAX);
  if (name == "keep-keys") settings.keys_ms = time_ms();
  if (name == "max-body") settings.limits.body_bytes = parse_size(value);
  if (name == "max-connections") {
    settings.limits.connections = parse_integer(flag, value, 1, 1 << 20);
  }
  if (name == "client-timeout") settings.limits.patience = std::chrono::milliseconds(time_ms());
}

serve::Settings settings_of(const Arguments& arguments) {
  serve::Settings settings{.access = serve::Access(caller_of(arguments.run))};
  for (const auto& [name, value] : arguments.named) take_flag(settings, name, value);
  for (const std::string& name : arguments.host_names) settings.access.allow_host(name);
  if (settings.access.has_tokens() && (arguments.run.caller || arguments.run.role)) {
    throw Error("with --tokens, a caller's identity is the token's; leave out --as and --role");
  }
  if (!net::is_loopback(settings.address) && !settings.access.has_tokens()) {
    throw Error(
        fmt::format("`{}` is not a loopback address, so it needs --tokens FILE", settings.address));
  }
  return settings;
}

}  // namespace

int run_serve(Arguments& arguments) {
  serve::Settings settings = settings_of(arguments);
  LoadedProgram loaded(read_project(arguments.inputs), arguments.build);
  refuse_system(loaded);
  settings.store = store_of(loaded.project, arguments.run.data);
  if (const auto& command = arguments.run.ask) {
    settings.ask = [&](const OutsideCall& question, const std::function<bool()>& is_unwanted) {
      return ask_command(loaded.analysis, command, question, is_unwanted);
    };
  }

  attach_terminal(arguments.request);
  arguments.request.seconds = arguments.request.seconds.value_or(default_verify_seconds);
  // A pass holds whatever time it was given, so it is the one that a plain `build` remembers.
  const Judgement judgement = verify_once(loaded, arguments.request, {}, true);
  print("");
  if (was_interrupted()) return 0;
  if (judgement.verdict != Verdict::pass) std::fputs(judgement.report.c_str(), stderr);
  if (judgement.verdict == Verdict::violation) {
    std::fputs("error: a source with a violation is not served\n", stderr);
    return 1;
  }
  if (judgement.verdict == Verdict::incomplete) {
    std::fputs("warning: serving a source whose verification is incomplete; see --time\n", stderr);
  }

  serve::run_server(loaded.analysis.program, loaded.entries, settings,
                    [](const std::string& url) { print("listening on " + url + "\n"); });
  return 0;
}

}  // namespace lockstep
