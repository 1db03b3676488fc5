#include "runtime/shape.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "ir/walk.h"
#include "lifecycle/state_graph.h"
#include "program/json.h"

namespace lockstep {
namespace {

using ir::TypeId;
using TypeKind = ir::Type::Kind;

// These are in stores, so they never change.
constexpr std::array<std::pair<TypeKind, std::string_view>, 9> kind_names = {
    {{TypeKind::boolean, "bool"},
     {TypeKind::integer, "integer"},
     {TypeKind::text, "text"},
     {TypeKind::optional, "optional"},
     {TypeKind::record, "record"},
     {TypeKind::sum, "sum"},
     {TypeKind::array, "array"},
     {TypeKind::list, "list"},
     {TypeKind::map, "map"}}};

std::string_view name_of(ir::Slot::Kind kind) {
  switch (kind) {
    case ir::Slot::Kind::map: return "map";
    case ir::Slot::Kind::list: return "list";
    case ir::Slot::Kind::value: return "value";
    default: return "lifecycle";
  }
}

// An object with a member for each item of a range. `member` gives its name and its JSON.
template <class Range, class Member>
std::string object_of(const Range& range, const Member& member) {
  std::vector<std::string> members;
  for (const auto& item : range) {
    const auto [name, json] = member(item);
    members.push_back(fmt::format("{}: {}", json_string(name), json));
  }
  return fmt::format("{{{}}}", joined(members));
}

// Numbers types as it meets them, after the four that every program has.
struct TypeList {
  const ir::Types& types;
  std::map<TypeId, size_t> numbers;
  std::vector<std::string> texts;

  std::string fields(const std::vector<ir::Field>& all) {
    return object_of(
        all, [&](const ir::Field& field) { return std::pair(field.name, number(field.type)); });
  }

