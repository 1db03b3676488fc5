// Who may touch the store or ask the outside world, and the calls and commands that do.
#include "sema/system.h"

namespace lockstep::sema {
namespace {

using Role = Routine::Role;
using Source = ir::Outside::Kind;

std::string place_of(const Body& body) {
  if (body.context.purity.place != nullptr) return body.context.purity.place;
  return body.routine.role == Role::machine ? "a machine"
         : body.routine.role == Role::test  ? "a test"
                                            : "a `fn`";
}

Value think(Body& body, Call& call) {
  TypeTable& types = body.types;
  const Values given =
      body.in_order(call.arguments.size(), [&](size_t at) { return body.argument(call, at); });
  // Text after the prompt is a standing instruction. Anything else there is options.
  const bool is_instructed = given.size() > 1 && given[1]->type == TypeId::text;
  const Value prompt = is_instructed ? concatenation({given[1], text("\n\n"), to_text(given[0])})
                                     : to_text(given[0]);
  TypeId type = types.present(call.want.type);
  if (type == TypeId::unit || types.has_holes(type) || types[type].bare ||
      types.holds_owned(type)) {
    type = TypeId::text;
  }
  const Value answer = body.ask({Source::think, "think", call.node.span, {}, types.optional(type)},
                                body.record({"prompt"}, {prompt}));
  body.check(is_present(answer), Failure::refusal, call.node.span, "think_failed",
             "`think` gave no usable answer");
  return body.unwrap(answer);
}

Value random_between(Body& body, const Call& call, const Value& least, const Value& end) {
  const Span span = call.node.span;
  body.check(less(least, end), Failure::range, span, "range",
             fmt::format("{} has no number to give", body.quote(span)));
  const Value answer = body.ask({Source::random, std::string(call.name), span, {}, TypeId::integer},
                                body.record({"least", "end"}, {least, end}));
  body.check(both(less_equal(least, answer), less(answer, end)), Failure::assumption, span,
             "assumption", fmt::format("the answer to {} is outside its range", body.quote(span)));
  return within(answer, {body.bounds(least).least, body.bounds(end).most - 1});
}

Value random(Body& body, Call& call) {
  if (call.arguments.empty()) {
    body.error("unsupported_call", call.node.span,
               "`random()` is not supported: there are no floating-point numbers",
               "write `random(100)`");
    return nothing();
  }
  const Values ends = body.in_order(call.arguments.size(), [&](size_t at) {
    return body.shared(
        body.coerce(body.argument(call, at), TypeId::integer, call.arguments[at].span));
  });
  return random_between(body, call, ends.size() == 1 ? integer(0) : ends[0], ends.back());
}

Value choose(Body& body, Call& call) {
  if (body.routine.cell == nullptr || !body.routine.cell->outside) {
    body.error("misplaced_effect", call.node.span, "only an outside cell can `choose`",
               "use `random`, or move this to a `cell outside`");
  }
  const Want each{call.want.type, call.want.firm};
  const Values choices = body.in_order(call.arguments.size(),
                                       [&](size_t at) { return body.argument(call, at, each); });
  const Value chosen = random_between(body, call, integer(0), integer(choices.size()));
  std::vector<Arm> arms;
  for (size_t at = 0; at < choices.size(); ++at) {
    body.add_arm(
        arms, call.arguments[at].span,
        [&] { return at + 1 == choices.size() ? boolean(true) : equal(chosen, integer(at)); },
        [&] { return choices[at]; });
  }
  return body.merge(arms, each);
}

// Checks each `requires` or each `ensures` of a boundary. `after` is what the answer makes of
// `arguments`, and then the result.
void check_contracts(Body& body, const Routine& callee, const Values& arguments,
                     const Values& after, Span span) {
  const bool is_after = !after.empty();
  Context inner = body.pure_context("a contract");
  inner.cell = nullptr;
  inner.may_read_store = false;
  inner.old = is_after ? Context::Old::entry : Context::Old::none;
  body.isolated(inner, [&] {
    for (size_t at = 0; at < arguments.size(); ++at) {
      body.bind(
          {callee.parameters[at].node->text, is_after ? after[at] : arguments[at], arguments[at]});
    }
    if (is_after) body.bind({"result", after.back()});
    for (const Node& contract : (*callee.node)[3].children) {
      if (!contract.is(is_after ? Kind::postcondition : Kind::precondition)) continue;
      const Value holds = body.condition(contract[0]);
      body.check(holds, is_after ? Failure::assumption : Failure::precondition,
                 is_after ? contract[0].span : span, is_after ? "assumption" : "precondition",
                 fmt::format("`{}` {} {}, which does not hold", callee.name,
                             is_after ? "ensures" : "requires", body.quote(contract[0].span)));
    }
    return unit();
  });
}

}  // namespace

bool Body::may_read(const Cell* cell, Span span, std::string_view what) {
  ++store_reads;
  if (routine.role < Role::handler || !context.may_read_store) {
    error("misplaced_effect", span, fmt::format("{} cannot use {}", place_of(*this), what),
          context.may_read_store ? "pass the value in from a handler"
                                 : "use only the values that it is about, or state a `property`");
    return false;
  }
  if (cell == nullptr || !cell->outside || routine.role != Role::handler || routine.cell->outside) {
    return true;
  }
  error("outside_does_not_ship", span,
        fmt::format("`{}` is an outside cell, which does not ship", cell->node->text),
        "dispatch a command, and let its outcome report what happened");
  return false;
}

bool Body::may_write(const Cell* cell, Span span, std::string_view what) {
  if (routine.role < Role::handler || context.purity.place != nullptr) {
    error("misplaced_effect", span, fmt::format("{} cannot {}", place_of(*this), what),
          "do it in the body of a handler");
    return false;
  }
  if (routine.role == Role::handler && cell != routine.cell) {
    error("foreign_write", span,
          fmt::format("`{}` cannot change `{}`", routine.cell->node->text, cell->node->text),
          "let a handler of that cell do it");
    return false;
  }
  return routine.writes = true;
}

bool Body::may_ask(Span span, std::string_view what) {
  const Role least = analyser.system ? Role::machine : Role::handler;
  if (routine.role >= least && context.purity.may_ask) return true;
  error("misplaced_effect", span, fmt::format("{} cannot use `{}`", place_of(*this), what),
        routine.role == Role::machine ? "declare a `boundary fn` for it"
                                      : "get it in a handler, and pass it in or store it");
  return false;
}

// `arguments` is a literal record.
Value Body::ask(ir::Outside outside, const Value& arguments) {
  routine.asks = true;
  if (analyser.system && outside.kind != Source::random &&
      !outside.name.starts_with(ir::system_call)) {
    error("system_form", outside.span, fmt::format("a system cannot use `{}`", outside.name),
          "let a node stand for the outside world, or use a timer or `random`");
  }
  outside.parameters = arguments->type;
  Value answer = local(outside.answer);
  const Setting at(here, outside.span);
  emit(Act::ask, analyser.program.outsides.add(std::move(outside)), arguments->operands, answer);
  return answer;
}

Value Body::call_outside(Call& call) {
  if (!may_ask(call.node.span, call.name)) return give_up(call);
  if (call.name == "think") return think(*this, call);
  if (call.name == "random") return random(*this, call);
  if (call.name == "choose") return choose(*this, call);
  const Value clock =
      ask({Source::clock, std::string(call.name), call.node.span, {}, TypeId::integer}, unit());
  return call.name == "now" ? arithmetic("idiv", clock, integer(1000), call.node.span) : clock;
}

Value Body::caller(const Node& node) {
  if (node.text != "id" && node.text != "role") {
    error("unknown_field", node[1].span, fmt::format("`caller` has no field `{}`", node.text),
          "write `caller.id` or `caller.role`");
    return nothing();
  }
  if (!may_ask(node.span, "caller")) return nothing();
  return ask({node.text == "id" ? Source::caller_id : Source::caller_role,
              fmt::format("caller.{}", node.text),
              node.span,
              {},
              TypeId::text},
             unit());
}

Value Body::call_boundary(Routine& callee, const Values& arguments, Span span) {
  Values before;
  std::vector<ir::Field> answered;
  for (size_t at = 0; at < arguments.size(); ++at) {
    const Parameter& parameter = callee.parameters[at];
    before.push_back(shared(arguments[at]));
    if (parameter.by_reference) {
      answered.push_back({std::string(parameter.node->text), parameter.type.type});
    }
  }
  const bool has_result = callee.result.type != TypeId::unit;
  if (has_result) answered.push_back({"result", callee.result.type});
  ir::Outside outside{Source::boundary, callee.name, span, {}, types.record(std::move(answered))};
  for (const Node& contract : (*callee.node)[3].children) {
    if (contract.is(Kind::postcondition)) {
      outside.assumed.emplace_back(analyser.sources.text_of(contract[0].span));
    }
  }
  check_contracts(*this, callee, before, {}, span);
  const Value answer =
      ask(std::move(outside), term(Form::make, analyser.record_of(callee.parameters), before));
  Values after = before;
  uint32_t next = 0;
  for (size_t at = 0; at < arguments.size(); ++at) {
    if (callee.parameters[at].by_reference) after[at] = field(answer, next++);
  }
  after.push_back(has_result ? field(answer, next) : unit());
  // The arguments still have their old values here, for `old`.
  check_contracts(*this, callee, before, after, span);
  for (size_t at = 0; at < arguments.size(); ++at) {
    if (callee.parameters[at].by_reference) assign(arguments[at], after[at]);
  }
  return after.back();
}

void Body::check_boundary() {
  Values arguments;
  for (const Parameter& each : routine.parameters) arguments.push_back(local(each.type.type));
  call_boundary(routine, arguments, routine.span);
}

Value Body::call_guessed(const Unknown& unknown, const Node& node, const Want& want) {
  const std::span<const Node> nodes = node.from(node.is(Kind::method) ? 2 : 1);
  const Values arguments = in_order(nodes.size(), [&](size_t at) { return lower(nodes[at]); });
  const TypeId type = unknown.type != never ? unknown.type : want.firm ? want.type : TypeId::unit;
  if (context.purity.place != nullptr || (unknown.type == never && !want.firm && !want.unused)) {
    error("cannot_guess", node.span,
          fmt::format("`{}` is not declared, and nothing here shows what it gives", unknown.name),
          "match its result in a `transition`, or declare the types and a `boundary`");
    return nothing();
  }
  std::vector<ir::Field> parameters;
  std::string shown;
  for (const Value& argument : arguments) {
    parameters.push_back({fmt::format("argument{}", parameters.size() + 1), argument->type});
    shown += fmt::format(", {}: {}", parameters.back().name, types.name(argument->type));
  }
  const bool has_result = type != TypeId::unit;
  const std::string_view owner =
      unknown.name == fmt::format("self.{}", node.text) ? (*routine.node)[0][0].text : "TYPE";
  std::string declaration =
      node.is(Kind::method)
          ? fmt::format("boundary machine {}::{}(&mut self{})", owner, node.text, shown)
          : fmt::format("boundary fn {}({})", node.text, shown.substr(shown.empty() ? 0 : 2));
  if (has_result) declaration += " -> " + types.name(type);
  if (analyser.guessed_types.contains(type)) {
    declaration = analyser.declaration_of(type) + "  " + declaration;
  }
  analyser.guessed_answers[&unknown] = {
      unknown.span,
      fmt::format("`{}` is taken to be an outside call that {}changes no field", unknown.name,
                  has_result ? fmt::format("gives {} and ", analyser.one_of(type)) : ""),
      declaration};
  const Value answer = ask({Source::boundary,
                            unknown.name,
                            node.span,
                            {},
                            has_result ? types.record({{"result", type}}) : TypeId::unit},
                           term(Form::make, types.record(std::move(parameters)), arguments));
  return has_result ? field(answer, 0) : unit();
}

// `dispatch`, `schedule` or `cancel`.
void Body::command(const Node& node) {
  if (analyser.system) {
    set_timer(*this, node);
    return;
  }
  const Node& name = node[0];
  Call call{.node = node, .name = name.text, .arguments = node[1].children};
  const bool dispatches = node.is(Kind::dispatch);
  if (name.is(Kind::error) || !may_write(routine.cell, node.span, "dispatch, schedule or cancel")) {
    give_up(call);
    return;
  }
  if (routine.cell == nullptr || routine.cell->outside) {
    error("misplaced_effect", node.span, "only a cell that ships can dispatch, schedule or cancel",
          "call a handler of such a cell");
    return;
  }
  Command* declared = dispatches ? find_in(analyser.commands, name.text) : nullptr;
  Routine* handler = dispatches ? nullptr : find_handler(call, false);
  if (declared == nullptr && dispatches) {
    error("unknown_command", name.span, fmt::format("there is no command `{}`", name.text),
          analyser.spell(name.text)
              .among(analyser.commands)
              .fix(fmt::format("declare it: `command {}(...)`", name.text)));
  } else if (handler == nullptr && !dispatches) {
    error("unknown_handler", name.span,
          fmt::format("`{}` has no handler `{}`", routine.cell->node->text, name.text),
          analyser.spell(name.text).among(routine.cell->handlers).fix("add one with `on`"));
  }
  if ((declared == nullptr && handler == nullptr) || (handler != nullptr && handler->is_damaged)) {
    give_up(call);
    return;
  }
  std::vector<Parameter>& parameters = dispatches ? declared->parameters : handler->parameters;
  if (!has_arguments(call, parameters.size(), parameters.size())) {
    give_up(call);
    return;
  }
  Values operands = in_order(parameters.size() + (node.is(Kind::schedule) ? 1 : 0), [&](size_t at) {
    return at < parameters.size() ? pass(call, at, parameters[at])
                                  : lower_as(node[2], TypeId::integer);
  });
  if (dispatches) {
    emit(Act::dispatch, declared->id, operands);
    return;
  }
  handler->is_for_host |= node.is(Kind::schedule);
  emit(node.is(Kind::schedule) ? Act::schedule : Act::cancel, *handler->id, operands);
}

}  // namespace lockstep::sema
