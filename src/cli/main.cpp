#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/loading.h"
#include "cli/terminal.h"

namespace lockstep {
namespace {

// Declares one command's flags. Values stay text until our own parsers read them.
class Command {
 public:
  Command(CLI::App& program, Arguments& arguments, const char* name, const char* summary,
          const char* inputs)
      : app_(*program.add_subcommand(name, summary)), arguments_(arguments) {
    app_.add_option("INPUT", arguments.inputs, inputs)->type_name("");
  }

  void value(const std::string& flag, const char* type, const char* help,
             const std::function<void(const std::string&)>& take) {
    const auto take_once = [flag, take](const std::vector<std::string>& given) {
      if (given.size() > 1) throw Error(fmt::format("`{}` is given twice", flag));
      take(given.front());
    };
    values(flag, type, help, take_once);
  }

  void key(const std::string& name, const char* type, const char* help) {
    std::string flag = "--" + name;
    std::ranges::replace(flag, '_', '-');
    value(flag, type, help, [&request = arguments_.request, name](const std::string& text) {
      request.set(name, text);
    });
  }

  void repeated(const char* flag, const char* type, const char* help,
                const std::function<void(const std::string&)>& take) {
    values(flag, type, help,
           [take](const std::vector<std::string>& given) { std::ranges::for_each(given, take); });
  }

  Command& environment() {
    Request& request = arguments_.request;
    key("nodes", "N", "How many nodes");
    key("network", "KIND", "tcp (the default), fifo, bag or set");
    key("drops", "N", "Connection resets, or lost messages on bag (default 1)");
    key("dups", "N", "Duplicated messages on bag (default 1)");
    key("crashes", "N", "Crashes, over all nodes (default 1)");
    key("crash_keeps", "RULE",
        "Which pending writes may survive a crash: subset (the default) or prefix");
    key("retries", "N", "Requests that clients repeat (default 0)");
    repeated("--set", "KEY=VALUE", "One of the model's own settings",
             [&request](const std::string& pair) {
               const size_t equals = pair.find('=');
               if (equals == std::string::npos) {
                 throw Error(fmt::format("--set needs KEY=VALUE, not `{}`", pair));
               }
               request.set("settings." + pair.substr(0, equals), pair.substr(equals + 1));
             });
    repeated("--property", "NAME", "Check this property (default: the manifest's, or all)",
             [&request](const std::string& name) { request.set("property", name); });
    repeated("--prefix", "MOVE", "Start after this move, in a trace's words; * stands for any text",
             [&request](const std::string& move) { request.set("prefix", move); });
    app_.add_flag("--gate-all", request.gate_all,
                  "Run every step of an actions model twice, not a sample");
    return *this;
  }

  Command& limits() {
    key("workers", "N", "Threads (default: every core that the process may use)");
    key("memory", "SIZE",
        "Stop at this much memory, such as 8G (default: what the machine allows)");
    key("time", "SECONDS", "Stop after this long");
    return *this;
  }

  Command& search() {
    key("max_states", "N", "Stop past this many states");
    key("fairness", "KIND", "weak (the default) or strong");
    app_.add_flag("--strict", arguments_.request.strict, "Fail on warnings");
    return *this;
  }

  Command& walks() {
    Walks& walks = arguments_.walks;
    value("--seed", "N", "Decides every walk (default 1)", [&walks](const std::string& text) {
      walks.seed = parse_integer("seed", text, 0, INT64_MAX);
    });
    value("--walks", "N", "How many walks (default 100,000, or as many as --time allows)",
          [&walks](const std::string& text) {
            walks.count = parse_integer("walks", text, 1, INT64_MAX);
          });
    value("--length", "N", "The most moves in a walk (default 200)",
          [&walks](const std::string& text) {
            walks.length = parse_integer("length", text, 1, 1'000'000);
          });
    return *this;
  }

  Command& sanitize() {
    app_.add_flag("--sanitize", arguments_.build.sanitize, "Rebuild the model with ASan and UBSan");
    return *this;
  }

  Command& text(const char* flag, const char* type, const char* help,
                std::optional<std::string>& target) {
    value(flag, type, help, [&target](const std::string& given) { target = given; });
    return *this;
  }

  Command& bug() {
    return text("--bug", "NAME", "Build with this planted bug", arguments_.build.bug);
  }

  Command& build() { return bug().sanitize(); }

  Command& call() {
    RunOptions& run = arguments_.run;
    app_.add_flag("--fresh", run.fresh, "Start from an empty store");
    app_.add_flag("--again", run.again, "Deliver an outcome or a deadline that is not pending");
    repeated("--answer", "VALUE", "The next answer of think, the clock, random or a boundary",
             [&run](const std::string& word) { run.answers.push_back(word); });
    return data().caller().asker();
  }

  Command& data() {
    return text("--data", "DIR", "The store's folder (default: .lockstep/STEM beside the source)",
                arguments_.run.data);
  }

