#include "ir/verify.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "ir/walk.h"

namespace lockstep::ir {
namespace {

using Act = Statement::Kind;
using Form = Expression::Kind;
using Shape = Type::Kind;
using TypeIds = std::vector<TypeId>;

struct Flaw {
  const char* rule;
};

#define RULE(condition) ((condition) ? void() : throw Flaw{#condition})

bool has_leave(const Block& block) {
  return std::ranges::any_of(block, [](const Statement& each) {
    if (each.kind == Act::loop || each.kind == Act::count) return false;
    return each.kind == Act::leave || has_leave(each.body) || has_leave(each.otherwise);
  });
}

bool is_place(const Expression& place) {
  const bool is_step =
      place.kind == Form::field || place.kind == Form::payload || place.kind == Form::element;
  return place.kind == Form::local || (is_step && is_place(place.operands[0]));
}

template <class Table, class Id>
const auto& at(const Table& table, Id id) {
  RULE(static_cast<size_t>(id) < table.size());
  return table.at(static_cast<size_t>(id));
}

TypeIds types_of(const std::vector<Field>& fields) {
  TypeIds types;
  for (const Field& field : fields) types.push_back(field.type);
  return types;
}

void check_type(const Types& types, TypeId id) {
  const Type& type = types[id];
  TypeIds parts = types_of(type.fields);
  for (const Case& each : type.cases) {
    RULE(!type.bare || each.fields.size() == 1);
    for (const Field& field : each.fields) parts.push_back(field.type);
  }
  if (type.kind == Shape::optional || type.kind >= Shape::array) parts.push_back(type.element);
  if (type.kind == Shape::map) parts.push_back(type.key);
  for (const TypeId part : parts) RULE(part < id);
  for (const Field& field : type.fields) {
    RULE(!field.omissible || types[field.type].kind == Shape::optional);
  }
  RULE(type.kind != Shape::optional || types[type.element].kind != Shape::optional);
  RULE((type.kind == Shape::sum) == !type.cases.empty());
  RULE(type.least <= type.most);
}

class Validator {
 public:
  Validator(const Program& program, const Function& function)
      : program_(program), function_(function) {}

  void run() {
    const Type& parameters = type(function_.parameters);
    RULE(parameters.fields.size() == function_.parameter_count);
    for (uint32_t index = 0; index < function_.locals.size(); ++index) {
      const Local& local = at(function_.locals, index);
      type(local.type);
      RULE(index < function_.parameter_count ? local.type == parameters.fields[index].type
                                             : !local.by_reference);
    }
    RULE(at(program_.checks, function_.termination).kind == Check::Kind::termination);
    RULE(function_.states.empty() || function_.kind == Function::Kind::machine);
    start({}, true);
    formulas(function_.preconditions, function_.ranking);
    body(function_.body);
    for (const State& state : function_.states) {
      start(state.parameters, false);
      formulas(state.preconditions, state.ranking);
      body(state.body);
    }
    // A function that never ends may have left its opening copies unmade.
    assigned_.assign(assigned_.size(), true);
    RULE(!function_.result_local ||
         at(function_.locals, *function_.result_local).type == function_.result);
    formulas(function_.postconditions, {});
  }

  Span span;

 private:
  const Type& type(TypeId id) const { return at(program_.types, id); }
  bool is(TypeId id, Shape shape) const { return type(id).kind == shape; }
  bool is_optional_of(TypeId optional, TypeId inner) const {
    return is(optional, Shape::optional) && (optional == inner || type(optional).element == inner);
  }
  bool is_list_of(TypeId list, TypeId inner) const {
    return is(list, Shape::list) && type(list).element == inner;
  }

  void start(const std::vector<LocalId>& parameters, bool is_entry) {
    if (is_entry) assigned_.assign(function_.locals.size(), false);
    forget(0);
    for (uint32_t index = 0; is_entry && index < assigned_.size(); ++index) {
      assigned_[index] = at(function_.locals, index).lasting;
    }
    for (uint32_t index = 0; is_entry && index < function_.parameter_count; ++index) mark(index);
    for (const LocalId parameter : parameters) mark(static_cast<uint32_t>(parameter));
  }

  void mark(uint32_t local) {
    at(function_.locals, local);
    if (!assigned_[local]) trail_.push_back(local);
    assigned_[local] = true;
  }

  // Takes back, and gives, the assignments since the trail had that length.
  std::vector<uint32_t> forget(size_t length) {
    std::vector<uint32_t> undone(trail_.begin() + length, trail_.end());
    for (const uint32_t local : undone) assigned_[local] = false;
    trail_.resize(length);
    return undone;
  }

  void body(const Block& steps) {
    RULE(!falls_through(steps));
    block(steps);
  }

