#include "serve/serve.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <csignal>

#include "program/codec.h"
#include "serve/inspector.h"
#include "serve/openapi.h"
#include "serve/outbox.h"
#include "serve/steps.h"

namespace lockstep::serve {
namespace {

namespace fs = std::filesystem;
using Client = std::shared_ptr<net::Client>;
using Caller = ir::Function::Caller;

constexpr size_t most_key_bytes = 255;
constexpr size_t most_readers = 2;

void require_method(const net::Request& request, const char* method) {
  if (request.method == method || (request.method == "HEAD" && method == std::string_view("GET"))) {
    return;
  }
  throw Problem(405, "wrong_method", fmt::format("this needs {}", method),
                fmt::format("Allow: {}\r\n", method));
}

Datum arguments_of(const ir::Types& types, const ir::Function& handler,
                   std::span<const std::string> words, std::string_view body) {
  const std::vector<ir::Field>& parameters = types[handler.parameters].fields;
  if (words.empty()) return parse_json(types, handler.parameters, body.empty() ? "{}" : body);
  if (!body.empty() && body != "{}") {
    throw Error("give the arguments in the path or the body, not both");
  }
  if (words.size() != parameters.size()) {
    std::vector<std::string> names(parameters.size());
    std::ranges::transform(parameters, names.begin(), &ir::Field::name);
    throw Error(fmt::format("`{}({})` takes {}, not {}", handler.name, joined(names),
                            counted(names.size(), "argument"), words.size()));
  }
  Datum arguments;
  for (const ir::Field& field : parameters) {
    arguments.items.push_back(
        parse_word(types, field.type, words[arguments.items.size()], "`" + field.name + "`"));
  }
  return arguments;
}

class Host final : public net::Service {
 public:
  Host(const ir::Program& program, Entries entries, const Settings& settings, net::Server& server)
      : office(program, entries, settings, server),
        program_(program),
        entries_(entries),
        settings_(settings),
        outbox_(office),
        readers_(server, most_readers) {
    for (const ir::FunctionId id : program.functions.ids()) {
      if (program.functions[id].caller != Caller::client) continue;
      handlers_[program.functions[id].name].push_back(id);
      handlers_[full_name(program, id)].push_back(id);
    }
    std::error_code ignored;
    fs::remove_all(backups_, ignored);
  }

  void on_request(net::Request request, Client client) override {
    try {
      settings_.access.refuse_web_pages(request);
      const Route route(request.target);
      if (route.parts[0] != "_") {
        call(request, route, client);
      } else if (route.parts.size() > 1 && route.parts[1] == "commands") {
        const Identity& worker = settings_.access.caller(request, Right::work);
        require_method(request, "POST");
        outbox_.on_request(std::span(route.parts).subspan(2), request.body, worker, client);
      } else {
        operate(request, route, client);
      }
    } catch (const Problem& problem) {
      client->answer(problem.response());
    } catch (const std::exception& error) {
      client->answer(error_response(500, "internal", error.what()));
    }
  }

  std::chrono::milliseconds on_quiet() override {
    office.batcher.add_waiting();
    outbox_.sweep();
    office.batcher.on_quiet();
    return std::chrono::milliseconds(office.batcher.has_later() ? 0 : office.wake_ms - now_ms());
  }

  void on_stop() override {
    do {
      office.batcher.add_waiting();
      office.batcher.on_quiet();
      office.questions.drop_all();
    } while (office.batcher.has_later());
    outbox_.on_stop();
  }

  net::Response refusal(int status, std::string_view kind, std::string_view cause) override {
    return error_response(status, kind, cause);
  }

  Office office;

 private:
  ir::FunctionId handler_named(const std::string& name) const {
    const auto found = handlers_.find(name);
    if (found != handlers_.end() && found->second.size() == 1) return found->second[0];
    std::vector<std::string> known;
    if (found != handlers_.end()) {
      for (const ir::FunctionId id : found->second) known.push_back(full_name(program_, id));
      throw Problem(404, "ambiguous", fmt::format("`{}` may be {}", name, joined(known, " or ")));
    }
    for (const auto& [event, id] : office.events) {
      if (name != event && name != program_.functions[id].name) continue;
      throw Problem(404, "host_only",
                    fmt::format("only the host calls `{}`, for an outcome or a deadline", name));
    }
    for (const auto& [each, ids] : handlers_) {
      if ((each.find('.') == std::string::npos) == (name.find('.') == std::string::npos)) {
        known.push_back(each);
      }
    }
    throw Problem(404, "not_found", unknown_name("handler", printable(name.substr(0, 60)), known));
  }

