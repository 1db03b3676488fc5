#include "trace/trace_file.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"
#include "trace/json.h"

namespace lockstep {
namespace {

constexpr int max_nesting = 200;

// Kinds that JSON does not tell apart come back as one; see `same_content` in replay.cpp.
Value value_of(const Json& json) {
  if (!json.is_structured()) {
    return Value::symbol(json.is_string() ? json.get<std::string>() : json.dump());
  }
  Value value = {json.is_array() ? Value::Kind::array : Value::Kind::record};
  for (const auto& item : json.items()) {
    std::string name = json.is_array() ? "" : item.key();
    name.erase(name.find_last_not_of('\'') + 1);
    value.add(name, value_of(item.value()));
  }
  return value;
}

const Json& field(const Json& object, const char* key, bool (Json::*has_type)() const noexcept) {
  if (!object.is_object() || !object.contains(key)) {
    throw Error(fmt::format("`{}` is missing", key));
  }
  if (!(object[key].*has_type)()) throw Error(fmt::format("`{}` has the wrong type", key));
  return object[key];
}

std::string text_field(const Json& object, const char* key) {
  return field(object, key, &Json::is_string);
}

SavedTrace parse_trace(const Json& json) {
  if (!json.is_object() || !json.contains("format") || json["format"] != "lockstep-trace") {
    throw Error("it is not a trace that `--trace-out` wrote");
  }
  if (const Json& version = field(json, "version", &Json::is_number);
      version != trace_format_version) {
    throw Error(fmt::format("it has format version {}, and this Lockstep reads version {}",
                            version.dump(), trace_format_version));
  }
  SavedTrace trace = {text_field(json, "model"), text_field(json, "bug"),
                      text_field(json, "violated"), field(json, "sanitized", &Json::is_boolean)};
  for (const auto& item : field(json, "environment", &Json::is_object).items()) {
    trace.options.set(item.key(), value_of(item.value()).text);
  }
  const Json& settings = field(json, "settings", &Json::is_object);
  for (const auto& item : settings.items()) {
    trace.options.settings[item.key()] =
        field(settings, item.key().c_str(), &Json::is_number_integer);
  }
  for (const Json& name : field(json, "properties", &Json::is_array)) {
    trace.options.properties.push_back(value_of(name).text);
  }
  for (const Json& step : field(json, "steps", &Json::is_array)) {
    trace.steps.push_back(
        {value_of(field(step, "action", &Json::is_object)), text_field(step, "text")});
  }
  const size_t length = field(json, "length", &Json::is_number_unsigned);
  if (length == 0 || length != trace.steps.size()) {
    throw Error(fmt::format("it has {} steps, but its `length` is {}", trace.steps.size(), length));
  }
  if (!field(json, "loop_start", &Json::is_primitive).is_null()) {
    trace.loop_start = field(json, "loop_start", &Json::is_number_unsigned).get<size_t>();
    if (*trace.loop_start >= length) throw Error("`loop_start` is past the last step");
  }
  return trace;
}

}  // namespace

Json json_of(const Value& value, bool itf) {
  switch (value.kind) {
    case Value::Kind::integer: {
      if (itf) return {{"#bigint", value.text}};
      const Json number = Json::parse(value.text);
      return number.is_number_integer() ? number : Json(value.text);
    }
    case Value::Kind::boolean: return value.text == "true";
    case Value::Kind::symbol:
    case Value::Kind::string: return value.text;
    case Value::Kind::record: {
      Json object = Json::object();
      for (const Value& item : value.items) {
        // Base classes and unnamed members can repeat a name.
        std::string name = item.name;
        while (object.contains(name)) name += '\'';
        object[name] = json_of(item, itf);
      }
      return object;
    }
    default: {
      Json array = Json::array();
      for (const Value& item : value.items) array.push_back(json_of(item, itf));
      return array;
    }
  }
}

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json steps_json(const Trace& trace) {
  Json steps = Json::array();
  for (const TraceStep& step : trace.steps) {
    steps.push_back({{"text", step.words},
                     {"action", json_of(step.action)},
                     {"effects", step.effects},
                     {"world", json_of(step.world)}});
  }
  return steps;
}

void add_setup(const Outcome& outcome, Json& object) {
  object["model"] = outcome.model;
  object["bug"] = outcome.bug;
  object["sanitized"] = outcome.sanitized;
  object["object_sha256"] = outcome.object_sha256;
  const Options& options = outcome.options;
  Json environment = Json::object();
  const auto add = [&](const char* key, const auto& value) {
    if (!value) return;
    if constexpr (std::is_enum_v<std::decay_t<decltype(*value)>>) {
      environment[key] = name_of(*value);
    } else {
      environment[key] = *value;
    }
  };
  add("nodes", options.nodes);
  add("network", options.network);
  add("drops", options.drops);
  add("dups", options.dups);
  add("crashes", options.crashes);
  add("crash_keeps", options.crash_keeps);
  add("retries", options.retries);
  add("fairness", options.fairness);
  object["environment"] = environment;
  object["settings"] = options.settings;
}

// One line for each of a step's keys keeps the file easy to read and to compare.
std::string trace_file_text(const Outcome& outcome) {
  Json head = {{"format", "lockstep-trace"}, {"version", trace_format_version}};
  add_setup(outcome, head);
  head["properties"] = outcome.options.properties;
  head["violated"] = outcome.violated;
  head["reason"] = outcome.reason;
  head["length"] = outcome.trace.steps.size();
  head["loop_start"] = outcome.trace.loop_start ? Json(*outcome.trace.loop_start) : Json();
  const auto members = [](const Json& object, std::string_view indent) {
    std::string text;
    for (const auto& item : object.items()) {
      text += fmt::format("{}{}\"{}\": {}", text.empty() ? "" : ",\n", indent, item.key(),
                          dump(item.value()));
    }
    return text;
  };
  std::string steps;
  for (const Json& step : steps_json(outcome.trace)) {
    steps +=
        fmt::format("{}    {{\n{}\n    }}", steps.empty() ? "" : ",\n", members(step, "      "));
  }
  return fmt::format("{{\n{},\n  \"steps\": [\n{}\n  ]\n}}\n", members(head, "  "), steps);
}

std::string itf_text(const Outcome& outcome) {
  const Trace& trace = outcome.trace;
  Json variables = Json::object();
  for (const TraceStep& step : trace.steps) {
    for (const Value& variable : step.world.items) variables[variable.name] = Json::object();
  }
  Json itf = {{"#meta",
               {{"format", "ITF"},
                {"source", outcome.model},
                {"description", outcome.violated + ": " + outcome.reason}}},
              {"vars", Json::array()},
              {"states", Json::array()}};
  for (const auto& variable : variables.items()) itf["vars"].push_back(variable.key());
  for (size_t index = 0; index < trace.steps.size(); ++index) {
    Json state = {{"#meta", {{"index", index}, {"action", trace.steps[index].words}}}};
    state.update(variables);
    state.update(json_of(trace.steps[index].world, true));
    itf["states"].push_back(state);
  }
  if (trace.loop_start) itf["loop"] = *trace.loop_start;
  return dump(itf, 1) + "\n";
}

SavedTrace read_trace(const std::filesystem::path& file) {
  const std::string text = read_file(file);
  try {
    return parse_trace(Json::parse(text, [](int depth, Json::parse_event_t, Json&) {
      if (depth > max_nesting) throw Error(fmt::format("it nests more than {} deep", max_nesting));
      return true;
    }));
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    throw Error(fmt::format("{} is damaged: {}", file.string(), what.substr(what.find("] ") + 2)));
  } catch (const Error& error) {
    throw Error(fmt::format("cannot replay {}: {}", file.string(), error.what()));
  }
}

}  // namespace lockstep