  void formulas(const std::vector<Formula>& conditions, const std::vector<Formula>& ranking) {
    RULE(ranking.size() <= 1);
    for (const auto* list : {&conditions, &ranking}) {
      for (const Formula& formula : *list) {
        const size_t before = trail_.size();
        for_each_statement(formula.steps, [](const Statement& each) {
          RULE(each.kind != Act::finish && each.kind != Act::jump && each.kind != Act::ask &&
               each.kind != Act::store);
        });
        block(formula.steps);
        at(program_.checks, formula.check);
        if (falls_through(formula.steps)) {
          RULE(is(expression(formula.value), list == &ranking ? Shape::integer : Shape::boolean));
        }
        forget(before);
      }
    }
  }

  TypeIds operands(const std::vector<Expression>& all) {
    TypeIds types;
    for (const Expression& each : all) types.push_back(expression(each));
    return types;
  }

  TypeId expression(const Expression& node) {
    const TypeIds given = operands(node.operands);
    const Type& made = type(node.type);
    const TypeId truth = TypeId::boolean;
    const auto first = [&]() -> const Type& { return type(at(given, 0)); };
    switch (node.kind) {
      case Form::constant:
        RULE(made.kind == Shape::integer ? made.least <= node.number && node.number <= made.most
                                         : made.kind == Shape::text || node.type == truth);
        break;
      case Form::zero: break;
      case Form::local:
        RULE(at(function_.locals, node.index).type == node.type && assigned_[node.index]);
        break;
      case Form::field: RULE(at(first().fields, node.index).type == node.type); break;
      case Form::payload:
        RULE(at(at(first().cases, node.number).fields, node.index).type == node.type);
        break;
      case Form::element:
        RULE((first().kind == Shape::list || first().kind == Shape::array) &&
             first().element == node.type && is(at(given, 1), Shape::integer));
        break;
      case Form::unwrap:
        RULE(first().kind == Shape::optional && first().element == node.type);
        break;
      case Form::make:
      case Form::make_case: RULE(given == parts_of(node, made)); break;
      case Form::is_case: RULE(node.index < first().cases.size() && node.type == truth); break;
      case Form::is_present: RULE(first().kind == Shape::optional && node.type == truth); break;
      case Form::convert:
        RULE(first().kind == made.kind &&
             (made.kind == Shape::integer || made.kind == Shape::text));
        break;
      case Form::equal:
      case Form::less:
      case Form::less_equal:
        RULE(node.type == truth && given.size() == 2);
        RULE(given[0] == given[1] ||
             (is(given[0], Shape::integer) && is(given[1], Shape::integer)));
        break;
      case Form::negation: RULE(node.type == truth && given == TypeIds{truth}); break;
      case Form::conjunction:
      case Form::disjunction: RULE(node.type == truth && given == TypeIds(2, truth)); break;
      case Form::select: RULE((given == TypeIds{truth, node.type, node.type})); break;
      case Form::builtin:
        RULE(is_builtin(static_cast<Builtin>(node.index), given, node.type));
        break;
      default: RULE(made.kind == Shape::integer && given == TypeIds(2, node.type));
    }
    return node.type;
  }

  static TypeIds parts_of(const Expression& node, const Type& made) {
    TypeIds parts = types_of(made.fields);
    RULE((node.kind == Form::make_case) == (made.kind == Shape::sum) &&
         made.kind >= Shape::optional && made.kind != Shape::map);
    if (made.kind == Shape::sum) {
      std::ranges::copy(types_of(at(made.cases, node.index).fields), std::back_inserter(parts));
    }
    if (made.kind == Shape::record || made.kind == Shape::sum) return parts;
    return TypeIds(made.kind == Shape::optional ? 1
                   : made.kind == Shape::array  ? made.length
                                                : node.operands.size(),
                   made.element);
  }

