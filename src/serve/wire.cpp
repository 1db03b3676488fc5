#include "serve/wire.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <ranges>

namespace lockstep::serve {
namespace {

using JsonKind = JsonNode::Kind;

std::string percent_decoded(std::string_view text, bool is_query) {
  std::string bytes;
  for (size_t at = 0; at < text.size(); ++at) {
    uint8_t byte = is_query && text[at] == '+' ? ' ' : text[at];
    if (byte == '%') {
      const std::string_view digits = text.substr(at + 1, 2);
      if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2) {
        throw Problem("a `%` in the address needs two hexadecimal digits; write `%25` for itself");
      }
      at += 2;
    }
    bytes += static_cast<char>(byte);
  }
  if (is_query && !is_utf8(bytes)) throw Problem("the query is not UTF-8 text");
  return bytes;
}

}  // namespace

net::Response Problem::response() const {
  net::Response response = error_response(status_, kind_, what());
  response.headers += headers_;
  return response;
}

net::Response error_response(int status, std::string_view kind, std::string_view cause) {
  // It may quote a request, or a path.
  std::string text(cause);
  if (!is_utf8(text)) std::ranges::replace_if(text, [](uint8_t byte) { return byte > 127; }, '?');
  return {status, json_type,
          json_object({{"error", json_string(text)}, {"kind", json_string(kind)}})};
}

std::string json_object(const Members& members) {
  std::string json = "{";
  for (const auto& [name, value] : members) {
    if (json.size() > 1) json += ", ";
    json.append(json_string(name)).append(": ").append(value);
  }
  return json += '}';
}

std::string json_of(const JsonNode& node, bool sorted) {
  if (node.kind == JsonKind::string) return json_string(node.text);
  if (node.kind != JsonKind::array && node.kind != JsonKind::object) return node.text;
  std::vector<std::string> items;
  items.reserve(node.items.size());
  for (const JsonNode& item : node.items) {
    items.push_back((node.kind == JsonKind::object ? json_string(item.key) + ": " : "") +
                    json_of(item, sorted));
  }
  if (node.kind == JsonKind::array) return json_list(items);
  if (sorted) std::ranges::sort(items);
  return fmt::format("{{{}}}", joined(items));
}

Form::Form(std::string_view body, const std::vector<std::string>& known) {
  if (body.empty()) return;
  try {
    root_ = read_json(body);
  } catch (const Error& error) {
    throw Problem(fmt::format("the JSON is not valid: {}", error.what()));
  }
  if (root_.kind != JsonKind::object) throw Problem("the JSON must be an object");
  for (const JsonNode& member : root_.items) {
    if (std::ranges::count(known, member.key) == 0) {
      throw Problem(unknown_name("field", printable(member.key.substr(0, 60)), known));
    }
    if (find(member.key) != &member) throw Problem(fmt::format("`{}` is given twice", member.key));
  }
}

const JsonNode* Form::find(std::string_view name) const {
  const auto found = std::ranges::find(root_.items, name, &JsonNode::key);
  return found == root_.items.end() ? nullptr : &*found;
}

std::string Form::text(std::string_view name, const char* fallback) const {
  const JsonNode* const node = find(name);
  if (node == nullptr && fallback != nullptr) return fallback;
  if (node == nullptr) throw Problem(fmt::format("`{}` is missing", name));
  if (node->kind != JsonKind::string) throw Problem(fmt::format("`{}` must be a string", name));
  return node->text;
}

int64_t Form::number(std::string_view name, int64_t fallback, int64_t least, int64_t most) const {
  const JsonNode* const node = find(name);
  if (node == nullptr) return fallback;
  const auto number = node->kind == JsonKind::number ? whole_number(node->text) : std::nullopt;
  if (number && least <= *number && *number <= most) return static_cast<int64_t>(*number);
  throw Problem(fmt::format("`{}` must be a whole number from {} to {}", name, least, most));
}

Route::Route(std::string_view target) {
  if (!target.starts_with('/')) throw Problem("the path must begin with `/`");
  const size_t mark = std::min(target.find('?'), target.size());
  for (const auto part : std::views::split(target.substr(1, mark - 1), '/')) {
    parts.push_back(percent_decoded({part.begin(), part.end()}, false));
  }
  if (parts.empty()) parts.emplace_back();
  for (const auto part : std::views::split(target.substr(std::min(mark + 1, target.size())), '&')) {
    const std::string_view pair(part.begin(), part.end());
    const size_t equals = std::min(pair.find('='), pair.size());
    const std::string name = percent_decoded(pair.substr(0, equals), true);
    const std::string value = percent_decoded(pair.substr(std::min(equals + 1, pair.size())), true);
    if (!query.emplace(name, value).second) throw Problem(fmt::format("`{}` is given twice", name));
  }
}

std::optional<std::string_view> header_of(const net::Request& request, std::string_view name) {
  std::optional<std::string_view> found;
  for (const net::Request::Header& header : request.headers) {
    if (header.name != name) continue;
    if (found) throw Problem(fmt::format("the header `{}` is given twice", name));
    found = header.value;
  }
  return found;
}

int64_t parse_time_ms(std::string_view what, std::string_view text) {
  constexpr int64_t day_ms = 86'400'000;
  constexpr std::pair<std::string_view, int64_t> units[] = {
      {"ms", 1}, {"s", 1000}, {"min", 60'000}, {"h", 3'600'000}, {"d", day_ms}};
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  for (const auto& [unit, size_ms] : units) {
    if (digits == 0 || text.substr(digits) != unit) continue;
    return parse_integer(what, text.substr(0, digits), 0, 3650 * day_ms / size_ms) * size_ms;
  }
  throw Error(fmt::format("`{}` must be a time such as 250ms, 10s, 5min, 24h or 7d, not `{}`", what,
                          printable(text)));
}

int64_t now_ms() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
}

}  // namespace lockstep::serve
