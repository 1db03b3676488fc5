// Assignment, arithmetic and control flow.
#include "emit/body.h"
#include "ir/verify.h"
#include "ir/walk.h"

namespace lockstep::emit {
namespace {

using ir::Expression;
using ir::Operator;
using ir::Statement;
using StatementKind = Statement::Kind;

// Deeper branches are written with `goto`, since compilers allow only so many braces.
constexpr int deepest_branch = 24;

bool always_fails(const Statement& statement) {
  return statement.kind == StatementKind::check &&
         statement.operands[0].kind == Expression::Kind::constant && !statement.operands[0].number;
}

}  // namespace

std::string Body::label(std::string_view name) { return fmt::format("{}_{}", name, ++labels_); }

std::string Body::raise(ir::CheckId check) {
  return fmt::format("lockstep_raise(_run, {})", file_.check(check));
}

// An empty condition always holds.
void Body::fail_if(std::string_view condition, std::string_view raise) {
  const std::string guard = condition.empty() ? "" : fmt::format("if ({}) ", condition);
  if (failure_ == "return false") {
    code_.add("{}return {};", guard, raise);
  } else {
    code_.add("{}{{ {}; {}; }}", guard, raise, failure_);
  }
}

void Body::fail_unless(std::string_view call) { code_.add("if (!{}) {};", call, failure_); }

void Body::move_to(Span span) {
  if (span != Span{} && !is_unplaced_) code_.place = span;
}

void Body::block(const ir::Block& statements) {
  for (const Statement& each : statements) statement(each);
}

void Body::assign(const Statement& statement) {
  const Expression& value = statement.operands[0];
  const bool in_place = updates_in_place(plan_.types, statement);
  if (in_place) {
    for (const Expression& operand : std::span(value.operands).subspan(1)) share(operand);
  } else {
    share(value);
  }
  const std::string target = owned(*statement.target);
  if (plan_.is_cleared(statement)) {
    code_.add("LOCKSTEP_CLEAR({});", target);
    return;
  }
  code_.add("{} = {};", target,
            in_place ? c_.builtin(value, *variables_.owner(root_of(*statement.target)))
                     : c_.value(value));
}

// The builtins compute exactly, and say whether the result fits in the type that they are given.
void Body::compute(const Statement& statement) {
  const Expression& divisor = statement.operands[1];
  const std::string left = c_.operand(statement.operands[0]);
  const std::string right = c_.operand(divisor);
  const std::string common = c_.common_type(statement.operands[0], divisor);
  const ir::Type& type = plan_.types[statement.target->type];
  // A failure leaves a wrong number behind, which nothing may see.
  const ir::Place& target = *statement.target;
  const bool is_direct = failure_ == "return false" && target.kind == Expression::Kind::local &&
                         !function_.locals[root_of(target)].by_reference;
  const std::string result =
      is_direct ? c_.lvalue(target) : variables_.scratch(file_.type(target.type));
  const auto exactly = [&](std::string_view operation, std::string_view first,
                           std::string_view second) {
    return fmt::format("__builtin_{}_overflow({}, {}, &{})", operation, first, second, result);
  };
  // C leaves the least number divided by -1 undefined.
  const auto divided = [&](char sign, const std::string& by_minus_one) {
    std::string plain =
        exactly("add", fmt::format("({0}){1} {2} ({0}){3}", common, left, sign, right), "0");
    const bool is_safe = divisor.kind == Expression::Kind::constant
                             ? divisor.number != -1
                             : plan_.types[divisor.type].least >= 0;
    return is_safe ? plain : fmt::format("({} == -1 ? {} : {})", right, by_minus_one, plain);
  };
  std::string broken;
  switch (static_cast<Operator>(statement.index)) {
    case Operator::add: broken = exactly("add", left, right); break;
    case Operator::subtract: broken = exactly("sub", left, right); break;
    case Operator::multiply: broken = exactly("mul", left, right); break;
    case Operator::divide: broken = divided('/', exactly("sub", "0", left)); break;
    case Operator::remainder: broken = divided('%', exactly("add", "0", "0")); break;
    case Operator::shift_left:
      broken = exactly("mul", left, fmt::format("(uint64_t)1 << ({} & 63)", right));
      break;
    case Operator::shift_right:
      broken = exactly("add", fmt::format("({}){} >> ({} & 63)", common, left, right), "0");
  }
  const ir::Integer half = ir::Integer{1} << (type.bits - 2);
  const ir::Integer most = type.is_signed ? (half - 1) * 2 + 1 : (half - 1) * 4 + 3;
  if (type.least != (type.is_signed ? -most - 1 : 0)) {
    broken += fmt::format(" || {} < {}", result,
                          c_.value({Expression::Kind::constant, target.type, 0, type.least}));
  }
  if (type.most != most) {
    broken += fmt::format(" || {} > {}", result,
                          c_.value({Expression::Kind::constant, target.type, 0, type.most}));
  }
  fail_if(broken, raise(statement.check));
  if (!is_direct) code_.add("{} = {};", owned(target), result);
}

void Body::check(const Statement& statement) {
  const std::vector<Expression>& operands = statement.operands;
  const std::string broken = always_fails(statement) ? "" : c_.negation(operands[0]);
  if (operands.size() == 1) {
    fail_if(broken, raise(statement.check));
    return;
  }
  const std::string check = file_.check(statement.check);
  fail_if(broken, call_of("lockstep_raise_with", {"_run", check, c_.value(operands[1]),
                                                  operands.size() > 2 ? c_.value(operands[2])
                                                                      : pointee(check) + ".kind"}));
}

void Body::branch(const Statement& statement) {
  const Expression& condition = statement.operands[0];
  if (depth_ > deepest_branch) {
    const std::string otherwise = label("otherwise");
    code_.add("if ({}) goto {};", c_.negation(condition), otherwise);
    block(statement.body);
    code_.add("goto after_{0};\n{0}:;", otherwise);
    block(statement.otherwise);
    code_.add("after_{}:;", otherwise);
    return;
  }
  const bool is_inverted = statement.body.empty();
  const bool is_flat = !ir::falls_through(statement.body);
  code_.add("if ({}) {{", is_inverted ? c_.negation(condition) : c_.value(condition));
  ++depth_;
  block(statement.body);
  if (!is_flat) {
    if (!is_inverted && !statement.otherwise.empty()) code_.add("}} else {{");
    block(statement.otherwise);
  }
  --depth_;
  code_.add("}}");
  if (is_flat) block(statement.otherwise);
}

void Body::loop(const Statement& statement) {
  std::vector<std::string> operands;
  operands.reserve(statement.operands.size());
  for (const Expression& operand : statement.operands) operands.push_back(c_.operand(operand));
  if (statement.kind == StatementKind::count) {
    code_.add("for ({2} = {0}, {3} = {1}; {2} < {3}; ++{2}) {{", operands[0], operands[1],
              operands[2], operands[3]);
    code_.add("{} = {};", owned(*statement.target), operands[2]);
  } else {
    if (!operands.empty()) code_.add("{}.present = false;", operands[0]);
    code_.add("for (;;) {{");
  }
  ++depth_;
  fail_unless(fmt::format("lockstep_turn(_run, {})", file_.check(function_.termination)));
  require(statement.invariants);
  for (const ir::Formula& ranking : statement.ranking) require_fall(ranking, operands[0], false);
  block(statement.body);
  --depth_;
  code_.add("}}");
}

void Body::attempt(const Statement& statement) {
  // A machine has nothing to take back.
  std::string mark = "_run->log";
  if (!prepared_.frame) {
    mark = variables_.temporary("const lockstep_change*", "_mark");
    code_.add("{} = _run->log;", mark);
  }
  // Each rule of a test has limits of its own, and only that rule fails with it.
  const bool is_rule = function_.kind == ir::Function::Kind::test && failure_ == "return false";
  if (is_rule) code_.add("_run->turns = 0;");
  const std::string refused = label("refused");
  const std::string outer = std::exchange(failure_, "goto " + refused);
  block(statement.body);
  failure_ = outer;
  code_.add("goto not_{0};\n{0}:;", refused);
  if (is_rule) code_.add("_run->catchable = true;");
  fail_unless(fmt::format("lockstep_catch(_run, {})", mark));
  if (const std::optional<ir::Place>& target = statement.target) {
    const std::string failure = owned(*target);
    code_.add("{0}.kind = _run->kind, {0}.detail = _run->detail;", failure);
  }
  block(statement.otherwise);
  code_.add("not_{}:;", refused);
}

void Body::before(const Statement& statement) {
  const std::string store = variables_.temporary("lockstep_context*", "_store");
  const std::string failed = label("failed_before");
  code_.add("{} = _run->store;\nif (_run->call->before) _run->store = _run->call->before;", store);
  const std::string outer = std::exchange(failure_, "goto " + failed);
  block(statement.body);
  failure_ = outer;
  code_.add("_run->store = {};", store);
  exits_.add("{}:;\n_run->store = {};\n{};", failed, store, outer);
}

void Body::finish(const Statement& statement) {
  const bool is_direct = function_.postconditions.empty() && function_.ranking.empty();
  const Expression& value = statement.operands[0];
  share(value);
  const std::string target = !is_direct && function_.result_local
                                 ? variables_.lvalue(*function_.result_local)
                                 : "*_result";
  code_.add("{} = {}; {};", target, c_.value(value), is_direct ? "return true" : "goto finish");
}

void Body::statement(const Statement& statement) {
  move_to(statement.span);
  switch (statement.kind) {
    case StatementKind::assign: assign(statement); break;
    case StatementKind::compute: compute(statement); break;
    case StatementKind::check: check(statement); break;
    case StatementKind::branch: branch(statement); break;
    case StatementKind::count:
    case StatementKind::loop: loop(statement); break;
    case StatementKind::leave: code_.add("break;"); break;
    case StatementKind::repeat: code_.add("continue;"); break;
    case StatementKind::finish: finish(statement); break;
    case StatementKind::call: call(statement); break;
    case StatementKind::jump: jump(statement); break;
    case StatementKind::ask: ask(statement); break;
    case StatementKind::attempt: attempt(statement); break;
    case StatementKind::before: before(statement); break;
    case StatementKind::load:
    case StatementKind::store:
    case StatementKind::erase:
    case StatementKind::size:
    case StatementKind::scan: use_slot(statement); break;
    case StatementKind::move:
    case StatementKind::dispatch:
    case StatementKind::schedule:
    case StatementKind::cancel:
    case StatementKind::compensate:
    case StatementKind::note: act(statement); break;
  }
}

}  // namespace lockstep::emit