  bool is_builtin(Builtin which, const TypeIds& given, TypeId result) const {
    constexpr TypeId text = TypeId::text;
    constexpr TypeId number = TypeId::integer;
    const TypeId whole = at(given, 0);
    const Type& first = type(whole);
    const bool is_list = first.kind == Shape::list;
    const bool is_map = first.kind == Shape::map;
    const bool is_linear = is_list || whole == text;
    const TypeId part = is_list ? first.element : text;
    const auto has = [&](const TypeIds& operands, TypeId gives) {
      return given == operands && result == gives;
    };
    switch (which) {
      case Builtin::length: return (is_linear || is_map) && has({whole}, number);
      case Builtin::to_text: return has({whole}, text);
      case Builtin::concat: return is_linear && has(TypeIds(given.size(), whole), whole);
      case Builtin::contains: return is_linear && has({whole, part}, TypeId::boolean);
      case Builtin::starts_with:
      case Builtin::ends_with: return has({text, text}, TypeId::boolean);
      case Builtin::index_of: return is_linear && has({whole, part}, number);
      case Builtin::slice: return is_linear && has({whole, number, number}, whole);
      case Builtin::replace: return has({text, text, text}, text);
      case Builtin::split: return is_list_of(result, text) && has({text, text}, result);
      case Builtin::join: return is_list_of(whole, text) && has({whole, text}, text);
      case Builtin::parse: return is_optional_of(result, number) && has({text}, result);
      case Builtin::push: return is_list && has({whole, part}, whole);
      case Builtin::reverse:
      case Builtin::sort: return is_list && has({whole}, whole);
      case Builtin::lookup:
        return is_map && is_optional_of(result, first.element) && has({whole, first.key}, result);
      case Builtin::has: return is_map && has({whole, first.key}, TypeId::boolean);
      case Builtin::insert: return is_map && has({whole, first.key, first.element}, whole);
      case Builtin::remove: return is_map && has({whole, first.key}, whole);
      case Builtin::keys: return is_map && is_list_of(result, first.key);
      case Builtin::values: return is_map && is_list_of(result, first.element);
      default: return has({text}, text);
    }
  }

  TypeId target(const Statement& statement) {
    RULE(statement.target && is_place(*statement.target));
    if (statement.target->kind == Form::local) mark(statement.target->index);
    return expression(*statement.target);
  }

  void block(const Block& steps) {
    for (const Statement& each : steps) {
      span = each.span;
      statement(each, operands(each.operands));
    }
  }

  // Afterwards, a local is assigned if it is on each path that falls through.
  void either(const Statement& statement) {
    const size_t before = trail_.size();
    block(statement.body);
    const std::vector<uint32_t> first = forget(before);
    if (statement.kind == Act::attempt) {
      RULE(types_of(type(target(statement)).fields) == TypeIds(2, TypeId::text));
    }
    block(statement.otherwise);
    if (!falls_through(statement.body)) return;
    const bool is_alone = !falls_through(statement.otherwise);
    std::vector<uint32_t> common;
    std::ranges::copy_if(first, std::back_inserter(common),
                         [&](uint32_t local) { return is_alone || assigned_[local]; });
    forget(before);
    for (const uint32_t local : common) mark(local);
  }

  void loop(const Statement& statement) {
    const size_t before = trail_.size();
    if (statement.kind == Act::count) RULE(target(statement) == TypeId::integer);
    formulas(statement.invariants, statement.ranking);
    ++loops_;
    block(statement.body);
    --loops_;
    forget(before);
  }

  void call(const Statement& statement, const TypeIds& given) {
    const Function& callee = at(program_.functions, statement.index);
    RULE(given == types_of(type(callee.parameters).fields));
    RULE(callee.kind <= Function::Kind::handler && (callee.kind <= function_.kind) &&
         (callee.ships || !function_.ships));
    for (uint32_t index = 0; index < given.size(); ++index) {
      RULE(!at(callee.locals, index).by_reference || is_place(statement.operands[index]));
    }
    RULE(!statement.target || target(statement) == callee.result);
  }

  void statement(const Statement& statement, const TypeIds& given) {
    const auto is_number = [&](TypeId each) { return is(each, Shape::integer); };
    switch (statement.kind) {
      case Act::assign: RULE(given == TypeIds{target(statement)}); return;
      case Act::compute:
        RULE(is_catchable(at(program_.checks, statement.check).kind));
        RULE(given.size() == 2 && std::ranges::all_of(given, is_number) &&
             is_number(target(statement)));
        return;
      case Act::check:
        at(program_.checks, statement.check);
        RULE(at(given, 0) == TypeId::boolean && given.size() <= 3 &&
             std::ranges::count(given, TypeId::text) + 1 == std::ssize(given));
        return;
      case Act::branch: RULE(given == TypeIds{TypeId::boolean}); [[fallthrough]];
      case Act::attempt: either(statement); return;
      case Act::count: RULE(given == TypeIds(2, TypeId::integer)); [[fallthrough]];
      case Act::loop: loop(statement); return;
      case Act::leave:
      case Act::repeat: RULE(loops_ > 0); return;
      case Act::finish: RULE(given == TypeIds{function_.result}); return;
      case Act::call: call(statement, given); return;
      case Act::jump:
        RULE(std::ranges::equal(given, at(function_.states, statement.index).parameters, {}, {},
                                [&](LocalId local) { return at(function_.locals, local).type; }));
        return;
      case Act::ask: {
        const Outside& outside = at(program_.outsides, statement.index);
        RULE(function_.kind != Function::Kind::function &&
             function_.kind != Function::Kind::predicate);
        RULE(given == types_of(type(outside.parameters).fields) &&
             target(statement) == outside.answer);
        return;
      }
      case Act::before:
        RULE(function_.kind == Function::Kind::predicate);
        block(statement.body);
        return;
      case Act::note:
        at(program_.checks, statement.check);
        RULE(given == TypeIds{TypeId::text});
        return;
      default: on_store(statement, given); return;
    }
  }