  Command& caller() {
    return text("--as", "ID", "The caller's identity", arguments_.run.caller)
        .text("--role", "ROLE", "The caller's role", arguments_.run.role);
  }

  Command& asker() {
    return text("--ask", "COMMAND", "A shell command that answers think and boundaries",
                arguments_.run.ask);
  }

  Command& named(const std::string& name, const char* type, const char* help) {
    value("--" + name, type, help,
          [&named = arguments_.named, name](const std::string& given) { named[name] = given; });
    return *this;
  }

  Command& dry_run() {
    app_.add_flag_callback(
        "--dry-run", [&named = arguments_.named] { named["dry-run"] = ""; },
        "Say what would change, and change nothing");
    return *this;
  }

  Command& server() {
    named("port", "N", "Default 7400; 0 picks a free one");
    named("host", "ADDRESS", "Default 127.0.0.1; any but loopback needs --tokens");
    named("tokens", "FILE", "A JSON list of bearer tokens, with their identities and rights");
    repeated("--allow-host", "NAME", "Another name by which clients reach the server",
             [&names = arguments_.host_names](const std::string& name) { names.push_back(name); });
    named("ask-timeout", "TIME", "How long think or a boundary may wait (default 60s)");
    named("backoff", "TIME", "The wait after a command's first failure (default 1s)");
    named("keep-history", "N", "Rows of history to keep (default 1000000; 0 keeps all)");
    named("keep-keys", "TIME", "How long idempotency keys are kept (default 24h)");
    named("max-body", "SIZE", "The largest body of a request (default 1M)");
    named("max-connections", "N", "Default 1024");
    named("client-timeout", "TIME", "How long a client may take over a request (default 10s)");
    key("time", "SECONDS", "The most time for verifying (default 30)");
    return data().caller().asker();
  }

  Command& json() {
    app_.add_flag("--json", arguments_.json, "Print one JSON object");
    return *this;
  }

  Command& page() { return named("limit", "N", "At most this many (default 100)").data().json(); }

  Command& reports() {
    json();
    return text("--trace-out", "FILE", "Save the trace, for `replay` and `keep`",
                arguments_.trace_out)
        .text("--itf-out", "FILE", "Save the trace as ITF, for Quint's and Apalache's tools",
              arguments_.itf_out);
  }

 private:
  void values(const std::string& flag, const char* type, const char* help,
              const std::function<void(const std::vector<std::string>&)>& take) {
    app_.add_option_function<std::vector<std::string>>(flag, take, help)
        ->type_name(type)
        ->expected(1)
        ->allow_extra_args(false)
        ->take_all();
  }

