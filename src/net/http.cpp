// The only file that sees Asio and Beast, which are slow to compile.
#include "net/http.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <list>
#include <optional>
#include <utility>

// Asio needs <utility>, and does not include it.
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

#include "base/error.h"

namespace lockstep::net {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Code = boost::system::error_code;
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<asio::ip::tcp, Executor>;
using Text = boost::beast::string_view;

constexpr int idle_factor = 6;
constexpr auto watch_interval = 100ms;
constexpr auto last_words = 2s;
constexpr size_t file_chunk_bytes = 256 << 10;
constexpr size_t most_unparsed_bytes = 4 * max_header_bytes;
// Past this many events, the service hears of a quiet moment even if there is none.
constexpr int most_events = 1024;
constexpr rlim_t other_descriptors = 256;

asio::ip::address address_of(const std::string& text) {
  Code problem;
  auto address = asio::ip::make_address(text, problem);
  if (problem) throw Error(fmt::format("`{}` is not an IP address, such as 127.0.0.1", text));
  return address;
}

struct Parser final : http::basic_parser<true> {
  Request request;
  int version = 0;
  bool expects_continue = false;

  void on_request_impl(http::verb, Text method, Text target, int given, Code&) override {
    request.method = std::string(method);
    request.target = std::string(target);
    request.headers.reserve(8);
    version = given;
  }

  void on_field_impl(http::field field, Text name, Text value, Code&) override {
    // Trailers are not headers.
    if (has_headers) return;
    expects_continue |= field == http::field::expect;
    request.headers.push_back({std::string(name), std::string(value)});
    for (char& letter : request.headers.back().name) letter = std::tolower(letter);
  }

  size_t on_body_impl(Text body, Code&) override {
    request.body.append(body.data(), body.size());
    return body.size();
  }

  size_t on_chunk_body_impl(uint64_t, Text body, Code& code) override {
    return on_body_impl(body, code);
  }

  void on_header_impl(Code&) override { has_headers = true; }
  void on_response_impl(int, Text, int, Code&) override {}
  void on_body_init_impl(const boost::optional<uint64_t>&, Code&) override {}
  void on_chunk_header_impl(uint64_t, Text, Code&) override {}
  void on_finish_impl(Code&) override {}

  bool has_headers = false;
};

class Connection;

}  // namespace

struct Server::Loop {
  void accept();
  void admit(Socket socket);
  void watch();

  Limits limits;
  asio::io_context io{1};
  asio::basic_socket_acceptor<asio::ip::tcp, Executor> acceptor{io};
  asio::basic_signal_set<Executor> signals{io, SIGINT, SIGTERM};
  std::list<std::shared_ptr<Connection>> connections;
  Service* service = nullptr;
  bool is_accepting = false;
  bool is_stopping = false;
};

namespace {

// It is nearly always reading, so that it learns when the client goes.
class Connection final : public Client, public std::enable_shared_from_this<Connection> {
 public:
  enum class Phase : uint8_t { idle, receiving, awaiting, sending, lingering, closed };

  Connection(Server::Loop& loop, Socket socket) : loop_(loop), socket_(std::move(socket)) {
    Code ignored;
    socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
    socket_.non_blocking(true, ignored);
    local_address_ = socket_.local_endpoint(ignored).address().to_string();
    if (local_address_.starts_with("::ffff:")) local_address_.erase(0, 7);
  }

  void read() {
    if (is_reading_ || is_gone() || input_.size() > most_unparsed_bytes) return;
    is_reading_ = true;
    socket_.async_read_some(asio::buffer(block_), [self = shared_from_this()](Code code, size_t n) {
      self->is_reading_ = false;
      self->has_ended_ = code.failed();
      if (self->phase != Phase::lingering) self->input_.append(self->block_, n);
      self->advance();
    });
  }

  void answer(Response response) override {
    if (phase != Phase::awaiting) return;
    struct stat status{};
    if (response.file) fstat(response.file->number(), &status);
    const Text reason = http::obsolete_reason(http::int_to_status(response.status));
    output_ += fmt::format(
        "HTTP/1.1 {} {}\r\nContent-Length: {}\r\nX-Content-Type-Options: nosniff\r\n{}{}\r\n",
        response.status, std::string_view(reason.data(), reason.size()),
        response.file ? status.st_size : response.body.size(), response.headers,
        !keeps_alive_ || loop_.is_stopping ? "Connection: close\r\n"
        : is_old_                          ? "Connection: keep-alive\r\n"
                                           : "");
    if (!is_head_) {
      output_ += response.body;
      file_ = std::move(response.file);
    }
    enter(Phase::sending);
    write();
  }

