// The forms that requests and answers take.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "net/http.h"
#include "program/json.h"

namespace lockstep::serve {

inline constexpr const char* json_type = "Content-Type: application/json\r\n";
inline constexpr const char* text_type = "Content-Type: text/plain; charset=utf-8\r\n";

// A fault of the request, and not of the store.
class Problem : public Error {
 public:
  Problem(int status, const char* kind, const std::string& cause, std::string headers = {})
      : Error(cause), status_(status), kind_(kind), headers_(std::move(headers)) {}
  explicit Problem(const std::string& cause) : Problem(400, "bad_input", cause) {}

  net::Response response() const;

 private:
  int status_;
  const char* kind_;
  std::string headers_;
};

// Any Error of `read` is the request's fault.
template <class Read>
auto read_input(const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    throw Problem(error.what());
  }
}

net::Response error_response(int status, std::string_view kind, std::string_view cause);
inline net::Response json_response(std::string json) { return {200, json_type, std::move(json)}; }

// Each value is JSON already.
using Members = std::vector<std::pair<std::string_view, std::string>>;
std::string json_object(const Members& members);

// On one line. With `sorted`, the order of an object's members does not show.
std::string json_of(const JsonNode& node, bool sorted = false);

// A JSON object of the host's own. An empty body is an empty one.
class Form {
 public:
  Form(std::string_view body, const std::vector<std::string>& known);

  const JsonNode* find(std::string_view name) const;
  std::string text(std::string_view name, const char* fallback = nullptr) const;
  int64_t number(std::string_view name, int64_t fallback, int64_t least, int64_t most) const;

 private:
  JsonNode root_;
};

using Query = std::map<std::string, std::string, std::less<>>;

// A request's path and query, decoded. The query is UTF-8, and the parts may not be.
struct Route {
  explicit Route(std::string_view target);

  std::vector<std::string> parts;  // At least one.
  Query query;
};

// Throws a Problem if it is given twice.
std::optional<std::string_view> header_of(const net::Request& request, std::string_view name);

// "250ms", "10s", "5min", "24h" or "7d", up to ten years.
int64_t parse_time_ms(std::string_view what, std::string_view text);

int64_t now_ms();

}  // namespace lockstep::serve
