// A machine's step function. It has a C block for its opening statements, two for each state (the
// checks on arrival, and the body) and one for its `ensures`. Locals are C variables of those
// blocks, and are in the frame only while the machine is suspended.
#include <algorithm>

#include "base/error.h"
#include "emit/body.h"
#include "ir/walk.h"

namespace lockstep::emit {

using ir::LocalId;
using ir::Statement;

namespace {

std::string state_label(const ir::Function& machine, uint32_t index) {
  return fmt::format("state_{}_{}", index + 1, identifier(machine.states[index].name));
}

}  // namespace

std::string Body::field(const Frame& frame, uint32_t index) {
  return plan_.c_type(frame.type).fields[index];
}

// `frame` ends in `->` or `.`.
void Body::put(const Prepared& machine, const std::string& frame, uint32_t index, LocalId id,
               const std::string& value) {
  const std::string place = frame + field(*machine.frame, index);
  if (plan_.types[machine.frame->type].fields[index].type == machine.function.locals[id].type) {
    code_.add("{} = {};", place, value);
  } else {
    code_.add("{0}.present = true, {0}.value = {1};", place, value);
  }
}

// Of a frame that is all zero bytes.
void Body::start_frame(const Prepared& machine, const std::string& frame,
                       const std::vector<std::string>& arguments) {
  for (const auto& [id, index] : machine.frame->start.saved) {
    put(machine, frame, index, id, arguments[number_of(id)]);
  }
  for (const auto& [id, index] : machine.frame->lasting) {
    const ir::TypeId type = machine.function.locals[id].type;
    if (number_of(id) < arguments.size()) {
      put(machine, frame, index, id, arguments[number_of(id)]);
    } else if (!plan_.c_type(type).starts_as_zero_bytes) {
      code_.add("lockstep_zero({}, &{}{});", file_.shape(type), frame,
                field(*machine.frame, index));
    }
  }
}

void Body::save(const Resumption& resumption) {
  for (const auto& [id, index] : resumption.saved) {
    put(prepared_, "_frame->", index, id, variables_.lvalue(id));
  }
  code_.add("_frame->{} = {};", field(*prepared_.frame, Frame::resume), resumption.number);
}

void Body::restore(const Resumption& resumption, bool clear) {
  const Frame& frame = *prepared_.frame;
  for (const auto& [id, index] : resumption.saved) {
    const std::string place = "_frame->" + field(frame, index);
    const bool is_wrapped = plan_.types[frame.type].fields[index].type != function_.locals[id].type;
    code_.add("{} = {}{}{};", variables_.lvalue(id), place, is_wrapped ? ".value" : "",
              clear ? ", " + place + ".present = false" : "");
  }
}

std::string Body::suspend(std::string_view status) const {
  return fmt::format("return lockstep_suspend(_run, {}, {}, {}, {});", status, number_of(id_),
                     state_ ? *state_ + 1 : 0,
                     literal(state_ ? function_.states[*state_].name : ""));
}

// One C block, with its own variables and a way to each place in it at which the machine waits.
void Body::section(const std::string& label, const std::function<void()>& write) {
  Code outer = std::exchange(code_, {});
  write();
  Code inner = std::exchange(code_, {});
  for (const Resumption* wait : std::exchange(waits_, {})) {
    dispatch_.add("case {}: goto {};", wait->number, label);
    code_.add("if (_frame->{} == {}) {{", field(*prepared_.frame, Frame::resume), wait->number);
    restore(*wait, true);
    code_.add("goto resume_{};\n}}", wait->number);
  }
  outer.add("{}:;\n{{", label);
  outer.append(variables_.take_declarations());
  outer.append(std::move(code_));
  outer.append(std::move(inner));
  outer.add("}}");
  code_ = std::move(outer);
}

// These checks are on no line of the source, so that a breakpoint on the state stops once.
void Body::arrival(uint32_t index) {
  const ir::State& state = function_.states[index];
  const Frame& frame = *prepared_.frame;
  is_unplaced_ = true;
  if (!state.preconditions.empty() || !state.ranking.empty()) restore(frame.states[index], false);
  require(state.preconditions);
  for (const ir::Formula& ranking : state.ranking) {
    require_fall(ranking, "_frame->" + field(frame, *frame.ranking), true);
  }
  is_unplaced_ = false;
  save({frame.states[index].number});
  code_.add_text(suspend("LOCKSTEP_JUMPED"));
}

void Body::state(uint32_t index) {
  const Resumption& entry = prepared_.frame->states[index];
  const std::string name = state_label(function_, index);
  state_ = index;
  dispatch_.add("case {}: goto {};", entry.number, name);
  section("to_" + name, [&] { arrival(index); });
  section(name, [&] {
    restore(entry, true);
    mark_line(function_.states[index].span);
    block(function_.states[index].body);
  });
}

void Body::machine() {
  Code head = variables_.take_declarations();
  head.place_all(function_.span);
  section("start", [&] {
    restore(prepared_.frame->start, true);
    opening();
  });
  for (uint32_t index = 0; index < function_.states.size(); ++index) state(index);
  if (!function_.postconditions.empty() || !function_.ranking.empty()) {
    section("finish", [&] { completion(); });
  }
  head.add("switch (_frame->{}) {{", field(*prepared_.frame, Frame::resume));
  head.append(std::move(dispatch_));
  head.add("}}");
  head.append(std::move(code_));
  code_ = std::move(head);
}

void Body::jump(const Statement& statement) {
  const Frame& frame = *prepared_.frame;
  const ir::State& target = function_.states[statement.index];
  const auto& saved = frame.states[statement.index].saved;
  CHECK(saved.size() == statement.operands.size());
  for (size_t index = 0; index < saved.size(); ++index) {
    share(statement.operands[index]);
    put(prepared_, "_frame->", saved[index].second, saved[index].first,
        c_.value(statement.operands[index]));
  }
  if (frame.ranking && state_ && function_.states[*state_].cycle != target.cycle) {
    code_.add("_frame->{}.present = false;", field(frame, *frame.ranking));
  }
  code_.add("goto to_{};", state_label(function_, statement.index));
}

void Body::ask_and_suspend(const Statement& statement, const std::string& question) {
  const Resumption& wait = prepared_.frame->waits.at(&statement);
  waits_.push_back(&wait);
  code_.add("lockstep_pose(_run, {});", question);
  code_.place.reset();
  save(wait);
  code_.add("{}\nresume_{}:;", suspend("LOCKSTEP_ASKS"), wait.number);
}

// A machine is suspended with its callee. Anything else runs the callee to its end.
void Body::call_machine(const Statement& statement) {
  const ir::FunctionId id{statement.index};
  const Prepared& callee = plan_.prepared[id];
  const std::string holder =
      prepared_.frame ? "_frame->" + field(*prepared_.frame, prepared_.frame->callees.at(id))
                      : variables_.temporary(file_.type(callee.frame->type), "_machine");
  const std::string frame = prepared_.frame ? holder + ".value" : holder;
  std::vector<std::string> arguments;
  for (const ir::Expression& operand : statement.operands) {
    share(operand);
    arguments.push_back(c_.value(operand));
  }
  start_frame(callee, frame + ".", arguments);
  code_.place.reset();
  code_.add("_run->machine_owner = 0;");
  const std::string result = variables_.scratch(file_.type(callee.function.result));
  const std::string done = variables_.temporary("bool", "_done");
  const std::string step = counted_call(id, {"_run", "&" + frame, "&" + result});
  if (prepared_.frame) {
    const Resumption& wait = prepared_.frame->waits.at(&statement);
    waits_.push_back(&wait);
    code_.add("{}.present = true;\nresume_{}:;\n{} = {};", holder, wait.number, done, step);
    code_.add("if (!{} && _run->status != LOCKSTEP_FAILED) {{", done);
    save(wait);
    code_.add("return false;\n}}");
  } else {
    code_.add("do {{\n{} = {};", done, step);
    code_.add("}} while (!{} && lockstep_resumes(_run, {}));", done,
              file_.check(function_.termination));
  }
  code_.add("_run->machine_owner = 0;");
  for (uint32_t index = 0; index < arguments.size(); ++index) {
    if (!is_by_reference(callee.function, index)) continue;
    code_.add("{} = {}.{};", owned(statement.operands[index]), frame,
              field(*callee.frame, callee.frame->lasting.at(LocalId{index})));
  }
  code_.add("LOCKSTEP_CLEAR({});", holder);
  fail_unless(done);
  if (statement.target) code_.add("{} = {};", owned(*statement.target), result);
}

}  // namespace lockstep::emit
