// An HTTP/1.1 server on one thread, whose answers may come at any later time.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace lockstep::net {

inline constexpr uint32_t max_header_bytes = 16 << 10;

struct Request {
  struct Header {
    std::string name;  // In lower case.
    std::string value;
  };

  std::string method;
  std::string target;
  std::vector<Header> headers;
  std::string body;
  std::string_view local_address;  // The one that it came to. An IPv6 one has no brackets.
};

struct Response {
  int status = 200;
  std::string headers;  // Whole lines, each ending in "\r\n".
  std::string body;
  std::shared_ptr<FileDescriptor> file;  // If there is one, it is the body.
};

// A client that awaits one answer.
class Client {
 public:
  virtual ~Client() = default;
  virtual void answer(Response response) = 0;
  // It has closed its side, so it probably hears nothing.
  virtual bool is_gone() const = 0;
};

// None of these may throw.
class Service {
 public:
  virtual ~Service() = default;
  virtual void on_request(Request request, std::shared_ptr<Client> client) = 0;
  // Every request that was ready has been passed on. Returns how soon to call this again.
  virtual std::chrono::milliseconds on_quiet() = 0;
  // It must answer everyone now. No more requests come.
  virtual void on_stop() = 0;
  // The answer to what never became a request.
  virtual Response refusal(int status, std::string_view kind, std::string_view cause) = 0;
};

struct Limits {
  uint64_t body_bytes = 1 << 20;
  uint32_t connections = 1024;
  std::chrono::milliseconds patience{10'000};
};

// Throws an Error unless it is an IP address.
bool is_loopback(const std::string& address);

class Server {
 public:
  // Listens, and takes over SIGINT and SIGTERM. Throws an Error.
  Server(const std::string& address, uint16_t port, Limits limits);
  ~Server();

  std::string url() const;

  // Returns after one of those signals or `stop`, once the last answers have been sent.
  void run(Service& service);
  void stop();

  // Has the thread of `run` do it. Any thread may call this.
  void post(std::function<void()> work);

  struct Loop;

 private:
  std::unique_ptr<Loop> loop_;
};

}  // namespace lockstep::net
