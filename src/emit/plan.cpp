#include "emit/plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "ir/walk.h"

namespace lockstep::emit {
namespace {

using ir::Expression;
using ir::Function;
using ir::Statement;
using ir::Type;
using ir::TypeId;

constexpr size_t longest_label = 48;
constexpr uint64_t large_bytes = 256;
constexpr uint64_t most_bytes = uint64_t{1} << 31;

bool is_public(const Function& function) {
  if (!function.ships) return false;
  if (function.kind == Function::Kind::handler) {
    return function.caller == Function::Caller::client || function.caller == Function::Caller::host;
  }
  return function.kind == Function::Kind::function || function.kind == Function::Kind::machine;
}

std::string basic_name(const Type& type) {
  switch (type.kind) {
    case Type::Kind::boolean: return "bool";
    case Type::Kind::text: return "lockstep_text";
    case Type::Kind::record: return "lockstep_unit";
    default:
      if (type.bits == 128) return "lockstep_wide";
      return fmt::format("{}int{}_t", type.is_signed ? "" : "u", type.bits);
  }
}

}  // namespace

bool is_basic(const ir::Types& types, TypeId id) {
  return id == TypeId::unit || types[id].kind <= Type::Kind::text;
}

// What users declared is named first, so that nothing else takes those names.
Plan::Plan(const ir::Program& program, const Sources& sources)
    : program(program),
      sources(sources),
      types(program.types),
      prepared(program, types),
      names(program.name) {
  for (const TypeId id : types.ids()) {
    if (!types[id].name.empty()) name_type(id);
  }
  for (const ir::FunctionId id : program.functions.ids()) {
    const bool has_entry = is_public(program.functions[id]);
    functions.add({.entry = has_entry ? names.exported(full_name(program, id)) : ""});
  }
  find_services();
  for (const ir::FunctionId id : program.functions.ids()) {
    functions[id].body =
        names.exported(full_name(program, id) + (prepared[id].frame ? "_step" : "_body"));
    functions[id].stack_bytes = stack_bytes(prepared[id]);
    if (!program.functions[id].ranking.empty()) functions[id].rank = rank_count++;
  }
  follow_calls();
}

std::string Plan::label_of(const Type& type) {
  if (!type.name.empty()) return identifier(type.name);
  const auto label = [&](TypeId part) { return c_type(part).label; };
  switch (type.kind) {
    case Type::Kind::integer: return fmt::format("{}{}", type.is_signed ? 'i' : 'u', type.bits);
    case Type::Kind::optional: return "optional_" + label(type.element);
    case Type::Kind::array: return fmt::format("array_{}_{}", label(type.element), type.length);
    case Type::Kind::list: return "list_" + label(type.element);
    case Type::Kind::map: return fmt::format("map_{}_{}", label(type.key), label(type.element));
    case Type::Kind::sum: {
      std::string result = "either";
      for (const ir::Case& each : type.cases) {
        result += "_" + (type.bare ? label(each.fields[0].type) : identifier(each.name));
      }
      return result;
    }
    case Type::Kind::record: {
      if (type.fields.empty()) return "unit";
      const bool is_tuple = type.fields[0].name == "0";
      std::string result = is_tuple ? "tuple" : "record";
      for (const ir::Field& field : type.fields) {
        result += "_" + (is_tuple ? label(field.type) : identifier(field.name));
      }
      return result;
    }
    default: return "String";
  }
}

void Plan::name_type(TypeId id) {
  const Type& type = types[id];
  CType& result = c_types_[id];
  result.label = label_of(type);
  if (type.name.empty()) result.label = result.label.substr(0, longest_label);
  result.name = is_basic(types, id) ? basic_name(type) : names.exported(result.label);
  for (const ir::Case& each : type.cases) {
    const std::string name = type.bare ? c_type(each.fields[0].type).label : each.name;
    result.cases.push_back({.tag = names.global(result.name + "_" + name)});
  }
}

void Plan::lay_out(const Type& type, CType& result) {
  const auto add_fields = [&](const std::vector<ir::Field>& fields, Scope scope, bool starts) {
    std::vector<std::string> members;
    for (const ir::Field& field : fields) {
      const CType& part = c_type(field.type);
      members.push_back(scope.add(field.name));
      result.bytes += part.bytes;
      result.holds_lists |= part.holds_lists;
      result.starts_as_zero_bytes &= !starts || part.starts_as_zero_bytes;
    }
    return members;
  };
  const bool is_sum = type.kind == Type::Kind::sum;
  result.fields =
      add_fields(type.fields, is_sum ? Scope(names, {"tag", "as"}) : Scope(names, {}), true);
  if (is_sum) result.tag_type = names.global(result.name + "_tag");
  Scope members(names, {});
  const uint64_t shared_bytes = result.bytes;
  uint64_t largest = shared_bytes;
  for (size_t index = 0; index < type.cases.size(); ++index) {
    const ir::Case& each = type.cases[index];
    result.bytes = shared_bytes;
    result.cases[index].member =
        members.add(type.bare ? c_type(each.fields[0].type).label : each.name);
    result.cases[index].fields = add_fields(each.fields, Scope(names, {}), index == 0);
    largest = std::max(largest, result.bytes);
  }
  result.bytes = largest + 8;
}

const CType& Plan::c_type(TypeId id) {
  if (!c_types_.contains(id)) name_type(id);
  CType& result = c_types_[id];
  if (result.bytes) return result;
  const Type& type = types[id];
  result.element = type.element;
  switch (type.kind) {
    case Type::Kind::boolean: result.bytes = 1; break;
    case Type::Kind::integer:
      result.bytes = type.bits / 8;
      result.starts_as_zero_bytes = type.least <= 0 && type.most >= 0;
      break;
    case Type::Kind::text: result.bytes = 16; break;
    case Type::Kind::optional:
    case Type::Kind::array: {
      const CType& element = c_type(type.element);
      const bool is_array = type.kind == Type::Kind::array;
      result.bytes = 8 + element.bytes * (is_array ? type.length : 1);
      result.holds_lists = element.holds_lists;
      result.starts_as_zero_bytes = !is_array || element.starts_as_zero_bytes;
      break;
    }
    case Type::Kind::map:
      result.element = prepared.intern({.fields = {{"key", type.key}, {"value", type.element}}});
      [[fallthrough]];
    case Type::Kind::list:
      result.bytes = 24;
      result.holds_lists = true;
      break;
    default: lay_out(type, result);
  }
  result.bytes = std::min(result.bytes, most_bytes);
  return result;
}

void Plan::find_services() {
  std::map<std::tuple<std::string, TypeId, TypeId>, uint32_t> numbers;
  for (const ir::OutsideId id : program.outsides.ids()) {
    const ir::Outside& outside = program.outsides[id];
    std::string name = outside.name;
    if (outside.kind == ir::Outside::Kind::clock) name = "now";
    if (outside.kind == ir::Outside::Kind::think && types[outside.answer].element != TypeId::text) {
      name += "_" + c_type(types[outside.answer].element).label;
    }
    const auto [entry, is_new] =
        numbers.try_emplace({name, outside.parameters, outside.answer}, services.size());
    if (is_new) services.push_back({id, names.exported(name)});
    service_of.add(entry->second);
  }
}

void Plan::follow_calls() {
  std::map<ir::FunctionId, std::set<ir::FunctionId>> callers;
  std::vector<std::pair<ir::FunctionId, uint32_t>> pending;
  for (const ir::FunctionId id : program.functions.ids()) {
    ir::for_each_statement(program.functions[id], [&](const Statement& statement) {
      if (statement.kind == Statement::Kind::ask) {
        const ir::OutsideId outside{statement.index};
        const ir::Outside::Kind kind = program.outsides[outside].kind;
        if (kind != ir::Outside::Kind::caller_id && kind != ir::Outside::Kind::caller_role) {
          pending.emplace_back(id, service_of[outside]);
        }
      } else if (statement.kind == Statement::Kind::call) {
        const ir::FunctionId callee{statement.index};
        callers[callee].insert(id);
        functions[callee].is_shared |=
            program.functions[callee].ships && !program.functions[id].ships;
      }
    });
  }
  while (!pending.empty()) {
    const auto [id, service] = pending.back();
    pending.pop_back();
    if (!functions[id].services.insert(service).second) continue;
    for (const ir::FunctionId caller : callers[id]) pending.emplace_back(caller, service);
  }
}

bool Plan::is_zero_bytes(const Expression& value) {
  if (value.kind == Expression::Kind::constant) return !value.number && value.text.empty();
  if (value.kind == Expression::Kind::zero) return c_type(value.type).starts_as_zero_bytes;
  const Type::Kind kind = types[value.type].kind;
  return value.kind == Expression::Kind::make &&
         (kind == Type::Kind::record || kind == Type::Kind::array) &&
         std::ranges::all_of(value.operands,
                             [&](const Expression& part) { return is_zero_bytes(part); });
}

bool Plan::is_cleared(const Statement& statement) {
  return statement.kind == Statement::Kind::assign &&
         c_type(statement.target->type).bytes >= large_bytes &&
         is_zero_bytes(statement.operands[0]);
}

// As if no two large values shared their room, which is so without optimisation.
uint64_t Plan::stack_bytes(const Prepared& function) {
  uint64_t total = 0;
  const auto count = [&](TypeId type, uint64_t times = 1) {
    const uint64_t bytes = c_type(type).bytes * times;
    if (bytes >= large_bytes) total = std::min(total + bytes, most_bytes);
  };
  const auto count_values = [&](const auto& again, const Expression& value) -> void {
    if (value.kind == Expression::Kind::zero || value.kind > Expression::Kind::unwrap) {
      count(value.type);
    }
    if (value.kind == Expression::Kind::make && types[value.type].kind == Type::Kind::list &&
        !is_constant_list(value)) {
      count(types[value.type].element, value.operands.size());
    }
    for (const Expression& operand : value.operands) again(again, operand);
  };
  for (const ir::LocalId id : function.function.locals.ids()) {
    const ir::Local& local = function.function.locals[id];
    const bool is_in_frame = function.frame && function.frame->lasting.contains(id);
    if (!local.by_reference && !is_in_frame) count(local.type);
  }
  ir::for_each_contract(function.function, [&](const ir::Formula& formula) {
    count_values(count_values, formula.value);
  });
  ir::for_each_statement(function.function, [&](const Statement& statement) {
    if (is_cleared(statement)) return;
    for (const Expression& operand : statement.operands) count_values(count_values, operand);
    if (statement.kind == Statement::Kind::ask) {
      count(program.outsides[ir::OutsideId{statement.index}].parameters);
    } else if (statement.kind == Statement::Kind::call) {
      const Prepared& callee = prepared[ir::FunctionId{statement.index}];
      if (callee.frame && !function.frame) count(callee.frame->type);
      for (uint32_t index = 0; !callee.frame && index < statement.operands.size(); ++index) {
        const ir::Local& parameter = callee.function.locals[ir::LocalId{index}];
        if (!parameter.by_reference) count(parameter.type);
      }
    }
  });
  return total;
}

bool is_constant_list(const Expression& list) {
  return std::ranges::all_of(list.operands, [](const Expression& item) {
    return item.kind == Expression::Kind::constant;
  });
}

}  // namespace lockstep::emit