  CLI::App& app_;
  Arguments& arguments_;
};

void declare_commands(CLI::App& program, Arguments& arguments) {
  const char* const model = "A folder with lockstep.toml, or .lks, .c, .cpp, .o, .a or .so files";
  const char* const source = "A folder with lockstep.toml, or .lks, .cell or .omg files";
  const char* const model_and_trace = "The model, and then the trace";
  const auto command = [&](const char* name, const char* summary, const char* inputs) {
    return Command(program, arguments, name, summary, inputs);
  };
  command("verify", "Search every order of events", model)
      .named("from", "OLD", "Start from every store that this earlier source can leave")
      .environment()
      .limits()
      .search()
      .build()
      .reports();
  command("simulate", "Take random walks through a space too large to search", model)
      .environment()
      .limits()
      .walks()
      .build()
      .reports();
  command("replay", "Run a saved trace through the real code", model_and_trace).build().reports();
  command("keep", "Make a saved trace a regression test", model_and_trace)
      .text("--name", "NAME", "The test's name (default: the trace's)", arguments.name)
      .sanitize();
  command("test", "Run each `cell test`, and replay the regression tests", model).limits().build();
  command("bugs", "Require each planted bug to be caught by its property", model)
      .limits()
      .sanitize();
  command("gate", "Judge whether machine code is pure", "Objects, archives or shared objects");
  command("check", "Find the errors in a source, without compiling it", source);
  command("run", "Make one durable call of a handler", "The source, the handler and its arguments")
      .call()
      .bug();
  command("build", "Verify, and write the C and the object that were checked", source)
      .text("-o,--output", "DIR", "Where to write them", arguments.output)
      .environment()
      .limits()
      .search()
      .bug();
  command("serve", "Verify, and then run durably over HTTP", source).server().bug();
  command("instances", "List a store's instances, or show one", "The source, and perhaps an id")
      .named("cell", "NAME", "Only this cell's")
      .named("state", "NAME", "Only those in this state")
      .named("stuck", "WHY", "Only those that are idle, nothing_pending, failing, or any")
      .named("idle", "TIME", "How long is idle (default 1h)")
      .named("after", "CURSOR", "Go on from an earlier page")
      .page()
      .caller();
  command("history", "Show a store's calls, or one id's", "The source, and perhaps an id")
      .named("before", "NUMBER", "The calls that precede this one")
      .named("after", "NUMBER", "The calls that follow this one")
      .page();
  command("migrate", "Bring a store to this source", source).data().dry_run().bug();
  command("backup", "Copy a store, even while it is served", "The source, and the file to write")
      .data()
      .json();
}

// Leaves only the command and its flags in `words`. CLI11 would read a meaning into some of a
// handler's arguments, such as `-x`, `++` and `[1, 2]`.
std::vector<std::string> take_operands(const CLI::App& command, std::vector<std::string>& words) {
  const std::vector<std::string> all = std::exchange(words, {command.get_name()});
  std::vector<std::string> operands;
  for (auto word = all.begin() + 1; word != all.end(); ++word) {
    if (*word == "--") {
      operands.insert(operands.end(), word + 1, all.end());
      break;
    }
    const bool is_flag = word->starts_with("--") || *word == "-h";
    if (is_flag && word->find('=') == word->size() - 1) {
      // CLI11 would take the next word for an empty value.
      words.insert(words.end(), {word->substr(0, word->size() - 1), ""});
      continue;
    }
    (is_flag ? words : operands).push_back(*word);
    const CLI::Option* const flag = is_flag ? command.get_option_no_throw(*word) : nullptr;
    if (flag != nullptr && flag->get_expected_min() > 0 && word + 1 != all.end()) {
      words.push_back(*++word);
    }
  }
  return operands;
}

std::vector<std::string> flags_given(const CLI::App& command) {
  std::vector<std::string> words;
  for (const CLI::Option* option : command.get_options()) {
    if (option->empty() || !option->nonpositional() || option->check_sname("o")) continue;
    words.push_back(option->get_name());
    words.insert(words.end(), option->results().begin(), option->results().end());
  }
  return words;
}

void refuse_leftovers(const CLI::App& program) {
  const std::vector<std::string> left = program.remaining(true);
  const auto chosen = program.get_subcommands();
  std::vector<std::string> known;
  if (chosen.empty()) {
    for (const CLI::App* command : program.get_subcommands({})) {
      known.push_back(command->get_name());
    }
    throw Error(left.empty() ? "name a command: " + joined(known)
                             : unknown_name("command", left.front(), known));
  }
  for (const CLI::Option* option : chosen.front()->get_options()) {
    if (option->nonpositional()) known.push_back(option->get_name());
  }
  for (const std::string& word : left) {
    if (word != "--") throw Error(unknown_name("flag", word.substr(0, word.find('=')), known));
  }
}

int run(int argc, char** argv, Arguments& arguments) {
  CLI::App program("Lockstep checks the protocol code that ships, in every order of events.",
                   "lockstep");
  program.set_version_flag("--version", "lockstep " LOCKSTEP_VERSION);
  program.allow_extras();
  program.require_subcommand(0, 1);
  declare_commands(program, arguments);
  std::vector<std::string> words(argv + 1, argv + argc);
  if (!words.empty() && (words[0] == "run" || words[0] == "instances" || words[0] == "history")) {
    arguments.inputs = take_operands(*program.get_subcommand(words[0]), words);
  }
  try {
    program.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::Success& help) {
    return program.exit(help);
  } catch (const CLI::ArgumentMismatch& mismatch) {
    const std::string_view words = mismatch.what();
    throw Error(fmt::format("`{}` needs a value", words.substr(0, words.find(':'))));
  }
  refuse_leftovers(program);
  const std::string name = program.get_subcommands().front()->get_name();
  if (arguments.inputs.empty()) {
    throw Error(fmt::format("name an input; see `lockstep {} --help`", name));
  }
  arguments.flags = flags_given(*program.get_subcommands().front());
  if (arguments.build.sanitize) ensure_sanitizer_runtime(argv);
  const std::map<std::string, int (*)(Arguments&)> commands = {
      {"verify", run_verify},   {"simulate", run_simulate}, {"replay", run_replay},
      {"keep", run_keep},       {"test", run_test},         {"bugs", run_bugs},
      {"gate", run_gate},       {"check", run_check},       {"run", run_run},
      {"build", run_build},     {"serve", run_serve},       {"instances", run_instances},
      {"history", run_history}, {"backup", run_backup},     {"migrate", run_migrate}};
  return commands.at(name)(arguments);
}

}  // namespace
}  // namespace lockstep

int main(int argc, char** argv) try {
  // A write past a limit on file size then fails as one to a full disk does, with a message.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    lockstep::Arguments arguments;
    return lockstep::run(argc, argv, arguments);
  } catch (const std::exception& error) {
    // The flags may not have been read as far as this one.
    const bool json = std::ranges::count(std::span(argv, argc), std::string_view("--json")) != 0;
    const bool interrupted = lockstep::was_interrupted();
    return lockstep::print_outcome(interrupted
                                       ? lockstep::outcome_of(lockstep::Exhausted("interrupted"))
                                       : lockstep::outcome_of(error),
                                   json);
  }
} catch (...) {
  return static_cast<int>(lockstep::Verdict::error);
}
