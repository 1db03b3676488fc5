// A function's outline and its contracts.
#include "emit/body.h"

namespace lockstep::emit {

using ir::Function;

Body::Body(File& file, ir::FunctionId id)
    : file_(file),
      plan_(file.plan),
      id_(id),
      prepared_(plan_.prepared[id]),
      function_(prepared_.function),
      variables_(file, prepared_),
      c_(file, variables_) {
  const CFunction& planned = plan_.functions[id];
  // Only a small `fn` may be inlined: large frames would add up, and breakpoints would blur.
  const bool stays = function_.kind != Function::Kind::function || planned.stack_bytes;
  signature_ =
      fmt::format("{}{}bool {}({})", stays ? "__attribute__((noinline)) " : "",
                  planned.is_shared ? "" : "static ", planned.body, variables_.parameters());
}

Code Body::definition() {
  Code result;
  result.place = function_.span;
  result.add("{} {{", signature_);
  if (prepared_.frame) {
    machine();
  } else {
    plain_function();
  }
  result.append(std::move(code_));
  result.append(std::move(exits_));
  result.place.reset();
  result.add("}}\n");
  return result;
}

void Body::plain_function() {
  opening();
  if (!function_.postconditions.empty() || !function_.ranking.empty()) {
    code_.add("finish:;");
    completion();
  }
  Code body = std::exchange(code_, variables_.take_declarations());
  code_.place_all(function_.span);
  code_.append(std::move(body));
}

void Body::mark_line(Span span) {
  code_.place = span;
  code_.add("LOCKSTEP_HERE({});", ++labels_);
}

void Body::opening() {
  code_.place = function_.span;
  if (function_.kind != Function::Kind::function) mark_line(function_.span);
  for (const ir::Formula& formula : function_.preconditions) {
    const std::string unmet = label("unmet");
    const std::string outer = std::exchange(failure_, "goto " + unmet);
    require({&formula, 1});
    failure_ = outer;
    exits_.add("{}:;\nlockstep_unmet(_run, {});\n{};", unmet, file_.check(formula.check), outer);
  }
  for (const ir::Formula& ranking : function_.ranking) {
    const std::string rank = fmt::format("_run->ranks[{}]", plan_.functions[id_].rank);
    const std::string outer = variables_.temporary("lockstep_rank", "_outer");
    code_.add("{} = {};", outer, rank);
    outer_rank_ = fmt::format("{} = {};", rank, outer);
    exits_.add("failed:;\n{}\nreturn false;", outer_rank_);
    failure_ = "goto failed";
    require_fall(ranking, rank, true);
  }
  block(function_.body);
}

void Body::completion() {
  require(function_.postconditions);
  if (!outer_rank_.empty()) code_.add_text(outer_rank_);
  code_.place.reset();
  if (function_.result_local) {
    code_.add("*_result = {};", variables_.lvalue(*function_.result_local));
  }
  code_.add("return true;");
}

void Body::require(std::span<const ir::Formula> formulas) {
  for (const ir::Formula& formula : formulas) {
    block(formula.steps);
    move_to(plan_.program.checks[formula.check].span);
    const std::string broken = c_.negation(formula.value);
    fail_if(broken, raise(formula.check));
  }
}

// `last` is an optional. At an entry the new value must not be negative, and in a loop the last.
void Body::require_fall(const ir::Formula& ranking, const std::string& last, bool at_entry) {
  block(ranking.steps);
  move_to(plan_.program.checks[ranking.check].span);
  const std::string now = variables_.temporary("lockstep_wide", "_rank");
  code_.add("{} = {};", now, c_.value(ranking.value));
  fail_if(at_entry ? fmt::format("{0} < 0 || ({1}.present && {0} >= {1}.value)", now, last)
                   : fmt::format("{1}.present && ({1}.value < 0 || {0} >= {1}.value)", now, last),
          raise(ranking.check));
  code_.add("{0}.present = true, {0}.value = {1};", last, now);
}

Code Body::adapter(const std::string& name) {
  const std::vector<std::string>& fields = plan_.c_type(function_.parameters).fields;
  const std::string& body = plan_.functions[id_].body;
  code_ = {};
  code_.add("static bool {}(lockstep_run* _run, void* _parameters, void* _result) {{", name);
  code_.add("{}* const _given = _parameters;", file_.type(function_.parameters));
  std::vector<std::string> arguments;
  if (const std::optional<Frame>& frame = prepared_.frame) {
    arguments.reserve(fields.size());
    for (const std::string& each : fields) arguments.push_back("_given->" + each);
    code_.add("{}* const _frame = _run->frame;", file_.type(frame->type));
    code_.add("if (!_frame->{}) {{", field(*frame, Frame::resume));
    start_frame(prepared_, "_frame->", arguments);
    code_.add("}}\nif (!{}(_run, _frame, _result)) return false;", body);
    for (uint32_t index = 0; index < fields.size(); ++index) {
      if (!is_by_reference(function_, index)) continue;
      code_.add("{} = _frame->{};", arguments[index],
                field(*frame, frame->lasting.at(ir::LocalId{index})));
    }
    code_.add("return true;\n}}\n");
    return std::move(code_);
  }
  arguments = {"_run"};
  for (uint32_t index = 0; index < fields.size(); ++index) {
    const ir::Local& parameter = function_.locals[ir::LocalId{index}];
    arguments.push_back((parameter.by_reference ? "&_given->" : "_given->") + fields[index]);
    if (parameter.by_reference && plan_.c_type(parameter.type).holds_lists) {
      arguments.emplace_back("&(uint64_t){0}");
    }
  }
  arguments.emplace_back("_result");
  code_.add("return {};\n}}\n", call_of(body, arguments));
  return std::move(code_);
}

}  // namespace lockstep::emit
