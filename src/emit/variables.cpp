#include "emit/variables.h"

#include <algorithm>

#include "ir/walk.h"

namespace lockstep::emit {
namespace {

using ir::Builtin;
using ir::Expression;
using ir::LocalId;
using ir::Statement;

bool same(const Expression& left, const Expression& right) {
  return left.kind == right.kind && left.index == right.index && left.number == right.number &&
         left.text == right.text && std::ranges::equal(left.operands, right.operands, same);
}

}  // namespace

bool updates_in_place(const ir::Types& types, const Statement& statement) {
  if (statement.kind != Statement::Kind::assign) return false;
  const Expression& value = statement.operands[0];
  if (value.kind != Expression::Kind::builtin || types[value.type].kind == ir::Type::Kind::text) {
    return false;
  }
  const auto builtin = static_cast<Builtin>(value.index);
  return (builtin == Builtin::push || builtin == Builtin::insert || builtin == Builtin::remove ||
          builtin == Builtin::slice) &&
         same(*statement.target, value.operands[0]);
}

bool is_in_list(const ir::Types& types, const ir::Place& place) {
  if (place.kind == Expression::Kind::local) return false;
  const Expression& whole = place.operands[0];
  return types[whole.type].kind == ir::Type::Kind::list || is_in_list(types, whole);
}

Variables::Variables(File& file, const Prepared& prepared)
    : file_(file),
      prepared_(prepared),
      block_{Scope(file.plan.names, {"_run", "_frame", "_result"})},
      outer_(block_) {
  find_changed_lists();
}

void Variables::find_changed_lists() {
  const ir::Function& function = prepared_.function;
  Plan& plan = file_.plan;
  for (uint32_t index = 0; index < function.parameter_count; ++index) {
    if (is_by_reference(function, index) &&
        plan.c_type(function.locals[LocalId{index}].type).holds_lists) {
      changed_.insert(LocalId{index});
    }
  }
  ir::for_each_statement(function, [&](const Statement& statement) {
    if (statement.target &&
        (is_in_list(plan.types, *statement.target) || updates_in_place(plan.types, statement))) {
      changed_.insert(root_of(*statement.target));
    }
    if (statement.kind != Statement::Kind::call) return;
    for (size_t index = 0; index < statement.operands.size(); ++index) {
      const Expression& place = statement.operands[index];
      if (is_by_reference(plan.program.functions[ir::FunctionId{statement.index}], index) &&
          (is_in_list(plan.types, place) || plan.c_type(place.type).holds_lists)) {
        changed_.insert(root_of(place));
      }
    }
  });
}

std::string Variables::parameters() {
  const ir::Function& function = prepared_.function;
  std::string list = "lockstep_run* _run";
  if (const std::optional<Frame>& frame = prepared_.frame) {
    list += fmt::format(", {}* _frame", file_.type(frame->type));
    for (const auto& [id, field] : frame->lasting) {
      const ir::Local& local = function.locals[id];
      std::string& lvalue = block_.lvalues[id] =
          "_frame->" + file_.plan.c_type(frame->type).fields[field];
      if (!local.by_reference) continue;
      const std::string name = block_.scope.add(local.name);
      declarations_.add("{}* const {} = &{};", file_.type(local.type), name, lvalue);
      lvalue = "(*" + name + ")";
      block_.owners[id] = "&_run->machine_owner";
    }
  }
  for (uint32_t index = 0; !prepared_.frame && index < function.parameter_count; ++index) {
    const LocalId id{index};
    const ir::Local& local = function.locals[id];
    const std::string name = block_.scope.add(local.name);
    list += fmt::format(", {}{} {}", file_.type(local.type), local.by_reference ? "*" : "", name);
    block_.lvalues[id] = local.by_reference ? "(*" + name + ")" : name;
    if (local.by_reference && changed_.contains(id)) {
      list += ", uint64_t* " + (block_.owners[id] = block_.scope.add(name + "_owner"));
    }
  }
  if (function.result_local) lvalue(*function.result_local);
  outer_ = block_;
  return fmt::format("{}, {}* _result", list, file_.type(function.result));
}

std::string Variables::temporary(std::string_view type, std::string_view name) {
  std::string chosen = block_.scope.add(name);
  declarations_.add("{} {} = {{0}};", type, chosen);
  return chosen;
}

std::string Variables::scratch(const std::string& type) {
  std::string& name = block_.scratches[type];
  if (name.empty()) name = temporary(type, "_value");
  return name;
}

std::string Variables::lvalue(LocalId id) {
  std::string& name = block_.lvalues[id];
  if (!name.empty()) return name;
  const ir::Local& local = prepared_.function.locals[id];
  name = temporary(file_.type(local.type),
                   local.name.empty() ? fmt::format("_{}", number_of(id)) : local.name);
  // A frame may hold a local that only some paths have assigned, and must still decode.
  if (prepared_.frame && !file_.plan.c_type(local.type).starts_as_zero_bytes) {
    declarations_.add("lockstep_zero({}, &{});", file_.shape(local.type), name);
  }
  return name;
}

std::optional<std::string> Variables::owner(LocalId id) {
  if (!changed_.contains(id)) return std::nullopt;
  std::string& pointer = block_.owners[id];
  if (pointer.empty()) {
    pointer = "&" + temporary("uint64_t", prepared_.function.locals[id].name + "_owner");
  }
  return pointer;
}

Code Variables::take_declarations() {
  block_ = outer_;
  return std::exchange(declarations_, {});
}

}  // namespace lockstep::emit