  void on_store(const Statement& statement, TypeIds given) {
    const bool reads =
        statement.kind == Act::load || statement.kind == Act::size || statement.kind == Act::scan;
    RULE(function_.kind >= Function::Kind::handler &&
         (reads || function_.kind != Function::Kind::predicate));
    const auto slot = [&]() -> const Slot& { return at(program_.slots, statement.index); };
    switch (statement.kind) {
      case Act::load:
        RULE(given == TypeIds{slot().key} && is_optional_of(target(statement), slot().value));
        return;
      case Act::store: RULE((given == TypeIds{slot().key, slot().value})); return;
      case Act::erase: RULE(given == TypeIds{slot().key}); return;
      case Act::size:
        RULE(slot().kind != Slot::Kind::value && target(statement) == TypeId::integer);
        return;
      case Act::scan: {
        const Type& all = type(target(statement));
        RULE(all.kind == Shape::map && all.key == slot().key && all.element == slot().value);
        return;
      }
      case Act::move:
        at(program_.lifecycles, statement.index);
        RULE(at(program_.checks, statement.check).kind == Check::Kind::transition);
        RULE(given == TypeIds(2, TypeId::text) || given == TypeIds(3, TypeId::text));
        return;
      case Act::dispatch:
        RULE(given == types_of(type(at(program_.commands, statement.index).parameters).fields));
        return;
      case Act::compensate:
        slot();
        RULE(given == TypeIds{TypeId::text});
        return;
      case Act::schedule:
        RULE(at(given, given.size() - 1) == TypeId::integer);
        given.pop_back();
        [[fallthrough]];
      default:
        RULE(given == types_of(type(at(program_.functions, statement.index).parameters).fields));
        return;
    }
  }

  const Program& program_;
  const Function& function_;
  std::vector<bool> assigned_;
  std::vector<uint32_t> trail_;
  uint32_t loops_ = 0;
};

void check_tables(const Program& program) {
  RULE(std::ranges::equal(basic_types(), program.types | std::views::take(4)));
  for (const TypeId type : program.types.ids()) check_type(program.types, type);
  RULE(std::set<Type>(program.types.begin(), program.types.end()).size() == program.types.size());
  const auto is_predicate = [&](FunctionId id) {
    return at(program.functions, id).kind == Function::Kind::predicate;
  };
  for (const Slot& slot : program.slots) RULE(std::ranges::all_of(slot.invariants, is_predicate));
  for (const Lifecycle& lifecycle : program.lifecycles) {
    RULE(at(program.slots, lifecycle.slot).kind == Slot::Kind::lifecycle &&
         lifecycle.initial < lifecycle.states.size());
    for (const Edge& edge : lifecycle.edges) {
      RULE(std::max(edge.from, edge.to) < lifecycle.states.size());
    }
  }
  for (const Command& command : program.commands) {
    if (command.model) RULE(at(program.functions, *command.model).result == command.outcome);
  }
  for (const Property& property : program.properties) {
    RULE(property.kind >= Property::Kind::monotonic || is_predicate(property.function));
    for (const uint32_t assumption : property.assumptions) at(program.assumptions, assumption);
  }
}

}  // namespace

bool falls_through(const Block& block) {
  if (block.empty()) return true;
  const Statement& last = block.back();
  switch (last.kind) {
    case Act::finish:
    case Act::jump:
    case Act::leave:
    case Act::repeat: return false;
    case Act::check: return last.operands[0].kind != Form::constant || last.operands[0].number != 0;
    case Act::branch:
    case Act::attempt: return falls_through(last.otherwise) || falls_through(last.body);
    case Act::before: return falls_through(last.body);
    case Act::loop: return has_leave(last.body);
    default: return true;
  }
}

std::string flaw_in(const Program& program) {
  try {
    check_tables(program);
  } catch (const Flaw& flaw) {
    return flaw.rule;
  }
  for (const Function& function : program.functions) {
    Validator validator(program, function);
    try {
      validator.run();
    } catch (const Flaw& flaw) {
      return fmt::format("{}, in `{}` at byte {}", flaw.rule, function.name, validator.span.begin);
    }
  }
  return "";
}

void verify(const Program& program) {
  const std::string flaw = flaw_in(program);
  if (!flaw.empty()) check_failed(flaw.c_str(), __FILE__, __LINE__);
}

}  // namespace lockstep::ir
