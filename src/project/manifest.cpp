#include "project/manifest.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <functional>
#include <sstream>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "project/inputs.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

// An Error that has its place already.
class PlacedError : public Error {
 public:
  PlacedError(const toml::source_region& place, std::string_view message)
      : Error(fmt::format("{}:{}: {}", *place.path, place.begin.line, message)) {}
};

void at(const toml::source_region& place, const std::function<void()>& read) {
  try {
    read();
  } catch (const PlacedError&) {
    throw;
  } catch (const Error& error) {
    throw PlacedError(place, error.what());
  }
}

std::string as_written(const toml::node& node) {
  if (node.is_table()) return "a table";
  std::ostringstream text;
  text << toml::toml_formatter(node, toml::format_flags::allow_unicode_strings);
  return text.str();
}

[[noreturn]] void wrong_type(std::string_view name, std::string_view wanted,
                             const toml::node& node) {
  throw Error(fmt::format("`{}` must be {}, not {}", name, wanted, as_written(node)));
}

// In the order of the file.
void for_each_entry(std::string_view name, const toml::node& node,
                    const std::function<void(const std::string&, const toml::node&)>& read) {
  if (!node.is_table()) wrong_type(name, "a table", node);
  std::map<toml::source_position, const toml::key*> keys;
  for (const auto& [key, value] : *node.as_table()) keys[key.source().begin] = &key;
  for (const auto& entry : keys) {
    const toml::key& key = *entry.second;
    at(key.source(), [&] { read(std::string(key.str()), node.as_table()->at(key)); });
  }
}

const std::string& text_of(std::string_view name, std::string_view wanted, const toml::node& node) {
  if (!node.is_string()) wrong_type(name, wanted, node);
  const std::string& text = node.as_string()->get();
  if (text.empty() || text.find('\0') != std::string::npos) wrong_type(name, wanted, node);
  return text;
}

void for_each_text(std::string_view name, const toml::node& node,
                   const std::function<void(const std::string&)>& read) {
  constexpr std::string_view wanted = R"(a list of strings, such as ["a", "b"])";
  if (!node.is_array()) wrong_type(name, wanted, node);
  for (const toml::node& item : *node.as_array()) {
    at(item.source(), [&] { read(text_of(name, wanted, item)); });
  }
}

void read_environment(const toml::node& table, Options& options) {
  for_each_entry("environment", table, [&](const std::string& key, const toml::node& value) {
    // Only a name loses its quotes, so that `Options::set` refuses "3" as it does 3.0 and true.
    const std::string text = value.value_exact<std::string>().value_or("");
    const bool is_name = text.find_first_not_of("-0123456789") != std::string::npos;
    options.set(key, is_name ? text : as_written(value));
  });
}

void read_settings(const toml::node& table, Options& options) {
  for_each_entry("settings", table, [&](const std::string& key, const toml::node& value) {
    if (!value.is_integer()) wrong_type(key, "a whole number", value);
    options.settings[key] = value.as_integer()->get();
  });
}

[[noreturn]] void unknown_key(const std::string& key, const std::vector<std::string>& known) {
  if (std::ranges::count(Options::keys(), key) != 0) {
    throw Error(fmt::format("`{}` belongs in the table `environment`", key));
  }
  throw Error(unknown_name("key", key, known));
}

PlantedBug read_bug(const std::string& name, const toml::node& table) {
  check_bug_name(name);
  PlantedBug bug{.name = name};
  for_each_entry("bugs." + name, table, [&](const std::string& key, const toml::node& value) {
    if (key == "caught_by") {
      bug.caught_by = text_of(key, "the name of a property", value);
    } else if (key == "environment") {
      read_environment(value, bug.options);
    } else if (key == "settings") {
      read_settings(value, bug.options);
    } else {
      unknown_key(key, {"caught_by", "environment", "settings"});
    }
  });
  if (bug.caught_by.empty()) {
    throw Error(fmt::format("the bug `{}` needs `caught_by`, the property that must fail", name));
  }
  return bug;
}

void add_source(Project& project, const std::string& name) {
  const fs::path file = project.folder / name;
  std::error_code ignored;
  if (!fs::exists(file, ignored)) {
    std::vector<std::string> neighbours;
    for (const auto& entry : fs::directory_iterator(file.parent_path(), ignored)) {
      if (entry.path().extension() != file.extension() && entry.path().stem() != file.stem()) {
        continue;
      }
      neighbours.push_back(fs::path(name).replace_filename(entry.path().filename()));
    }
    std::ranges::sort(neighbours);
    // With no neighbour to suggest, or a dangling link, the system's own reason says more.
    if (!neighbours.empty() && std::ranges::count(neighbours, name) == 0) {
      throw Error(unknown_name("file", name, neighbours));
    }
  }
  add_file(project, file);
}

void read_properties(const toml::node& list, std::vector<std::string>& properties) {
  for_each_text("properties", list, [&](const std::string& name) {
    if (std::ranges::count(properties, name) != 0) {
      throw Error(fmt::format("the property `{}` is named twice", name));
    }
    properties.push_back(name);
  });
  if (properties.empty()) throw Error("`properties` is empty; leave it out to check them all");
}

void read_entry(const std::string& key, const toml::node& value, Project& project) {
  if (key == "sources") {
    for_each_text(key, value, [&](const std::string& name) { add_source(project, name); });
    if (project.files.empty()) throw Error("`sources` is empty; name at least one file");
  } else if (key == "flags") {
    for_each_text(key, value, [&](const std::string& flag) {
      check_flag(flag);
      project.flags.push_back(flag);
    });
  } else if (key == "properties") {
    read_properties(value, project.options.properties);
  } else if (key == "environment") {
    read_environment(value, project.options);
  } else if (key == "settings") {
    read_settings(value, project.options);
  } else if (key == "bugs") {
    for_each_entry(key, value, [&](const std::string& name, const toml::node& bug) {
      project.bugs.push_back(read_bug(name, bug));
    });
  } else {
    unknown_key(key, {"sources", "flags", "properties", "environment", "settings", "bugs"});
  }
}

toml::table parse(const fs::path& file) {
  try {
    return toml::parse(read_file(file), file.string());
  } catch (const toml::parse_error& error) {
    throw PlacedError(error.source(), error.description());
  }
}

}  // namespace

void read_manifest(const fs::path& file, Project& project) {
  for_each_entry("manifest", parse(file), [&](const std::string& key, const toml::node& value) {
    read_entry(key, value, project);
  });
  if (project.files.empty()) {
    throw Error(fmt::format(R"({}:1: `sources` is missing; start with `sources = ["model.c"]`)",
                            file.string()));
  }
}

}  // namespace lockstep