  void refuse(int status, std::string_view kind, std::string_view cause) {
    keeps_alive_ = false;
    phase = Phase::awaiting;
    answer(loop_.service->refusal(status, kind, cause));
  }

  void check_time(Clock::time_point now) {
    const auto patience = loop_.limits.patience * (phase == Phase::idle ? idle_factor : 1);
    if (phase == Phase::awaiting || now - since < patience) return;
    if (phase != Phase::receiving) {
      close();
    } else {
      refuse(408, "too_slow", fmt::format("a request must arrive within {} ms", patience.count()));
    }
  }

  void close() {
    if (std::exchange(phase, Phase::closed) == Phase::closed) return;
    Code ignored;
    socket_.close(ignored);
    loop_.connections.erase(place);
  }

  bool is_gone() const override { return has_ended_ || phase == Phase::closed; }

  Phase phase = Phase::idle;
  Clock::time_point since = Clock::now();
  std::list<std::shared_ptr<Connection>>::iterator place;

 private:
  void enter(Phase next) {
    phase = next;
    since = Clock::now();
  }

  void advance() {
    if (phase == Phase::idle && !input_.empty()) {
      enter(Phase::receiving);
      parser_.emplace();
      parser_->header_limit(max_header_bytes);
      parser_->body_limit(loop_.limits.body_bytes);
    }
    if (phase == Phase::receiving) parse();
    if (has_ended_ && phase != Phase::awaiting && phase != Phase::sending) close();
    read();
  }

  void parse() {
    Code code;
    size_t used = 0;
    while (!code && !parser_->is_done() && used < input_.size()) {
      used += parser_->put(asio::buffer(input_) + used, code);
    }
    input_.erase(0, used);
    is_head_ = parser_->request.method == "HEAD";
    if (code == http::error::body_limit) {
      refuse(413, "too_large", fmt::format("a body may have {} bytes", loop_.limits.body_bytes));
    } else if (code == http::error::header_limit || (code && input_.size() > most_unparsed_bytes)) {
      refuse(431, "too_large", fmt::format("the headers may have {} bytes", max_header_bytes));
    } else if (code && code != http::error::need_more) {
      refuse(400, "bad_request", "this is not HTTP/1.1: " + code.message());
    } else if (parser_->is_done()) {
      pass_on();
    } else if (parser_->has_headers && std::exchange(parser_->expects_continue, false)) {
      output_ = "HTTP/1.1 100 Continue\r\n\r\n";
      write();
    }
  }

  void pass_on() {
    if (loop_.is_stopping) {
      refuse(503, "stopping", "the server is stopping");
      return;
    }
    phase = Phase::awaiting;
    keeps_alive_ = parser_->keep_alive();
    is_old_ = parser_->version < 11;
    parser_->request.local_address = local_address_;
    loop_.service->on_request(std::move(parser_->request), shared_from_this());
  }

  void write() {
    const auto self = shared_from_this();
    Code code;
    sent_ += socket_.write_some(asio::buffer(output_) + sent_, code);
    if (code && code != asio::error::would_block) {
      close();
      return;
    }
    if (sent_ == output_.size()) refill();
    if (!output_.empty()) {
      socket_.async_wait(Socket::wait_write, [self](Code failure) {
        self->since = Clock::now();
        if (!failure) self->write();
      });
    } else if (phase == Phase::sending) {
      finish();
    }
  }

  void refill() {
    sent_ = 0;
    output_.clear();
    if (!file_ && output_.capacity() > max_header_bytes) output_.shrink_to_fit();
    if (!file_) return;
    output_.resize(file_chunk_bytes);
    const ssize_t count = ::read(file_->number(), output_.data(), output_.size());
    output_.resize(std::max<ssize_t>(count, 0));
    if (count <= 0) file_.reset();
    if (count < 0) keeps_alive_ = false;
  }

  void finish() {
    if (keeps_alive_ && !loop_.is_stopping) {
      enter(Phase::idle);
    } else {
      // Closing with input unread would reset the connection, and the answer could be lost.
      Code ignored;
      socket_.shutdown(Socket::shutdown_send, ignored);
      input_.clear();
      enter(Phase::lingering);
    }
    // Never from inside `answer`, whose caller does not expect the next request.
    if (!input_.empty() || !is_reading_) {
      asio::post(loop_.io, [self = shared_from_this()] { self->advance(); });
    }
  }

