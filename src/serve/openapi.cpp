#include "serve/openapi.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "program/codec.h"
#include "runtime/shape.h"
#include "serve/wire.h"

namespace lockstep::serve {
namespace {

using ir::TypeId;
using TypeKind = ir::Type::Kind;
using Named = std::map<std::string, std::string>;

constexpr const char* a_string = R"({"type": "string"})";
constexpr const char* an_integer = R"({"type": "integer"})";
constexpr const char* a_null = R"({"type": "null"})";
constexpr const char* an_object = R"({"type": "object"})";

std::string object_of(const Named& named) { return json_object({named.begin(), named.end()}); }
std::string any_of(const std::vector<std::string>& schemas) {
  return json_object({{"anyOf", json_list(schemas)}});
}

std::string reference(std::string_view name) {
  return fmt::format(R"({{"$ref": "#/components/schemas/{}"}})", name);
}

std::string record(const Members& properties, const std::vector<std::string>& required) {
  std::vector<std::string> names(required.size());
  std::ranges::transform(required, names.begin(), json_string);
  return json_object({{"type", R"("object")"},
                      {"properties", json_object(properties)},
                      {"required", json_list(names)},
                      {"additionalProperties", "false"}});
}

std::string list_of(const std::string& item, std::string_view more = "") {
  return fmt::format(R"({{"type": "array", "items": {}{}}})", item, more);
}

std::string tuple(const std::vector<std::string>& items) {
  return list_of("false", fmt::format(R"(, "prefixItems": {}, "minItems": {})", json_list(items),
                                      items.size()));
}

// Every type with parts is a component, so the text grows no faster than the source.
struct Schemas {
  const ir::Types& types;
  std::map<TypeId, std::string> names;
  Named components = {
      {"lockstep.Error", record({{"error", a_string}, {"kind", a_string}}, {"error", "kind"})}};

  std::string fields(const std::vector<ir::Field>& all) {
    std::vector<std::string> items;
    std::vector<std::string> required;
    Members properties;
    for (const ir::Field& field : all) {
      items.push_back(of(field.type));
      properties.emplace_back(field.name, items.back());
      if (types[field.type].kind != TypeKind::optional) required.push_back(field.name);
    }
    return is_positional(all) ? tuple(items) : record(properties, required);
  }

  std::string cases(const ir::Type& type) {
    std::vector<std::string> schemas;
    for (const ir::Case& each : type.cases) {
      const std::vector<ir::Field> all = fields_of(type, schemas.size());
      schemas.push_back(type.bare     ? of(each.fields[0].type)
                        : all.empty() ? json_object({{"const", json_string(each.name)}})
                                      : record({{each.name, fields(all)}}, {each.name}));
    }
    return any_of(schemas);
  }

  std::string compound(const ir::Type& type) {
    switch (type.kind) {
      case TypeKind::record: return fields(type.fields);
      case TypeKind::sum: return cases(type);
      case TypeKind::list: return list_of(of(type.element));
      case TypeKind::array:
        return list_of(of(type.element),
                       fmt::format(R"(, "minItems": {0}, "maxItems": {0})", type.length));
      default:
        if (types[type.key].kind != TypeKind::text) {
          return list_of(tuple({of(type.key), of(type.element)}));
        }
        return json_object({{"type", R"("object")"}, {"additionalProperties", of(type.element)}});
    }
  }

  std::string of(TypeId id) {
    const ir::Type& type = types[id];
    if (id == TypeId::unit) return a_null;
    if (type.kind == TypeKind::boolean) return R"({"type": "boolean"})";
    if (type.kind == TypeKind::text) return a_string;
    if (type.kind == TypeKind::optional) return any_of({of(type.element), a_null});
    if (type.kind == TypeKind::integer) {
      return fmt::format(R"({{"type": "integer", "minimum": {}, "maximum": {}}})", type.least,
                         type.most);
    }
    if (!names.contains(id)) {
      const std::string schema = compound(type);
      const auto is_plain = [](uint8_t letter) { return std::isalnum(letter) || letter == '_'; };
      const bool is_usable = !type.name.empty() && std::ranges::all_of(type.name, is_plain) &&
                             !components.contains(type.name);
      names[id] = is_usable ? type.name : fmt::format("type.{}", static_cast<uint32_t>(id));
      components[names[id]] = schema;
    }
    return reference(names[id]);
  }
};

std::string content(const Members& schemas) {
  Members media;
  for (const auto& [type, schema] : schemas) {
    media.emplace_back(type, json_object({{"schema", schema}}));
  }
  return json_object(media);
}

std::string parameter(std::string_view name, std::string_view place) {
  return json_object({{"name", json_string(name)},
                      {"in", json_string(place)},
                      {"required", place == "path" ? "true" : "false"},
                      {"schema", a_string}});
}

// One with a body is a POST.
struct Operation {
  std::string name;
  std::string summary;
  std::vector<std::string> parameters;
  std::string body;
  Members result = {{"application/json", an_object}};

  std::string json() const {
    const auto answer = [](std::string_view description, const Members& schemas) {
      return json_object(
          {{"description", json_string(description)}, {"content", content(schemas)}});
    };
    const Members error = {{"application/json", reference("lockstep.Error")}};
    Members responses = {{"200", answer("Done", result)}};
    if (!body.empty()) responses.emplace_back("409", answer("Refused", error));
    responses.emplace_back("default", answer("Bad input, or a failure", error));
    Members members = {{"operationId", json_string(name)},
                       {"summary", json_string(summary)},
                       {"parameters", json_list(parameters)},
                       {"responses", json_object(responses)}};
    if (!body.empty()) {
      members.emplace_back("requestBody",
                           json_object({{"content", content({{"application/json", body}})}}));
    }
    return json_object({{body.empty() ? "get" : "post", json_object(members)}});
  }
};

void add_handlers(const ir::Program& program, Schemas& schemas, Named& paths) {
  std::map<std::string, int> uses;
  for (const ir::Function& function : program.functions) {
    uses[function.name] += function.caller == ir::Function::Caller::client ? 1 : 0;
  }
  for (const ir::FunctionId id : program.functions.ids()) {
    const ir::Function& function = program.functions[id];
    if (function.caller != ir::Function::Caller::client) continue;
    const std::string name = full_name(program, id);
    Operation operation{name,
                        "Call " + name,
                        {parameter("Idempotency-Key", "header")},
                        schemas.fields(program.types[function.parameters].fields),
                        {}};
    if (function.result != TypeId::unit && program.types[function.result].kind != TypeKind::text) {
      operation.result.emplace_back("application/json", schemas.of(function.result));
    }
    // A call that is ignored says so in text, whatever its result.
    operation.result.emplace_back("text/plain", a_string);
    paths["/" + (uses[function.name] == 1 ? function.name : name)] = operation.json();
  }
}

void add_workers(const ir::Program& program, Schemas& schemas, Named& paths) {
  const auto pulled = [](const std::string& name, const std::string& arguments) {
    return record({{"id", a_string},
                   {"name", name},
                   {"arguments", arguments},
                   {"outcome_type", a_string},
                   {"attempt", an_integer},
                   {"lease", a_string},
                   {"created_ms", an_integer},
                   {"expires_ms", an_integer}},
                  {"id", "name", "arguments", "attempt", "lease"});
  };
  std::vector<std::string> commands;
  for (const ir::Command& command : program.commands) {
    commands.push_back(pulled(json_object({{"const", json_string(stored_name(program, command))}}),
                              schemas.fields(program.types[command.parameters].fields)));
    schemas.of(command.outcome);
  }
  commands.push_back(pulled(a_string, an_object));
  paths["/_/commands/pull"] = Operation{
      "pull",
      "Lease commands and questions",
      {},
      record({{"names", list_of(a_string)},
              {"most", an_integer},
              {"wait_ms", an_integer},
              {"lease_ms", an_integer}},
             {}),
      {{"application/json",
        record({{"commands", list_of(any_of(commands))}},
               {"commands"})}}}.json();
  const auto add = [&](const std::string& action, const char* summary, Members fields) {
    fields.emplace_back("lease", a_string);
    paths["/_/commands/{id}/" + action] =
        Operation{action, summary, {parameter("id", "path")}, record(fields, {"lease"})}.json();
  };
  add("outcome", "Report the outcome of a command", {{"outcome", "{}"}});
  add("extend", "Extend a lease", {{"lease_ms", an_integer}});
  add("fail", "Give a command back, for after the back-off", {{"error", a_string}});
  add("release", "Give a command back at once", {});
}

void add_operators(Named& paths) {
  const auto add = [&](const std::string& name, const char* summary,
                       const std::vector<const char*>& query, const char* type = nullptr) {
    Operation operation{name, summary};
    for (const char* each : query) operation.parameters.push_back(parameter(each, "query"));
    if (type != nullptr) operation.result = {{type, a_string}};
    paths["/_/" + name] = operation.json();
  };
  add("instances", "List instances", {"cell", "state", "stuck", "idle", "limit", "after"});
  add("history", "Read the history", {"instance", "before", "after", "limit"});
  add("health", "Whether commits succeed", {});
  add("metrics", "Prometheus metrics", {}, "text/plain");
  add("backup", "A copy of the store", {}, "application/vnd.sqlite3");
  paths["/_/instances/{id}"] =
      Operation{"instance", "Read one instance", {parameter("id", "path")}}.json();
}

}  // namespace

std::string openapi_json(const ir::Program& program, bool has_tokens) {
  Schemas schemas{program.types};
  Named paths;
  add_handlers(program, schemas, paths);
  add_workers(program, schemas, paths);
  add_operators(paths);
  const std::string routes = object_of(paths);
  const std::string components = object_of(schemas.components);
  const std::string version = fingerprint_of(routes + components).substr(0, 12);
  return json_object(
      {{"openapi", R"("3.1.0")"},
       {"info",
        json_object({{"title", json_string(program.name)}, {"version", json_string(version)}})},
       {"security", has_tokens ? R"([{"token": []}])" : "[]"},
       {"paths", routes},
       {"components",
        json_object({{"schemas", components},
                     {"securitySchemes", R"({"token": {"type": "http", "scheme": "bearer"}})"}})}});
}

}  // namespace lockstep::serve