  void call(const net::Request& request, const Route& route, const Client& client) {
    const Identity& caller = settings_.access.caller(request, Right::call);
    const ir::FunctionId id = handler_named(route.parts[0]);
    const ir::Function& handler = program_.functions[id];
    require_method(request, "POST");
    if (request.target.find('?') != std::string::npos) {
      throw Problem("a call takes no query; write `%3F` for a `?` in an argument");
    }
    const auto key = header_of(request, "idempotency-key");
    if (key && (key->empty() || key->size() > most_key_bytes)) {
      throw Problem(fmt::format("`Idempotency-Key` must have 1 to {} bytes", most_key_bytes));
    }
    const Datum arguments = read_input([&] {
      return arguments_of(program_.types, handler, std::span(route.parts).subspan(1), request.body);
    });
    Submission call{id, encode(program_.types, handler.parameters, arguments), Answers(program_)};
    call.answers.caller = caller;
    submit_call(office, std::move(call), key.value_or(""), client);
  }

  void operate(const net::Request& request, const Route& route, const Client& client) {
    const size_t depth = route.parts.size();
    const std::string_view name = depth == 2 ? std::string_view(route.parts[1]) : "";
    if (name == "health") {
      require_method(request, "GET");
      const net::Response* const trouble = office.batcher.trouble();
      // The cause names the store's path, and this needs no token.
      client->answer(trouble != nullptr ? error_response(503, "store_failed", "commits are failing")
                                        : json_response(R"({"status": "ok"})"));
      return;
    }
    const bool is_description = name == "openapi.json";
    const Identity& caller =
        settings_.access.caller(request, is_description ? Right::any : Right::operate);
    std::function<net::Response()> read;
    if (is_description) {
      read = [this] {
        return json_response(openapi_json(program_, settings_.access.has_tokens()));
      };
    } else if (name == "backup") {
      read = [this] { return backup(); };
    } else if (name == "metrics") {
      read = metrics();
    } else if (name == "instances" || name == "history" ||
               (depth == 3 && route.parts[1] == "instances")) {
      read = [this, route, &caller] { return json_response(inspect(route, caller)); };
    } else {
      throw Problem(404, "not_found", "there is no such route; see /_/openapi.json");
    }
    require_method(request, "GET");
    read_elsewhere(client, std::move(read));
  }

  void read_elsewhere(const Client& client, std::function<net::Response()> read) {
    readers_.add([client, read = std::move(read)](const std::stop_token&) {
      net::Response response;
      try {
        response = read();
      } catch (const Problem& problem) {
        response = problem.response();
      } catch (const std::exception& error) {
        response = error_response(503, "store_failed", error.what());
      }
      return [client, response = std::move(response)] { client->answer(response); };
    });
  }

  std::function<net::Response()> metrics() {
    office.metrics.store = office.journal->counts();
    office.metrics.questions = office.questions.size();
    return [this, copy = office.metrics] {
      return net::Response{200, "Content-Type: text/plain; version=0.0.4\r\n",
                           copy.text(program_, *Snapshot(settings_.store).journal)};
    };
  }

  // These two run on a reader's thread.

  std::string inspect(const Route& route, const Identity& caller) const {
    const Snapshot snapshot(settings_.store);
    if (route.parts[1] == "history") return history_json(*snapshot.journal, route.query);
    if (route.parts.size() == 2) return instances_json(program_, *snapshot.journal, route.query);
    if (!route.query.empty()) throw Problem("one instance takes no query");
    return instance_json(program_, entries_, *snapshot.journal, route.parts[2], caller);
  }

  // The file has no name by the time that it is sent.
  net::Response backup() const {
    fs::create_directory(backups_);
    const TemporaryFolder folder(backups_);
    const fs::path copy = folder.path() / "backup.db";
    open_existing(settings_.store)->back_up(copy);
    const auto file = std::make_shared<FileDescriptor>(open(copy.c_str(), O_RDONLY | O_CLOEXEC));
    if (file->number() < 0) fail_to("read", copy, errno);
    return {200, "Content-Type: application/vnd.sqlite3\r\n", "", file};
  }

  const ir::Program& program_;
  Entries entries_;
  const Settings& settings_;
  fs::path backups_ = settings_.store.native() + "-copying";
  std::map<std::string, std::vector<ir::FunctionId>, std::less<>> handlers_;
  Outbox outbox_;
  Pool readers_;
};

}  // namespace

void run_server(const ir::Program& program, Entries entries, const Settings& settings,
                const std::function<void(const std::string&)>& on_ready) {
  // A closed stdout must not end the server. Unlike ignoring it, this is not passed on to children.
  std::signal(SIGPIPE, [](int) {});
  net::Server server(settings.address, settings.port, settings.limits);
  Host host(program, entries, settings, server);
  on_ready(server.url());
  server.run(host);
  if (host.office.fatal) throw Error(*host.office.fatal + "; stopping");
}

}  // namespace lockstep::serve
