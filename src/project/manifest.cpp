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
#include "project/toolchain.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

std::string place_of(const toml::source_region& region) {
  return fmt::format("{}:{}", *region.path, region.begin.line);
}

// An Error that has its place already.
class PlacedError : public Error {
 public:
  PlacedError(const toml::source_region& place, std::string_view message)
      : Error(fmt::format("{}: {}", place_of(place), message)) {}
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

std::vector<std::string> texts_of(std::string_view name, const toml::node& list) {
  std::vector<std::string> texts;
  for_each_text(name, list, [&](const std::string& text) { texts.push_back(text); });
  return texts;
}

// `table` is "verify", "before" or "after", and `anchor` is the state that the last two are about.
void read_demand(const std::string& table, const std::string& anchor, const std::string& key,
                 const toml::node& list, Brief& brief) {
  using enum Demand::Kind;
  static const std::map<std::string, std::map<std::string, Demand::Kind>> tables = {
      {"verify", {{"eventually", eventually}, {"never", never}, {"always", always}}},
      {"before", {{"requires", before}, {"requires_all", before}}},
      {"after", {{"eventually", after_eventually}, {"never", after_never}}}};
  const auto& kinds = tables.at(table);
  if (!kinds.contains(key)) {
    std::vector<std::string> known;
    if (table == "verify") known = {"after", "before", "cells", "deadlock_free", "values"};
    for (const auto& [name, kind] : kinds) known.push_back(name);
    unknown_key(key, known);
  }
  const auto add = [&](const std::vector<std::string>& states) {
    if (!states.empty()) {
      brief.demands.push_back({kinds.at(key), anchor, states, place_of(list.source())});
    }
  };
  if (key != "requires_all") {
    add(texts_of(key, list));
    return;
  }
  for (const std::string& state : texts_of(key, list)) add({state});
}

// A dotted key is a nest of tables, unless it is quoted.
void read_values(const std::string& name, const toml::node& node, Brief& brief) {
  if (name.empty() || node.is_table()) {
    for_each_entry("values", node, [&](const std::string& key, const toml::node& value) {
      read_values(name.empty() ? key : name + "." + key, value, brief);
    });
    return;
  }
  if (!node.is_array()) wrong_type(name, "a list of values, such as [1, 500]", node);
  for (const toml::node& item : *node.as_array()) {
    std::ostringstream json;
    json << toml::json_formatter(item);
    brief.values[name].push_back(item.value_exact<std::string>().value_or(json.str()));
  }
}

void read_brief(const toml::node& table, Brief& brief) {
  if (!brief.place.empty()) {
    throw Error(fmt::format("`verify` is also at {}; keep it in one manifest", brief.place));
  }
  brief.place = place_of(table.source());
  for_each_entry("verify", table, [&](const std::string& key, const toml::node& value) {
    if (key == "cells") {
      brief.cells = texts_of(key, value);
    } else if (key == "deadlock_free") {
      if (!value.is_boolean()) wrong_type(key, "true or false", value);
      brief.deadlock_free = value.as_boolean()->get();
    } else if (key == "values") {
      read_values("", value, brief);
    } else if (key == "before" || key == "after") {
      for_each_entry(key, value, [&](const std::string& state, const toml::node& demands) {
        for_each_entry(key + "." + state, demands,
                       [&](const std::string& demand, const toml::node& list) {
                         read_demand(key, state, demand, list, brief);
                       });
      });
    } else {
      read_demand("verify", "", key, value, brief);
    }
  });
}

void read_entry(const std::string& key, const toml::node& value, Project& project) {
  if (key == "sources") {
    for_each_text(key, value, [&](const std::string& name) { add_source(project, name); });
    if (project.files.empty()) throw Error("`sources` is empty; name at least one file");
  } else if (key == "libraries") {
    for_each_text(key, value, [&](const std::string& name) {
      add_file(project, Compiler(FileKind::c).library_file(name));
    });
  } else if (key == "prefix") {
    project.options.prefix = texts_of(key, value);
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
  } else if (key == "verify") {
    read_brief(value, project.brief);
  } else {
    unknown_key(key, {"sources", "libraries", "flags", "properties", "prefix", "environment",
                      "settings", "bugs", "verify"});
  }
}

toml::table parse(const fs::path& file, Project& project) {
  try {
    return toml::parse(project.manifest_texts.emplace_back(read_file(file)), file.string());
  } catch (const toml::parse_error& error) {
    throw PlacedError(error.source(), error.description());
  }
}

}  // namespace

bool read_manifest(const fs::path& file, Project& project, const fs::path& source) {
  const toml::table manifest = parse(file, project);
  if (const toml::array* listed = manifest["sources"].as_array(); listed && !source.empty()) {
    const auto is_source = [&](const toml::node& name) {
      std::error_code ignored;
      return fs::equivalent(project.folder / name.value_or(""), source, ignored);
    };
    if (std::ranges::none_of(*listed, is_source)) return false;
  }
  for_each_entry("manifest", manifest, [&](const std::string& key, const toml::node& value) {
    read_entry(key, value, project);
  });
  return true;
}

void read_soma_manifest(const fs::path& file, Project& project) {
  for_each_entry("manifest", parse(file, project),
                 [&](const std::string& key, const toml::node& value) {
                   if (key == "verify") read_brief(value, project.brief);
                   const toml::node* const entry = value.at_path("entry").node();
                   if (key != "package" || entry == nullptr || !project.files.empty()) return;
                   at(entry->source(),
                      [&] { add_source(project, text_of("entry", "a file's name", *entry)); });
                 });
}

}  // namespace lockstep
