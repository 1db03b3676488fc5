// Statements that reach beyond the function's own variables: shared lists, calls and the store.
#include <algorithm>

#include "emit/body.h"
#include "ir/walk.h"

namespace lockstep::emit {

using ir::Expression;
using ir::Statement;
using StatementKind = Statement::Kind;

void Body::disown(ir::LocalId id) {
  if (const std::optional<std::string> owner = variables_.owner(id)) {
    code_.add("{} = 0;", pointee(*owner));
  }
}

// The value is about to be kept, so no variable may change in place a list that it could hold.
void Body::share(const Expression& expression) {
  if (!plan_.c_type(expression.type).holds_lists) return;
  if (expression.kind == Expression::Kind::local) disown(ir::LocalId{expression.index});
  for (const Expression& operand : expression.operands) share(operand);
}

// The place as a C lvalue, after code that makes each list on the way to it the variable's own.
std::string Body::owned(const ir::Place& place) {
  if (is_in_list(plan_.types, place)) {
    const ir::Place& whole = place.operands[0];
    const std::string list = owned(whole);
    if (plan_.types[whole.type].kind == ir::Type::Kind::list) {
      code_.add("lockstep_own(_run, {}, sizeof({}), &{}.any);", *variables_.owner(root_of(place)),
                file_.type(place.type), list);
    }
  }
  return c_.lvalue(place);
}

// Where a C function may put the statement's result, which `deliver` then brings to its target.
std::string Body::destination(const Statement& statement, ir::TypeId type) {
  const bool is_direct = statement.target && statement.target->kind == Expression::Kind::local;
  return is_direct ? c_.lvalue(*statement.target) : variables_.scratch(file_.type(type));
}

void Body::deliver(const Statement& statement, const std::string& destination) {
  if (!statement.target || statement.target->kind == Expression::Kind::local) return;
  code_.add("{} = {};", owned(*statement.target), destination);
}

std::string Body::counted_call(ir::FunctionId callee, const std::vector<std::string>& arguments) {
  return fmt::format("LOCKSTEP_CALL(_run, {}, {}, {})", file_.check(function_.termination),
                     plan_.functions[callee].stack_bytes,
                     call_of(plan_.functions[callee].body, arguments));
}

void Body::call(const Statement& statement) {
  const ir::FunctionId id{statement.index};
  const ir::Function& callee = plan_.program.functions[id];
  if (function_.kind == ir::Function::Kind::test) code_.add("_run->asks = 0;");
  if (plan_.prepared[id].frame) {
    call_machine(statement);
    return;
  }
  const std::vector<Expression>& operands = statement.operands;
  bool may_keep = plan_.c_type(callee.result).holds_lists;
  bool moves_lists = false;
  for (size_t index = 0; index < operands.size(); ++index) {
    may_keep |= is_by_reference(callee, index);
    moves_lists |= is_by_reference(callee, index) && is_in_list(plan_.types, operands[index]);
  }
  std::vector<std::string> arguments(operands.size());
  for (size_t index = 0; index < operands.size(); ++index) {
    if (is_by_reference(callee, index)) continue;
    if (may_keep) share(operands[index]);
    arguments[index] = c_.value(operands[index]);
    // It must not see the block that a `&mut` argument is about to point into.
    if (moves_lists && plan_.c_type(operands[index].type).holds_lists) {
      const std::string copy = variables_.temporary(file_.type(operands[index].type), "_argument");
      code_.add("{} = {};", copy, std::exchange(arguments[index], copy));
    }
  }
  for (size_t index = 0; index < operands.size(); ++index) {
    if (!is_by_reference(callee, index)) continue;
    arguments[index] = pointer_to(owned(operands[index]));
    if (plan_.c_type(operands[index].type).holds_lists) {
      arguments[index] += ", " + *variables_.owner(root_of(operands[index]));
    }
  }
  const std::string result = destination(statement, callee.result);
  arguments.insert(arguments.begin(), "_run");
  arguments.push_back(pointer_to(result));
  fail_unless(counted_call(id, arguments));
  deliver(statement, result);
}

void Body::ask(const Statement& statement) {
  const ir::OutsideId id{statement.index};
  const ir::Outside& outside = plan_.program.outsides[id];
  const std::string table = file_.outside(id);
  const std::string question = "&" + c_.record(outside.parameters, statement.operands);
  const std::string answer = destination(statement, outside.answer);
  if (prepared_.frame) {
    ask_and_suspend(statement, table + ", " + question);
    fail_unless(call_of("lockstep_take_answer", {"_run", table, pointer_to(answer)}));
  } else {
    fail_unless(call_of("lockstep_ask", {"_run", file_.check(function_.termination), table,
                                         question, pointer_to(answer)}));
  }
  deliver(statement, answer);
}

void Body::use_slot(const Statement& statement) {
  const ir::SlotId id{statement.index};
  const ir::Slot& slot = plan_.program.slots[id];
  std::vector<std::string> arguments = {"_run", file_.slot(id)};
  for (const Expression& operand : statement.operands) arguments.push_back(c_.address(operand));
  if (statement.kind == StatementKind::store || statement.kind == StatementKind::erase) {
    arguments.resize(4, "NULL");
    fail_unless(call_of("lockstep_store", arguments));
    return;
  }
  const ir::TypeId type = statement.target->type;
  if (statement.kind == StatementKind::size && !is_counted(slot)) {
    const ir::TypeId map = plan_.prepared.intern(
        {.kind = ir::Type::Kind::map, .element = slot.value, .key = slot.key});
    const std::string all = variables_.scratch("lockstep_items");
    arguments.insert(arguments.end(), {file_.shape(plan_.c_type(map).element), "&" + all});
    fail_unless(call_of("lockstep_scan", arguments));
    code_.add("{} = {}.count;", owned(*statement.target), all);
    return;
  }
  const std::string result = destination(statement, type);
  if (statement.kind == StatementKind::load) {
    arguments.insert(arguments.end(), {file_.shape(type), pointer_to(result)});
    fail_unless(call_of("lockstep_load", arguments));
  } else if (statement.kind == StatementKind::scan) {
    arguments.insert(arguments.end(),
                     {file_.shape(plan_.c_type(type).element), "&" + result + ".any"});
    fail_unless(call_of("lockstep_scan", arguments));
  } else {
    arguments.push_back(pointer_to(result));
    fail_unless(call_of("lockstep_size", arguments));
  }
  deliver(statement, result);
}

void Body::act(const Statement& statement) {
  const ir::Program& program = plan_.program;
  const std::span<const Expression> operands = statement.operands;
  const std::string subject = std::to_string(statement.index);
  const auto with_arguments = [&](const char* kind, const std::string& name, ir::TypeId type) {
    return call_of("lockstep_record",
                   {"_run", kind, subject, literal(name), file_.shape(type),
                    "&" + c_.record(type, operands.first(plan_.types[type].fields.size()))});
  };
  const auto deadline = [&](const char* kind) {
    const ir::FunctionId handler{statement.index};
    return with_arguments(kind, full_name(program, handler), program.functions[handler].parameters);
  };
  switch (statement.kind) {
    case StatementKind::move:
      fail_unless(
          call_of("lockstep_move",
                  {"_run", file_.lifecycle(ir::LifecycleId{statement.index}),
                   file_.check(statement.check), c_.address(operands[0]), c_.address(operands[1]),
                   operands.size() > 2 ? c_.address(operands[2]) : "NULL"}));
      break;
    case StatementKind::dispatch: {
      const ir::Command& command = program.commands[ir::CommandId{statement.index}];
      code_.add("{};", with_arguments("LOCKSTEP_DISPATCH",
                                      program.cells[command.cell].name + "." + command.name,
                                      command.parameters));
      break;
    }
    case StatementKind::schedule: {
      const std::string delay = c_.value(operands.back());
      code_.add("{}->act.delay_ms = {};", deadline("LOCKSTEP_SCHEDULE"), delay);
      break;
    }
    case StatementKind::cancel: code_.add("{};", deadline("LOCKSTEP_UNSCHEDULE")); break;
    case StatementKind::compensate:
      code_.add("lockstep_record(_run, LOCKSTEP_COMPENSATE, {}, {}, NULL, {});", subject,
                literal(program.slots[ir::SlotId{statement.index}].name), c_.address(operands[0]));
      break;
    default:
      code_.add("lockstep_tell(_run, {}, {}, {});", subject, number_of(statement.check),
                c_.value(operands[0]));
  }
}

}  // namespace lockstep::emit
