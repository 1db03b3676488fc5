#include "search/request.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/resources.h"
#include "base/text.h"
#include "store/visited.h"

namespace lockstep {
namespace {

constexpr std::string_view setting_prefix = "settings.";

double parse_seconds(std::string_view text) {
  double seconds = 0;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), seconds);
  if (problem != std::errc() || end != text.end() || !(seconds > 0)) {
    throw Error(fmt::format("time must be a number of seconds above 0, not `{}`", text));
  }
  return seconds;
}

}  // namespace

void Request::set(std::string_view key, std::string_view value) {
  const bool is_setting = key.starts_with(setting_prefix);
  const std::string_view name = is_setting ? key.substr(setting_prefix.size()) : key;
  if (key != "property" && key != "prefix" && !keys_set.emplace(key).second) {
    throw Error(fmt::format("`{}` is given twice", name));
  }
  if (is_setting) {
    options.settings[std::string(name)] =
        parse_integer(fmt::format("setting `{}`", name), value, INT64_MIN, INT64_MAX);
  } else if (key == "property") {
    options.properties.emplace_back(value);
  } else if (key == "prefix") {
    options.prefix.emplace_back(value);
  } else if (key == "workers") {
    workers = parse_integer(key, value, 1, Visited::max_workers);
  } else if (key == "memory") {
    memory_bytes = parse_size(value);
  } else if (key == "time") {
    seconds = parse_seconds(value);
  } else if (key == "max_states") {
    max_states = parse_integer(key, value, 1, INT64_MAX);
  } else if (std::ranges::count(Options::keys(), key) != 0) {
    options.set(key, value);
  } else {
    std::vector<std::string> known = Options::keys();
    known.insert(known.end(), {"property", "prefix", "settings.NAME", "workers", "memory", "time",
                               "max_states"});
    throw Error(unknown_name("option", key, known));
  }
}

}  // namespace lockstep