  Server::Loop& loop_;
  Socket socket_;
  std::string local_address_;
  std::optional<Parser> parser_;
  std::string input_;
  std::string output_;
  size_t sent_ = 0;
  std::shared_ptr<FileDescriptor> file_;
  bool is_reading_ = false;
  bool has_ended_ = false;
  bool keeps_alive_ = false;
  bool is_old_ = false;
  bool is_head_ = false;
  char block_[8192];
};

using Phase = Connection::Phase;

void make_room_for(rlim_t connections) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t wanted = connections + other_descriptors;
  if (limit.rlim_cur >= wanted) return;
  limit.rlim_cur = wanted;
  if (setrlimit(RLIMIT_NOFILE, &limit) == 0) return;
  throw Error(
      fmt::format("{} connections need {} open files, and the limit is {}; lower "
                  "--max-connections, or raise `ulimit -n`",
                  connections, wanted, limit.rlim_max));
}

}  // namespace

void Server::Loop::accept() {
  if (std::exchange(is_accepting, true)) return;
  acceptor.async_accept([this](Code code, Socket socket) {
    is_accepting = false;
    // After a failure, `watch` tries again.
    if (code) return;
    admit(std::move(socket));
    accept();
  });
}

void Server::Loop::admit(Socket socket) {
  while (connections.size() >= limits.connections) {
    const auto worth = [](const std::shared_ptr<Connection>& each) {
      return std::pair(each->phase == Phase::awaiting && !each->is_gone(), each->since);
    };
    const auto least = *std::ranges::min_element(connections, {}, worth);
    if (worth(least).first) break;
    least->close();
  }
  const auto connection = std::make_shared<Connection>(*this, std::move(socket));
  connection->place = connections.insert(connections.end(), connection);
  if (connections.size() > limits.connections) {
    connection->refuse(503, "busy", fmt::format("all {} connections are busy", limits.connections));
  }
  connection->read();
}

void Server::Loop::watch() {
  const auto now = Clock::now();
  for (auto next = connections.begin(); next != connections.end();) {
    const std::shared_ptr<Connection> connection = *next++;
    connection->check_time(now);
  }
  accept();
}

bool is_loopback(const std::string& address) { return address_of(address).is_loopback(); }

Server::Server(const std::string& address, uint16_t port, Limits limits) : loop_(new Loop{limits}) {
  const asio::ip::tcp::endpoint endpoint(address_of(address), port);
  make_room_for(limits.connections);
  try {
    loop_->acceptor.open(endpoint.protocol());
    loop_->acceptor.set_option(Socket::reuse_address(true));
    loop_->acceptor.bind(endpoint);
    loop_->acceptor.listen();
  } catch (const boost::system::system_error& error) {
    throw Error(
        fmt::format("cannot listen on port {} of {}: {}", port, address, error.code().message()));
  }
  loop_->signals.async_wait([this](Code, int) { stop(); });
}

Server::~Server() = default;

std::string Server::url() const {
  const auto endpoint = loop_->acceptor.local_endpoint();
  const std::string address = endpoint.address().to_string();
  return fmt::format("http://{}:{}", endpoint.address().is_v6() ? "[" + address + "]" : address,
                     endpoint.port());
}

void Server::run(Service& service) {
  Loop& loop = *loop_;
  loop.service = &service;
  for (Clock::time_point watched; !loop.is_stopping;) {
    if (Clock::now() - watched >= watch_interval) {
      loop.watch();
      watched = Clock::now();
    }
    const auto pause = std::min(service.on_quiet(), watch_interval);
    if (pause > 0ms && !loop.is_stopping) loop.io.run_one_for(pause);
    for (int events = 0; events < most_events && loop.io.poll_one() != 0;) ++events;
  }
  loop.acceptor.close();
  service.on_stop();
  const auto is_sending = [](const auto& each) { return each->phase == Phase::sending; };
  const auto end = Clock::now() + last_words;
  while (std::ranges::any_of(loop.connections, is_sending) && Clock::now() < end) {
    loop.io.run_one_for(watch_interval);
  }
  while (!loop.connections.empty()) std::shared_ptr(loop.connections.front())->close();
}

void Server::stop() { loop_->is_stopping = true; }

void Server::post(std::function<void()> work) { asio::post(loop_->io, std::move(work)); }

}  // namespace lockstep::net
