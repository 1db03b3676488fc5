#include "emit/system.h"

#include "base/text.h"
#include "emit/file.h"

namespace lockstep::emit {
namespace {

std::string function_number(std::optional<ir::FunctionId> id) {
  return id ? std::to_string(number_of(*id)) : "-1";
}

std::string function_numbers(File& file, const std::vector<std::optional<ir::FunctionId>>& ids) {
  std::vector<std::string> numbers;
  numbers.reserve(ids.size());
  for (const auto id : ids) numbers.push_back(function_number(id));
  return file.array("int32_t", "handlers", numbers);
}

std::string list_of(const std::string& type, const std::vector<std::string>& rows) {
  if (rows.empty()) return "{0}";
  return fmt::format("LOCKSTEP_LIST({},\n{})", type, joined(rows, ",\n"));
}

// The members of the `lockstep_system`.
std::vector<std::string> describe_system(File& file, const ir::System& system) {
  const ir::Program& program = file.plan.program;
  std::vector<std::string> roles;
  roles.reserve(system.roles.size());
  for (const ir::System::Role& role : system.roles) {
    const std::vector<std::string> members = {role.is_machine ? "true" : "false",
                                              function_number(role.start),
                                              function_numbers(file, role.handlers),
                                              function_numbers(file, role.appliers),
                                              file.shape(role.memory),
                                              file.shape(role.disk)};
    roles.push_back("{" + joined(members) + "}");
  }
  std::vector<std::string> kinds;
  kinds.reserve(system.kinds.size());
  for (const uint32_t kind : system.kinds) kinds.push_back(std::to_string(kind));
  std::vector<std::string> calls;
  for (const ir::Outside& outside : program.outsides) {
    calls.push_back("LOCKSTEP_NODE_" + (outside.kind == ir::Outside::Kind::random
                                            ? "RANDOM"
                                            : outside.name.substr(ir::system_call.size())));
  }
  std::vector<std::string> drops;
  for (const ir::Check& check : program.checks) {
    const bool is_meant =
        check.kind == ir::Check::Kind::refusal || check.kind == ir::Check::Kind::ignore;
    drops.emplace_back(is_meant ? "1" : "0");
  }
  return {"&lockstep_table_" + program.name,
          file.array("lockstep_node_role", "roles", roles),
          std::to_string(roles.size()),
          file.shape(system.event),
          file.array("uint8_t", "event_kinds", kinds),
          file.array("uint8_t", "node_calls", calls),
          file.array("bool", "drops", drops)};
}

// The members of a `lockstep_property` that lead to one predicate.
std::string describe_claim(File& file, Code& code, const ir::Property& property,
                           const std::string& common) {
  using Claim = ir::Property::Kind;
  static const std::map<Claim, const char*> kinds = {
      {Claim::always, "INVARIANT"},      {Claim::every_step, "ACTION"},
      {Claim::sometimes, "WITNESS"},     {Claim::when_idle, "QUIESCENCE"},
      {Claim::eventually, "EVENTUALLY"}, {Claim::always_eventually, "ALWAYS_EVENTUALLY"},
      {Claim::leads_to, "LEADS_TO"},     {Claim::can_reach, "CAN_REACH"}};
  Plan& plan = file.plan;
  std::string members = fmt::format(".name = {}, .kind = LOCKSTEP_KIND_{}", literal(property.name),
                                    kinds.at(property.kind));
  const auto add = [&](const std::string& member, const char* result, const char* before,
                       const char* judge, ir::FunctionId id, const char* worlds) {
    const std::string name = plan.names.global(property.name + "_" + member);
    code.add("static {} {}({}const lockstep_world* _world) {{", result, name, before);
    code.add("const lockstep_claim _claim = {{{}, {}}};", common, number_of(id));
    code.add("return {}(&_claim, {});\n}}\n", judge, worlds);
    members += fmt::format(", .{} = {}", member, name);
  };
  if (property.kind == Claim::sometimes) {
    add("holds", "bool", "", "lockstep_claim_holds_for_one", property.function, "_world");
    return members;
  }
  if (property.kind == Claim::every_step) {
    add("allows", "bool", "const lockstep_world* _before, ", "lockstep_claim_holds",
        property.function, "_before, _world");
  } else {
    add("holds", "bool", "", "lockstep_claim_holds", property.function, "_world, _world");
  }
  if (property.premise) {
    add("premise", "bool", "", "lockstep_claim_holds", *property.premise, "_world, _world");
  }
  if (plan.program.functions[property.function].parameter_count != 0) {
    add("subjects", "uint32_t", "", "lockstep_claim_subjects", property.function, "_world");
  }
  return members;
}

}  // namespace

Code core_of(File& file, const ir::System& system) {
  Plan& plan = file.plan;
  const std::string& name = plan.program.name;
  const std::string step = plan.names.global("step_node");
  const std::string apply = plan.names.global("apply_record");
  const std::string offer = plan.names.global("offer_requests");
  Code code;
  code.add("\nconst lockstep_system lockstep_system_{} = {{{}}};\n", name,
           joined(describe_system(file, system)));
  code.add(
      "static void {}(lockstep_context* _context, void* _state, const lockstep_event* _event) {{\n"
      "lockstep_node_step(&lockstep_system_{}, _context, _state, _event);\n}}\n",
      step, name);
  code.add(
      "static void {}(lockstep_context* _context, void* _disk, const void* _data, uint32_t _size) "
      "{{\nlockstep_node_apply(&lockstep_system_{}, _context, _disk, _data, _size);\n}}\n",
      apply, name);
  code.add(
      "static void {}(lockstep_context* _context) {{\n"
      "lockstep_node_offer(&lockstep_system_{}, _context, {});\n}}\n",
      offer, name, function_number(system.clients));
  std::vector<std::string> settings;
  settings.reserve(system.settings.size());
  for (const auto& [setting, fallback, least, most] : system.settings) {
    settings.push_back(fmt::format("{{{}, {}, 8, {}, {}, {}}}", literal(setting),
                                   8 * settings.size(), integer_literal(fallback),
                                   integer_literal(least), integer_literal(most)));
  }
  std::vector<std::string> roles;
  roles.reserve(system.roles.size());
  for (const ir::System::Role& role : system.roles) {
    roles.push_back(fmt::format(
        R"({{{}, {}, {}, {{0, {}, 0}}, {{0, {}, 0}}, {{0, "Event", 0}}, {{4, "a timer", 0}}}})",
        literal(role.name), step, apply, literal("the memory of " + role.name),
        literal("the disk of " + role.name)));
  }
  code.add(
      "const lockstep_core lockstep_core_{} = {{\n.abi = LOCKSTEP_CORE_ABI,\n.name = {},\n"
      ".settings = {},\n.roles = {},\n.requests = {},\n.message = {{0, \"Event\", 0}},\n"
      ".request = {{0, \"Event\", 0}},\n.reply = {{0, \"a reply\", 0}},\n.nodes = {},\n}};",
      name, literal(system.name), list_of("lockstep_setting", settings),
      list_of("lockstep_role", roles), offer, system.nodes);
  return code;
}

Code model_of(File& file, const ir::System& system, const std::string& table) {
  const ir::Program& program = file.plan.program;
  Code code;
  code.add("\nextern const lockstep_system lockstep_system_{};\n", program.name);
  std::vector<std::string> rows;
  for (const ir::Property& property : program.properties) {
    std::string over_nodes;
    for (const bool is_node : system.node_parameters[rows.size()]) over_nodes += "rn"[is_node];
    const std::string common =
        fmt::format("&lockstep_system_{}, &{}, {}", program.name, table, literal(over_nodes));
    rows.push_back("{" + describe_claim(file, code, property, common) + "}");
  }
  code.add(
      "extern __attribute__((visibility(\"default\"))) const lockstep_model lockstep_model_{0};\n"
      "const lockstep_model lockstep_model_{0} = {{LOCKSTEP_MODEL_ABI, &lockstep_core_{0}, {1}}};",
      program.name, list_of("lockstep_property", rows));
  return code;
}

}  // namespace lockstep::emit