  size_t number(TypeId id) {
    if (id <= TypeId::text) return static_cast<size_t>(id);
    if (const auto found = numbers.find(id); found != numbers.end()) return found->second;
    const ir::Type& type = types[id];
    std::string text = fmt::format(
        R"({{"kind": "{}", "name": {})",
        std::ranges::find(kind_names, type.kind, &decltype(kind_names)::value_type::first)->second,
        json_string(type.name));
    const auto add = [&](bool wanted, std::string_view key, const auto& json) {
      if (wanted) text += fmt::format(R"(, "{}": {})", key, json);
    };
    add(type.kind == TypeKind::integer, "least", type.least);
    add(type.kind == TypeKind::integer, "most", type.most);
    add(type.bare, "bare", true);
    add(type.length != 0, "length", type.length);
    add(type.key != TypeId::unit, "key", number(type.key));
    add(type.element != TypeId::unit, "element", number(type.element));
    add(!type.fields.empty(), "fields", fields(type.fields));
    add(!type.cases.empty(), "cases", object_of(type.cases, [&](const ir::Case& each) {
      return std::pair(each.name, fields(each.fields));
    }));
    texts.push_back(text + "}");
    return numbers[id] = static_cast<size_t>(TypeId::text) + texts.size();
  }
};

// One that is left out reads as zero, or as empty.
const JsonNode& member(const JsonNode& object, std::string_view key) {
  static const JsonNode missing{.text = "0"};
  const auto found = std::ranges::find(object.items, key, &JsonNode::key);
  return found == object.items.end() ? missing : *found;
}

ir::Integer number_in(const JsonNode& node) {
  const auto number = whole_number(node.text);
  CHECK(number);
  return *number;
}

TypeId type_in(const JsonNode& node) { return static_cast<TypeId>(number_in(node)); }

std::vector<ir::Field> fields_in(const JsonNode& object) {
  std::vector<ir::Field> fields;
  fields.reserve(object.items.size());
  for (const JsonNode& field : object.items) fields.push_back({field.key, type_in(field)});
  return fields;
}

ir::Type read_type(const JsonNode& node) {
  const auto* const kind = std::ranges::find(kind_names, member(node, "kind").text,
                                             &decltype(kind_names)::value_type::second);
  CHECK(kind != kind_names.end());
  ir::Type type{.kind = kind->first,
                .name = member(node, "name").text,
                .least = number_in(member(node, "least")),
                .most = number_in(member(node, "most")),
                .bare = member(node, "bare").text == "true",
                .length = static_cast<uint32_t>(number_in(member(node, "length"))),
                .element = type_in(member(node, "element")),
                .key = type_in(member(node, "key")),
                .fields = fields_in(member(node, "fields"))};
  for (const JsonNode& each : member(node, "cases").items) {
    type.cases.push_back({each.key, fields_in(each)});
  }
  return type;
}

void spell_out(const ir::Expression& value, std::string& text) {
  text += fmt::format("({} {} {} {}", static_cast<int>(value.kind), value.index, value.number,
                      json_string(value.text));
  for (const ir::Expression& operand : value.operands) spell_out(operand, text);
  text += ')';
}

// The code of a function and of those that it calls, with nothing that says where it is.
void spell_out(const ir::Program& program, ir::FunctionId id, std::set<ir::FunctionId>& seen,
               std::string& text) {
  text += program.functions[id].name;
  if (!seen.insert(id).second) return;
  ir::for_each_statement(program.functions[id], [&](const ir::Statement& statement) {
    const bool calls = statement.kind == ir::Statement::Kind::call;
    text +=
        fmt::format("[{} {} {} {}]", static_cast<int>(statement.kind), calls ? 0 : statement.index,
                    statement.body.size(), statement.otherwise.size());
    if (statement.target) spell_out(*statement.target, text);
    for (const ir::Expression& operand : statement.operands) spell_out(operand, text);
    if (calls) spell_out(program, ir::FunctionId{statement.index}, seen, text);
  });
}

std::string digest_of_invariants(const ir::Program& program, const ir::Slot& slot) {
  std::string text;
  std::set<ir::FunctionId> seen;
  for (const ir::FunctionId id : slot.invariants) spell_out(program, id, seen, text);
  return text.empty() ? "" : fingerprint_of(text);
}

void add_graph(const ir::Lifecycle& lifecycle, StoreShape::Slot& slot) {
  const StateGraph graph(lifecycle);
  StateSet terminal(graph.size());
  for (uint32_t state = 0; state < graph.size(); ++state) {
    terminal[state] = graph.is_terminal(state);
  }
  const StateSet finishing = graph.reaching(terminal);
  slot.initial = lifecycle.states[lifecycle.initial];
  for (uint32_t state = 0; state < graph.size(); ++state) {
    slot.states.insert(lifecycle.states[state]);
    if (!terminal[state]) slot.moving.insert(lifecycle.states[state]);
    if (terminal[state] || finishing[state]) slot.finishing.insert(lifecycle.states[state]);
  }
  for (const uint32_t state : lifecycle.finals) slot.finals.insert(lifecycle.states[state]);
}

std::string names_json(const std::set<std::string>& names) {
  std::vector<std::string> texts(names.size());
  std::ranges::transform(names, texts.begin(), json_string);
  return json_list(texts);
}

}  // namespace

std::string stored_name(const ir::Program& program, const ir::Command& command) {
  return program.cells[command.cell].name + "." + command.name;
}

StoreShape shape_of(const ir::Program& program) {
  StoreShape shape{.types = program.types};
  for (const ir::Slot& slot : program.slots) {
    if (program.cells[slot.cell].outside) continue;
    shape.slots[slot.name] = {std::string(name_of(slot.kind)), slot.key, slot.value};
    shape.slots[slot.name].invariants = digest_of_invariants(program, slot);
  }
  for (const ir::Lifecycle& lifecycle : program.lifecycles) {
    if (program.cells[lifecycle.cell].outside) continue;
    add_graph(lifecycle, shape.slots.at(program.slots[lifecycle.slot].name));
  }
  for (const ir::Command& command : program.commands) {
    shape.commands[stored_name(program, command)] = command.parameters;
  }
  for (const ir::FunctionId id : program.functions.ids()) {
    const ir::Function& function = program.functions[id];
    if (function.caller != ir::Function::Caller::host) continue;
    shape.deadlines[full_name(program, id)] = function.parameters;
  }
  return shape;
}

std::string describe(const StoreShape& shape) {
  TypeList list{shape.types};
  const std::string slots = object_of(shape.slots, [&](const auto& named) {
    const StoreShape::Slot& slot = named.second;
    const size_t key = list.number(slot.key);
    return std::pair(
        named.first,
        fmt::format(R"({{"kind": "{}", "key": {}, "value": {}, "states": {}, )"
                    R"("initial": {}, "moving": {}, "finishing": {}, "invariants": "{}"}})",
                    slot.kind, key, list.number(slot.value), names_json(slot.states),
                    json_string(slot.initial), names_json(slot.moving), names_json(slot.finishing),
                    slot.invariants));
  });
  const auto typed = [&](const auto& named) {
    return std::pair(named.first, list.number(named.second));
  };
  const std::string commands = object_of(shape.commands, typed);
  const std::string deadlines = object_of(shape.deadlines, typed);
  return fmt::format(R"({{"types": [{}], "slots": {}, "commands": {}, "deadlines": {}}})",
                     joined(list.texts), slots, commands, deadlines);
}

StoreShape read_shape(std::string_view description) {
  const JsonNode root = read_json(description);
  StoreShape shape;
  for (const JsonNode& type : member(root, "types").items) shape.types.add(read_type(type));
  for (const JsonNode& node : member(root, "slots").items) {
    StoreShape::Slot& slot = shape.slots[node.key];
    slot = {member(node, "kind").text, type_in(member(node, "key")),
            type_in(member(node, "value"))};
    for (const auto& [key, names] :
         {std::pair("states", &slot.states), std::pair("moving", &slot.moving),
          std::pair("finishing", &slot.finishing)}) {
      for (const JsonNode& state : member(node, key).items) names->insert(state.text);
    }
    if (slot.states.contains(member(node, "initial").text)) {
      slot.initial = member(node, "initial").text;
    }
    slot.invariants = member(node, "invariants").text;
  }
  for (const JsonNode& node : member(root, "commands").items) {
    shape.commands[node.key] = type_in(node);
  }
  for (const JsonNode& node : member(root, "deadlines").items) {
    shape.deadlines[node.key] = type_in(node);
  }
  return shape;
}

std::string fingerprint_of(std::string_view description) {
  const XXH128_hash_t hash = XXH3_128bits(description.data(), description.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace lockstep
